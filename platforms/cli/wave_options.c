#include "platforms/cli/wave_options.h"

#include "ports/param.h"
#include "waveforms/waves/path.h"

#include <stdio.h>
#include <string.h>

bool hd_wave_option_list(const char *option, const char *value, char list[HD_WAVES_LIST],
                         hd_error *error)
{
    if (!value[strspn(value, ", \t")])
        return hd_fail(error, HD_ERROR_INPUT, "%s needs a value", option);
    size_t used = strlen(list), room = HD_WAVES_LIST - used;
    return (size_t)snprintf(list + used, room, "%s%s", used ? "," : "", value) < room ||
           hd_fail(error, HD_ERROR_INPUT, "%s: more than %d characters in all; use wider globs",
                   option, HD_WAVES_LIST - 1);
}

/* An empty text leaves `cycle` as it is. */
static bool parse_cycle(const char *text, size_t length, uint64_t *cycle, hd_error *error)
{
    static const hd_param param = {"cycle", "cycle", 0, 0, UINT64_C(1) << 43, ""};
    char copy[HD_PARAM_TEXT];
    snprintf(copy, sizeof copy, "%.*s", (int)length, text);
    if (!length || hd_param_parse(&param, copy, cycle, error))
        return true;
    hd_error_prepend(error, "--waves-cycles: ");
    return false;
}

bool hd_wave_option_cycles(const char *value, hd_wave_selection *selection, hd_error *error)
{
    const char *colon = strchr(value, ':');
    if (!colon || selection->has_cycles)
        return hd_fail(error, HD_ERROR_INPUT,
                       "--waves-cycles %s: expected one range, as in 5000:6000, 5000: or :6000",
                       value);
    selection->has_cycles = true;
    selection->end_cycle = UINT64_MAX;
    return parse_cycle(value, (size_t)(colon - value), &selection->first_cycle, error) &&
           parse_cycle(colon + 1, strlen(colon + 1), &selection->end_cycle, error) &&
           (selection->first_cycle < selection->end_cycle ||
            hd_fail(error, HD_ERROR_INPUT,
                    "--waves-cycles %s is empty; the end must come after the start", value));
}

bool hd_wave_options_check(const hd_run_options *options, hd_error *error)
{
    const hd_wave_selection *selection = &options->wave_selection;
    if (!options->waves)
        return !(*selection->signals || *selection->kernels || selection->has_cycles) ||
               hd_fail(error, HD_ERROR_INPUT,
                       "there is a choice of waveforms but no file; add --waves FILE.fst");
    if (options->flags & HD_GPU_FUNCTIONAL)
        return hd_fail(error, HD_ERROR_INPUT,
                       "--waves shows cycles, and functional mode has none; drop one of the two");
    if (hd_waves_check_path(options->waves, error))
        return true;
    hd_error_prepend(error, "--waves: ");
    return false;
}
