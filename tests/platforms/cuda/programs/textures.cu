// Arrays, textures and surfaces. Expected values follow the CUDA Programming Guide's formulas.
#define CUDA_ENABLE_DEPRECATED
#include "cases.h"

#include <algorithm>
#include <cmath>
#include <random>

enum Way {
    Fetch,
    Line,
    Plane,
    Volume,
    Lines,
    Planes,
    Cube,
    Cubes,
    Level,
    Gradient,
    CubeGradient,
    Gather
};

// p.w is the layer, the level or the gradient.
__global__ void sample_at(cudaTextureObject_t t, Way way, float4 *points)
{
    float4 &p = points[threadIdx.x];
    switch (way) {
    case Fetch:
        p = tex1Dfetch<float4>(t, (int)p.x);
        break;
    case Line:
        p = tex1D<float4>(t, p.x);
        break;
    case Plane:
        p = tex2D<float4>(t, p.x, p.y);
        break;
    case Volume:
        p = tex3D<float4>(t, p.x, p.y, p.z);
        break;
    case Lines:
        p = tex1DLayered<float4>(t, p.x, p.w);
        break;
    case Planes:
        p = tex2DLayered<float4>(t, p.x, p.y, p.w);
        break;
    case Cube:
        p = texCubemap<float4>(t, p.x, p.y, p.z);
        break;
    case Cubes:
        p = texCubemapLayered<float4>(t, p.x, p.y, p.z, p.w);
        break;
    case Level:
        p = tex2DLod<float4>(t, p.x, p.y, p.w);
        break;
    case Gradient:
        p = tex2DGrad<float4>(t, p.x, p.y, {p.w / 4, 0}, {0, p.w});
        break;
    case CubeGradient:
        p = texCubemapGrad<float4>(t, p.x, p.y, p.z, {0, p.w, 0, 0}, {});
        break;
    case Gather:
        p = tex2Dgather<float4>(t, p.x, p.y, 1);
        break;
    }
}

static std::vector<float4> sample_all(cudaTextureObject_t t, Way way, std::vector<float4> points)
{
    static float4 *device = zeroed<float4>(1024);
    OK(cudaMemcpy(device, points.data(), points.size() * sizeof(float4), up));
    sample_at<<<1, points.size()>>>(t, way, device);
    OK(cudaMemcpy(points.data(), device, points.size() * sizeof(float4), down));
    return points;
}

static float4 sample4(cudaTextureObject_t t, Way way, float4 point)
{
    return sample_all(t, way, {point})[0];
}

static float sample(cudaTextureObject_t t, Way way, float4 point)
{
    return sample4(t, way, point).x;
}

static bool operator==(float4 a, float4 b)
{
    return a.x == b.x && a.y == b.y && a.z == b.z && a.w == b.w;
}

template <class T> static void fill(cudaArray_t array, const std::vector<T> &texels)
{
    cudaMemcpy3DParms copy = {};
    OK(cudaArrayGetInfo(nullptr, &copy.extent, nullptr, array));
    copy.extent.height += !copy.extent.height;
    copy.extent.depth += !copy.extent.depth;
    copy.srcPtr = {(void *)texels.data(), copy.extent.width * sizeof(T), 0, copy.extent.height};
    copy.dstArray = array;
    copy.kind = up;
    OK(cudaMemcpy3D(&copy));
}

template <class T>
static cudaResourceDesc array_of(const std::vector<T> &texels, cudaExtent extent,
                                 unsigned flags = 0)
{
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaChannelFormatDesc channels = cudaCreateChannelDesc<T>();
    OK(cudaMalloc3DArray(&resource.res.array.array, &channels, extent, flags));
    fill(resource.res.array.array, texels);
    return resource;
}

static std::vector<float> counting(size_t count)
{
    std::vector<float> numbers(count);
    for (size_t i = 0; i < count; i++)
        numbers[i] = i;
    return numbers;
}

static cudaTextureObject_t texture_of(const cudaResourceDesc &resource,
                                      cudaTextureDesc sampler = {},
                                      const cudaResourceViewDesc *view = nullptr)
{
    cudaTextureObject_t texture;
    OK(cudaCreateTextureObject(&texture, &resource, &sampler, view));
    return texture;
}

static cudaTextureDesc blending(cudaTextureAddressMode mode = cudaAddressModeClamp)
{
    return {{mode, mode, mode}, cudaFilterModeLinear};
}

