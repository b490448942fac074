/* Has a hot function of integer code compiled a second time for hosts with AVX2 and BMI2. The
 * loader picks one. It must be static: GCC exports any other, whatever its visibility. */
#pragma once

#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12 && \
    !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define HD_CLONED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define HD_CLONED __attribute__((noinline))
#endif

/* The same together with all that it calls, but for what is `noinline`. */
#define HD_CLONED_WHOLE HD_CLONED __attribute__((flatten))
