#include "platforms/gpu/filter.h"

#include <string.h>

#define PATTERN_PREFIX "regex:"

bool hd_filter_is_set(const hd_config *config)
{
    return *hd_config_kernel_name(config) || hd_config_get(config, "filter.launch_skip") ||
           hd_config_get(config, "filter.launch_count");
}

bool hd_filter_init(hd_filter *filter, const hd_config *config, hd_error *error)
{
    const char *name = hd_config_kernel_name(config);
    *filter = (hd_filter){.name = *name ? name : NULL,
                          .skip = hd_config_get(config, "filter.launch_skip"),
                          .count = hd_config_get(config, "filter.launch_count")};
    if (strncmp(name, PATTERN_PREFIX, strlen(PATTERN_PREFIX)) != 0)
        return true;
    int status = regcomp(&filter->pattern, name + strlen(PATTERN_PREFIX), REG_EXTENDED | REG_NOSUB);
    filter->is_pattern = status == 0;
    if (filter->is_pattern)
        return true;
    char cause[100];
    regerror(status, &filter->pattern, cause, sizeof cause);
    return hd_fail(error, HD_ERROR_INPUT,
                   "filter.kernel_name: %s: %s; write a POSIX extended regular expression", name,
                   cause);
}

void hd_filter_release(hd_filter *filter)
{
    if (filter->is_pattern)
        regfree(&filter->pattern);
    filter->is_pattern = false;
}

static bool is_chosen(const hd_filter *filter, const char *name)
{
    return filter->is_pattern ? regexec(&filter->pattern, name, 0, NULL, 0) == 0
                              : strcmp(filter->name, name) == 0;
}

/* Tries "space::sum<int>", "space::sum" and "sum". A pattern never sees a mangled name, in which
 * the types of parameters would match. */
static bool names(const hd_filter *filter, const char *mangled, char *plain)
{
    if (!plain)
        return is_chosen(filter, mangled);
    if (is_chosen(filter, plain) || (!filter->is_pattern && is_chosen(filter, mangled)))
        return true;
    plain[strcspn(plain, "<")] = '\0';
    const char *colon = strrchr(plain, ':');
    return is_chosen(filter, plain) || (colon && is_chosen(filter, colon + 1));
}

bool hd_filter_next(hd_filter *filter, const char *mangled, char *plain)
{
    if (filter->name && !names(filter, mangled, plain))
        return false;
    uint64_t index = filter->matched++;
    return index >= filter->skip && (!filter->count || index - filter->skip < filter->count);
}