// ---- Sampling

// Sixteenths of a texel give weights that need no rounding.
CASE(random_volumes_blend_as_the_guide_says)
{
    std::mt19937 random(5);
    for (int trial = 0; trial < 8; trial++) {
        const int size[] = {2 << random() % 5, 1 << random() % 4, 1 << random() % 4};
        std::vector<float> texels(size[0] * size[1] * size[2]);
        for (float &texel : texels)
            texel = random() % 100;
        cudaTextureDesc sampler = blending();
        sampler.normalizedCoords = 1;
        sampler.borderColor[0] = 77;
        for (int axis = 0; axis < 3; axis++)
            sampler.addressMode[axis] = cudaTextureAddressMode((trial + axis) % 4);
        auto texture =
            texture_of(array_of(texels, make_cudaExtent(size[0], size[1], size[2])), sampler);
        std::vector<float4> points(100);
        for (float4 &p : points)
            for (int axis = 0; axis < 3; axis++)
                (&p.x)[axis] = (random() % (64 * size[axis])) / (16.0f * size[axis]) - 1.5f;
        std::vector<float4> got = sample_all(texture, Volume, points);
        for (size_t i = 0; i < points.size(); i++) {
            double wanted = 0;
            for (int corner = 0; corner < 8; corner++) {
                double weight = 1;
                int index = 0;
                bool is_border = false;
                for (int axis = 2; axis >= 0; axis--) {
                    double at = (&points[i].x)[axis] * size[axis] - 0.5;
                    int n = size[axis], k = (int)std::floor(at) + (corner >> axis & 1);
                    weight *= 1 - std::fabs(at - k);
                    cudaTextureAddressMode mode = sampler.addressMode[axis];
                    while (mode == cudaAddressModeMirror && (k < 0 || k >= n))
                        k = k < 0 ? -1 - k : 2 * n - 1 - k;
                    k &= mode == cudaAddressModeWrap ? n - 1 : -1;
                    is_border |= mode == cudaAddressModeBorder && (k < 0 || k >= n);
                    index = index * n + std::clamp(k, 0, n - 1);
                }
                wanted += weight * (is_border ? 77 : texels[index]);
            }
            EXPECT(got[i].x == wanted);
        }
    }
}

CASE(layers_are_chosen_and_never_blended)
{
    auto lines = texture_of(array_of(counting(15), {5, 0, 3}, cudaArrayLayered), blending());
    EXPECT(sample(lines, Lines, {2, 0, 0, 1}) == 6.5);
    EXPECT(sample(lines, Lines, {0.5, 0, 0, 9}) == 10);
    auto planes = texture_of(array_of(counting(30), {5, 2, 3}, cudaArrayLayered), blending());
    EXPECT(sample(planes, Planes, {1.5, 1, 0, 2}) == 23.5);
}

CASE(a_direction_picks_a_face_and_a_texel)
{
    auto cube = texture_of(array_of(counting(24), {2, 2, 6}, cudaArrayCubemap));
    // Each is (s, t) = (0.5, -0.5) of its face, which is texel 1.
    const float4 directions[] = {{2, 1, -1}, {-2, 1, 1}, {1, 2, -1},
                                 {1, -2, 1}, {1, 1, 2},  {-1, 1, -2}};
    for (int face = 0; face < 6; face++)
        EXPECT(sample(cube, Cube, directions[face]) == 4 * face + 1);
    auto cubes =
        texture_of(array_of(counting(48), {2, 2, 12}, cudaArrayCubemap | cudaArrayLayered));
    EXPECT(sample(cubes, Cubes, {1, 2, -1, 1}) == 24 + 9);
}

CASE(a_seamless_cube_blends_across_its_edges)
{
    cudaResourceDesc cube = array_of(counting(24), {2, 2, 6}, cudaArrayCubemap);
    cudaTextureDesc sampler = blending();
    const float4 edge = {1, 0.5, 1}; // between texel 1 of +z and texel 0 of +x
    EXPECT(sample(texture_of(cube, sampler), Cube, edge) == 17);
    sampler.seamlessCubemap = 1;
    EXPECT(sample(texture_of(cube, sampler), Cube, edge) == (17 + 0) / 2.0);
}

