#include "isa/levels.h"

#include "base/error.h"
#include "isa/families.h"

#include <stdlib.h>
#include <strings.h>

#define DECLARE(name, level) extern const hd_family hd_family_##name##_##level;
#define ADDRESS(name, level) &hd_family_##name##_##level,
#define TABLE(level)            \
    HD_FAMILIES(DECLARE, level) \
    static const hd_family *const level[] = {HD_FAMILIES(ADDRESS, level) NULL}

TABLE(portable);
#ifdef __x86_64__
TABLE(avx2);
TABLE(avx512);
#endif

static const struct {
    const char *name;
    const hd_family *const *families;
} levels[HD_LEVELS] = {
    [HD_PORTABLE] = {"portable", portable},
#ifdef __x86_64__
    [HD_AVX2] = {"avx2", avx2},
    [HD_AVX512] = {"avx512", avx512},
#endif
};

bool hd_level_available(hd_level level)
{
#ifdef __x86_64__
    __builtin_cpu_init();
    bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
    if (level == HD_AVX2)
        return has_avx2;
    if (level == HD_AVX512)
        return has_avx2 && __builtin_cpu_supports("avx512f") &&
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#endif
    return level == HD_PORTABLE;
}

bool hd_level_choose(hd_level *level, hd_error *error)
{
    const char *wanted = getenv("HEDDLE_VECTOR");
    for (unsigned i = HD_LEVELS; i-- > 0;) {
        *level = (hd_level)i;
        if (hd_level_available(*level) &&
            (!wanted || !*wanted || !strcasecmp(wanted, levels[i].name)))
            return true;
    }
    hd_error_set(
        error, HD_ERROR_INPUT,
        "HEDDLE_VECTOR: this host has no vector level \"%s\"; unset it, or use one of:", wanted);
    for (unsigned i = 0; i < HD_LEVELS; i++)
        if (hd_level_available((hd_level)i))
            hd_error_append(error, " %s", levels[i].name);
    return false;
}

const hd_family *const *hd_level_families(hd_level level)
{
    return levels[level].families;
}
