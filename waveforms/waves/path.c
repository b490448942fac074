#include "waveforms/waves/path.h"

#include <string.h>

static bool ends_in(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

bool hd_waves_path_is_fst(const char *path)
{
    return ends_in(path, ".fst");
}

bool hd_waves_check_path(const char *path, hd_error *error)
{
    if (!hd_waves_path_is_fst(path))
        return ends_in(path, ".vcd") ||
               hd_fail(error, HD_ERROR_INPUT,
                       "\"%s\" does not say which format to write; end it in .fst or .vcd", path);
#ifdef HD_HAS_FST
    return true;
#else
    return hd_fail(error, HD_ERROR_UNSUPPORTED,
                   "this Heddle was built without GTKWave's fstapi, so it cannot write %s; write a "
                   ".vcd file, or install the verilator package and build Heddle again",
                   path);
#endif
}