// Level i is filled with 10 * i.
static cudaResourceDesc pyramid(cudaExtent extent, unsigned flags)
{
    cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
    cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
    OK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &channels, extent, 99, flags));
    cudaArray_t level;
    for (int i = 0; i < 4; i++) {
        OK(cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, i));
        fill(level, std::vector<float>(6 * 64, 10 * i));
    }
    GIVES(cudaErrorInvalidValue, cudaFreeArray(level));
    GIVES(cudaErrorInvalidValue, cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, 4));
    return resource;
}

CASE(levels_come_from_a_number_or_from_gradients)
{
    cudaResourceDesc levels = pyramid({8, 8, 0}, 0);
    cudaTextureDesc sampler = blending();
    sampler.normalizedCoords = 1;
    sampler.maxMipmapLevelClamp = 9;
    auto nearest = texture_of(levels, sampler);
    EXPECT(sample(nearest, Plane, {0.5, 0.5}) == 0);
    EXPECT(sample(nearest, Level, {0.5, 0.5, 0, 1.25}) == 10);
    EXPECT(sample(nearest, Level, {0.5, 0.5, 0, 1.75}) == 20);
    EXPECT(sample(nearest, Level, {0.5, 0.5, 0, 7}) == 30);
    EXPECT(sample(nearest, Gradient, {0.5, 0.5, 0, 0.5}) == 20); // four texels
    // A face is 2 wide where the direction is 1 long, so this is two texels.
    EXPECT(sample(texture_of(pyramid({8, 8, 6}, cudaArrayCubemap), sampler), CubeGradient,
                  {1, 0, 0, 0.5}) == 10);
    cudaResourceViewDesc view = {cudaResViewFormatNone, 8, 8, 0, 2, 3};
    EXPECT(sample(texture_of(levels, sampler, &view), Level, {0.5, 0.5, 0, 0}) == 20);

    sampler.mipmapFilterMode = cudaFilterModeLinear;
    sampler.mipmapLevelBias = 0.5;
    sampler.minMipmapLevelClamp = 1;
    sampler.maxMipmapLevelClamp = 2.5;
    auto blended = texture_of(levels, sampler);
    EXPECT(sample(blended, Level, {0.5, 0.5, 0, 1.25}) == 17.5);
    EXPECT(sample(blended, Level, {0.5, 0.5, 0, -3}) == 10);
    EXPECT(sample(blended, Level, {0.5, 0.5, 0, 3}) == 25);
    OK(cudaFreeMipmappedArray(levels.res.mipmap.mipmap));
}

CASE(formats_read_as_floats)
{
    cudaTextureDesc sampler = {{cudaAddressModeBorder}};
    sampler.readMode = cudaReadModeNormalizedFloat;
    sampler.borderColor[1] = 1;
    auto chars = texture_of(array_of<char4>({{-128, -127, 0, 127}}, {1}), sampler);
    EXPECT(sample4(chars, Line, {0.5}) == float4{-1, -1, 0, 1});
    EXPECT(sample4(chars, Line, {1.5}) == float4{0, 1, 0, 0});
    EXPECT(sample(texture_of(array_of<ushort1>({{13107}}, {1}), sampler), Line, {}) == 0.2f);

    cudaResourceDesc bytes = array_of<uchar4>({{0x00, 0x3c, 0x0a, 0xc1}}, {1});
    cudaResourceViewDesc halves = {cudaResViewFormatHalf2, 1};
    float4 got = sample4(texture_of(bytes, {}, &halves), Line, {});
    EXPECT(got.x == 1 && got.y == -2.51953125f);
    sampler.sRGB = 1;
    got = sample4(texture_of(bytes, sampler), Line, {});
    EXPECT(got.x == 0 && std::fabs(got.y - 0.0451862) < 1e-6 &&
           std::fabs(got.z - 0.0030353) < 1e-6);
    EXPECT(got.w == 193 / 255.0f);
}

CASE(a_gather_goes_anticlockwise_from_the_lower_left)
{
    auto texture = texture_of(
        array_of<float2>({{0, 1}, {0, 2}, {0, 3}, {0, 4}}, {2, 2, 0}, cudaArrayTextureGather));
    EXPECT(sample4(texture, Gather, {1, 1}) == float4{3, 4, 2, 1});
}

