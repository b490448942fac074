/* mov, and conversions between address spaces. */
#include "isa/instruction.h"

HD_HANDLER(move_32)
{
    hd_write32(warp, op, 0, lanes, hd_read32(warp, op, 1));
}

HD_FAMILY(move, HD_FORM("mov.b32|u32|s32|f32", "=T T", move_32, INT, 1, 1));
