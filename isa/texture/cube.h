/* Between directions and the faces of a cube map, as in the CUDA Programming Guide. */
#pragma once

#include <math.h>

/* Each axis of a face is an axis of the cube, or its opposite. */
typedef struct {
    unsigned axis[3]; /* across, down, and out of the face */
    float sign[3];
} hd_face;

static inline hd_face hd_cube_face(unsigned number)
{
    static const hd_face faces[] = {
        {{2, 1, 0}, {-1, -1, 1}}, {{2, 1, 0}, {1, -1, -1}}, {{0, 2, 1}, {1, 1, 1}},
        {{0, 2, 1}, {1, -1, -1}}, {{0, 1, 2}, {1, -1, 1}},  {{0, 1, 2}, {-1, -1, -1}},
    };
    return faces[number];
}

/* The number of the face that a direction points at. */
static inline unsigned hd_face_toward(const float direction[3])
{
    float x = fabsf(direction[0]), y = fabsf(direction[1]), z = fabsf(direction[2]);
    unsigned axis = x > y && x > z ? 0 : y > z ? 1 : 2;
    return 2 * axis + (direction[axis] < 0);
}

static inline float hd_face_component(hd_face face, const float vector[3], unsigned axis)
{
    return face.sign[axis] * vector[face.axis[axis]];
}

/* Where the direction meets the face, from 0 to 1 along axis 0 or 1. */
static inline float hd_face_coordinate(hd_face face, const float direction[3], unsigned axis)
{
    return (hd_face_component(face, direction, axis) / hd_face_component(face, direction, 2) + 1) /
           2;
}
