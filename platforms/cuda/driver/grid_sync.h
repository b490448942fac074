/* The two functions of NVIDIA's device library that Numba's grid-wide barrier calls. C++ has them
 * inline, so only code that is compiled at run time needs them. */
#pragma once

/* A module of PTX, to be linked with one that names HD_GRID_SYNC_FUNCTION. */
extern const char hd_grid_sync_ptx[];

#define HD_GRID_SYNC_FUNCTION "cudaCGGetIntrinsicHandle"
