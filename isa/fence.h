/* What the timing of a fence depends on, besides HD_RELEASES and HD_ACQUIRES. */
#pragma once

#include "isa/warp.h"

/* An event, with HD_RELEASES: the fence is of the whole system. */
enum { HD_REACHES_HOST = HD_REQUESTS << 1 };
