/* Directed rounding of arithmetic, by the host's own rounding mode. */
#pragma once

#include "isa/instruction.h"

#include <fenv.h>

/* The choice that HD_ROUNDINGS makes in a pattern. */
#define HD_ROUNDINGS "rn|rz|rm|rp?"
enum { HD_UNSTATED, HD_RN, HD_RZ, HD_RM, HD_RP };

HD_INLINE void hd_set_rounding(unsigned rounding)
{
#ifdef __FMA__ /* no arithmetic calls the C library, so the slow x87 unit need not be told */
    static const unsigned modes[] = {
        [HD_RZ] = _MM_ROUND_TOWARD_ZERO, [HD_RM] = _MM_ROUND_DOWN, [HD_RP] = _MM_ROUND_UP};
    _MM_SET_ROUNDING_MODE(rounding == HD_RN ? _MM_ROUND_NEAREST : modes[rounding]);
#else
    static const int modes[] = {
        [HD_RZ] = FE_TOWARDZERO, [HD_RM] = FE_DOWNWARD, [HD_RP] = FE_UPWARD};
    fesetround(rounding == HD_RN ? FE_TONEAREST : modes[rounding]);
#endif
}

/* The call is hidden from the compiler, so that no arithmetic moves across a change of mode. */
static __attribute__((noinline)) void hd_compute_directed(hd_warp_state *warp,
                                                          const hd_instruction *op, hd_lanes lanes,
                                                          hd_compute_function *compute,
                                                          unsigned rounding)
{
    hd_compute_function *volatile hidden = compute;
    hd_set_rounding(rounding);
    hidden(warp, op, lanes);
    hd_set_rounding(HD_RN);
}

HD_INLINE void hd_compute_rounded(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                                  hd_compute_function *compute, unsigned rounding)
{
    if (rounding <= HD_RN)
        compute(warp, op, lanes);
    else
        hd_compute_directed(warp, op, lanes, compute, rounding);
}
