/* What serves each entry point. No CUDA header is included, since theirs rename these symbols. */
#include "platforms/cuda/driver/bridge.h"

#define ENTRY(symbol, since, variant, needs, function) hd_driver_function function;
#define MISSING(symbol, since, variant)
#include "platforms/cuda/driver/entry_points.h"

const hd_driver_handler hd_driver_handlers[HD_DRIVER_ENTRY_POINTS] = {
#define ENTRY(symbol, since, variant, needs, function) \
    [HD_DRIVER_##symbol] = {HD_NEEDS_##needs, function},
#define MISSING(symbol, since, variant)
#include "platforms/cuda/driver/entry_points.h"
};
