/* The instruction tables, which exist once for each level of the host's vector instructions. */
#pragma once

#include "isa/instruction.h"
#include "isa/ptx.h"

typedef enum { HD_PORTABLE, HD_AVX2, HD_AVX512, HD_LEVELS } hd_level;

/* Whether this host can run the level. */
bool hd_level_available(hd_level level);
/* The level that HEDDLE_VECTOR names, or else the best available. */
bool hd_level_choose(hd_level *level, hd_error *error);
/* Ends in NULL. */
const hd_family *const *hd_level_families(hd_level level);

/* hd_ptx_parse, for an available level of the caller's choice. */
hd_ptx *hd_ptx_parse_at(hd_level level, const char *name, const char *text, size_t size,
                        hd_error *error);
