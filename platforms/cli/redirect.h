/* What `heddle run` puts in the environment for redirect.c. */
#pragma once

#define HD_REDIRECT_LIBRARY "libheddle-redirect.so"

/* Marks a name in LD_PRELOAD that is to be loaded only into a program with a static CUDA runtime.
 */
#define HD_IF_STATIC "heddle-if-static-"
#define HD_REDIRECT_PRELOAD HD_IF_STATIC "libcudart.so.13:" HD_IF_STATIC "libcudart.so.12"
