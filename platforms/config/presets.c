/* The files in presets/, which the build turns into rows. */
#include "base/bits.h"
#include "platforms/config/config.h"

static const hd_preset presets[] = {
#include "presets.inc"
};

const hd_preset *hd_preset_at(size_t index)
{
    return index < HD_COUNT(presets) ? &presets[index] : NULL;
}
