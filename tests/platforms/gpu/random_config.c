#include "tests/platforms/gpu/random_config.h"

#include "tests/platforms/gpu/rig.h"

#include <stdio.h>

/* Small caches and rows, and short waits, so that everything happens soon. */
static const char base[] =
    "gpu.clusters=3 l1.size=2KiB constant.size=2KiB l2.size=8KiB l2.ways=4 l2.far_latency=9 "
    "dram.row_size=256 dram.banks_per_group=2 dram.t_refi=700 copy.host_bandwidth=200GB/s "
    "sm.fence_latency=20 sm.fetch_latency=20 host.service_latency=20 stats.interval=250";

/* These decide what runs, or whether it can, rather than when. The bus needs a TLM memory. */
static bool is_fixed(const char *name)
{
    const char *const prefixes[] = {
        "limits.",   "filter.", "memory.",      "host.devices",     "ptx.registers",
        "dram.size", "bus.",    "sm.registers", "sm.shared_memory", "sm.max_shared_per_cta"};
    for (size_t i = 0; i < HD_COUNT(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* Faults hide where a queue is full or a wait is none, so most values are at or near the least.
 * The least clock, bandwidth or sampling interval would only take long. */
static uint64_t draw(const char *name, const hd_param *param, uint64_t usual, uint64_t *seed)
{
    enum { LONG_WAIT = 70 };
    uint64_t least = param->min;
    uint64_t most = hd_max(2 * usual, strcmp(param->unit, "cycle") == 0 ? LONG_WAIT : least + 8);
    if (strcmp(param->unit, "Hz") == 0 || strcmp(param->unit, "byte/s") == 0)
        return random_between(seed, usual / 3, 3 * usual);
    if (strcmp(name, "sm.max_warps") == 0)
        least = 2;
    if (strcmp(param->unit, "byte/cycle") == 0 || strcmp(name, "stats.interval") == 0)
        least = usual / 5;
    switch (random_next(seed) % 6) {
    case 0:
        return random_between(seed, least, hd_min(least + 8, param->max));
    case 1: /* a multiple of a quarter, as sizes must be */
        return hd_min(hd_max(usual * random_between(seed, 1, 8) / 4, least), param->max);
    case 2:
        return random_between(seed, least, hd_min(most, param->max));
    default:
        return least;
    }
}

static void set(hd_config *config, const char *name, const hd_param *param, uint64_t value)
{
    char text[HD_PARAM_TEXT];
    hd_error error;
    hd_param_format(param, value, text);
    assert_ok(hd_config_set(config, name, text, &error), error);
}

static hd_config *base_config(void)
{
    hd_error error;
    hd_config *config = hd_config_new("tiny", &error);
    assert_ok(config, error);
    rig_configure(config, base);
    return config;
}

/* Each name has a sequence of its own, so that a new parameter leaves a seed's other values. */
static uint64_t seed_for(const char *name, uint64_t seed)
{
    for (; *name; name++)
        seed = random_next(&seed) ^ (uint64_t)*name;
    return seed;
}

hd_config *random_config_new(uint64_t seed)
{
    hd_config *config = base_config();
    for (size_t g = 0; g < hd_catalog_count(); g++) {
        hd_param_group group = hd_catalog_group(g);
        /* A unit that is left alone keeps the pressure on one that is not. */
        uint64_t own = seed_for(group.name, seed);
        if (random_next(&own) % 3)
            continue;
        for (size_t i = 0; i < group.params->count; i++) {
            const hd_param *param = &group.params->rows[i];
            char name[100];
            snprintf(name, sizeof name, "%s.%s", group.name, param->name);
            own = seed_for(name, seed);
            if (is_fixed(name) || random_next(&own) % 2)
                continue;
            uint64_t usual = hd_config_get(config, name);
            set(config, name, param, draw(name, param, usual, &own));
            if (!hd_catalog_check(config, &(hd_error){0}))
                set(config, name, param, usual);
        }
    }
    return config;
}

void random_config_print(const hd_config *config)
{
    hd_config *tiny = hd_config_new("tiny", &(hd_error){0});
    fputs("--gpu tiny", stderr);
    for (size_t g = 0; g < hd_catalog_count(); g++) {
        hd_param_group group = hd_catalog_group(g);
        const uint64_t *values = hd_config_group(config, group.name);
        for (size_t i = 0; i < group.params->count; i++) {
            char text[HD_PARAM_TEXT];
            if (values[i] == hd_config_group(tiny, group.name)[i])
                continue;
            hd_param_format(&group.params->rows[i], values[i], text);
            fprintf(stderr, " --set %s.%s=%s", group.name, group.params->rows[i].name, text);
        }
    }
    fputc('\n', stderr);
    hd_config_free(tiny);
}