CASE(linear_memory_is_a_texture_too)
{
    float *memory = zeroed<float>(32);
    OK(cudaMemcpy(memory, counting(32).data(), 32 * sizeof(float), up));
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {memory, cudaCreateChannelDesc<float4>(), 64};
    auto linear = texture_of(resource, blending());
    EXPECT(sample4(linear, Fetch, {3}) == float4{12, 13, 14, 15});
    EXPECT(sample4(linear, Fetch, {4}) == float4{} && sample4(linear, Fetch, {-1}) == float4{});
    resource.resType = cudaResourceTypePitch2D;
    resource.res.pitch2D = {memory, cudaCreateChannelDesc<float>(), 5, 4, 32};
    EXPECT(sample(texture_of(resource, blending()), Plane, {9, 2}) == (12 + 20) / 2);

    cudaTextureDesc sampler = {};
    resource.res.pitch2D.height = 5;
    GIVES(cudaErrorInvalidValue, cudaCreateTextureObject(&linear, &resource, &sampler, nullptr));
    resource.res.pitch2D = {memory + 1, cudaCreateChannelDesc<float>(), 1, 1, 32};
    GIVES(cudaErrorInvalidValue, cudaCreateTextureObject(&linear, &resource, &sampler, nullptr));
}

// ---- Surfaces

__global__ void scribble(cudaSurfaceObject_t s, float *out)
{
    out[0] = surf3Dread<float>(s, 4, 1, 2);
    out[1] = surf3Dread<float>(s, 400, -7, 1, cudaBoundaryModeClamp);
    out[2] = surf3Dread<float>(s, 12, 0, 0, cudaBoundaryModeZero) + 50;
    out[3] = surf2DLayeredread<uchar4>(s, 4, 0, 0).w; // of 1.0f
    surf3Dwrite(make_float2(-1, -2), s, 0, 1, 1);
    surf3Dwrite(-3.0f, s, 0, 2, 0, cudaBoundaryModeZero);
}

CASE(a_surface_is_read_and_written_in_bytes)
{
    cudaResourceDesc resource = array_of(counting(18), {3, 2, 3}, cudaArraySurfaceLoadStore);
    auto texture = texture_of(resource);
    EXPECT(sample(texture, Volume, {1, 1, 1}) == 10);
    cudaSurfaceObject_t surface;
    OK(cudaCreateSurfaceObject(&surface, &resource));
    float4 *out = zeroed<float4>();
    scribble<<<1, 1>>>(surface, &out->x);
    OK(cudaDestroySurfaceObject(surface)); // while the kernel is queued
    EXPECT(fetch(out) == float4{16, 8, 50, 0x3f});
    EXPECT(sample(texture, Volume, {1, 1, 1}) == -2 && sample(texture, Volume, {0, 0, 1}) == 6);
}

// ---- The API

static std::vector<float> contents(cudaArray_t array)
{
    std::vector<float> texels(9);
    OK(cudaMemcpy2DFromArray(texels.data(), 12, array, 0, 0, 12, 3, down));
    return texels;
}

CASE(copies_reach_any_part_of_an_array)
{
    using Floats = std::vector<float>;
    cudaArray_t a = array_of(counting(9), {3, 3}).res.array.array;
    cudaArray_t b = array_of(Floats(9), {3, 3}).res.array.array;
    OK(cudaMemcpy2DArrayToArray(b, 0, 1, a, 4, 0, 8, 2));
    EXPECT(contents(b) == Floats{0, 0, 0, 1, 2, 0, 4, 5, 0});
    OK(cudaMemcpyToArrayAsync(b, 8, 0, counting(9).data() + 3, 20, up, new_stream()));
    EXPECT(contents(b) == Floats{0, 0, 3, 4, 5, 6, 7, 5, 0});
    OK(cudaMemcpyArrayToArray(b, 0, 0, a, 8, 1, 16));
    Floats run(5);
    OK(cudaMemcpyFromArray(run.data(), b, 4, 0, 20, down));
    EXPECT(run == Floats{6, 7, 8, 5, 6});

    cudaMemcpy3DPeerParms box = {};
    box.srcArray = a;
    box.srcPos = {1, 2, 0};
    box.dstArray = b;
    box.extent = {2, 1, 1};
    OK(cudaMemcpy3DPeer(&box));
    EXPECT(contents(b) == Floats{7, 8, 7, 8, 5, 6, 7, 5, 0});
    box.extent.width = 3;
    GIVES(cudaErrorInvalidValue, cudaMemcpy3DPeer(&box));
    GIVES(cudaErrorInvalidValue, cudaMemcpyToArray(b, 8, 2, run.data(), 8, up));
    GIVES(cudaErrorInvalidValue, cudaMemcpy2DToArray(b, 0, 3, run.data(), 4, 4, 1, up));
    GIVES(cudaErrorInvalidMemcpyDirection, cudaMemcpy2DToArray(b, 0, 0, run.data(), 4, 4, 1, down));
}

CASE(objects_tell_how_they_were_made)
{
    cudaResourceDesc resource = array_of(counting(8), {2, 0, 4}, cudaArrayLayered), told = {};
    cudaResourceViewDesc view = {cudaResViewFormatFloat1, 2, 0, 4, 0, 0, 1, 2}, told_view = {};
    cudaTextureDesc sampler = blending(cudaAddressModeMirror), told_sampler;
    auto texture = texture_of(resource, sampler, &view);
    EXPECT(sample(texture, Lines, {0, 0, 0, 0}) == 2 && sample(texture, Lines, {0, 0, 0, 3}) == 4);
    OK(cudaGetTextureObjectResourceDesc(&told, texture));
    OK(cudaGetTextureObjectTextureDesc(&told_sampler, texture));
    OK(cudaGetTextureObjectResourceViewDesc(&told_view, texture));
    EXPECT(told.res.array.array == resource.res.array.array && told_view.lastLayer == 2);
    EXPECT(!std::memcmp(&sampler, &told_sampler, sizeof sampler));
    GIVES(cudaErrorInvalidValue, cudaGetTextureObjectResourceViewDesc(&view, texture_of(resource)));
    GIVES(cudaErrorInvalidValue, cudaGetSurfaceObjectResourceDesc(&told, texture));
    OK(cudaDestroyTextureObject(texture));
    GIVES(cudaErrorInvalidValue, cudaDestroyTextureObject(texture));
    cudaChannelFormatDesc channels;
    OK(cudaGetChannelDesc(&channels, resource.res.array.array));
    EXPECT(channels.x == 32 && channels.y == 0 && channels.f == cudaChannelFormatKindFloat);
}

CASE(bad_arrays_and_samplers_are_refused)
{
    cudaArray_t array;
    cudaChannelFormatDesc one = cudaCreateChannelDesc<int>();
    cudaChannelFormatDesc three = {8, 8, 8, 0, cudaChannelFormatKindUnsigned};
    GIVES(cudaErrorInvalidChannelDescriptor, cudaMallocArray(&array, &three, 4));
    GIVES(cudaErrorInvalidValue, cudaMallocArray(&array, &one, 0));
    GIVES(cudaErrorInvalidValue, cudaMallocArray(&array, &one, 1, 65537));
    GIVES(cudaErrorInvalidValue, cudaMalloc3DArray(&array, &one, {4, 0, 4}));
    GIVES(cudaErrorInvalidValue, cudaMalloc3DArray(&array, &one, {4, 2, 6}, cudaArrayCubemap));
    cudaResourceDesc integers = array_of<int>({1}, {1});
    cudaTextureDesc sampler = blending();
    cudaTextureObject_t texture;
    GIVES(cudaErrorInvalidFilterSetting,
          cudaCreateTextureObject(&texture, &integers, &sampler, nullptr));
    OK(cudaFreeArray(integers.res.array.array));
    GIVES(cudaErrorInvalidResourceHandle, cudaFreeArray(integers.res.array.array));
}

CASE(a_reset_frees_arrays_and_objects)
{
    size_t before, after;
    OK(cudaMemGetInfo(&before, nullptr));
    auto texture = texture_of(pyramid({8, 8, 0}, 0));
    OK(cudaDeviceReset());
    OK(cudaMemGetInfo(&after, nullptr));
    EXPECT(after == before);
    GIVES(cudaErrorInvalidValue, cudaDestroyTextureObject(texture));
}

// The run fails, though the program sees what it expects.
CASE(faults_on_a_freed_array)
{
    cudaResourceDesc resource = array_of(counting(4), {4});
    auto texture = texture_of(resource);
    float4 *point = zeroed<float4>();
    OK(cudaFreeArray(resource.res.array.array));
    sample_at<<<1, 1>>>(texture, Line, point);
    GIVES(cudaErrorIllegalAddress, cudaDeviceSynchronize());
}

int main(int argc, char **argv)
{
    return run_case(argc, argv);
}
