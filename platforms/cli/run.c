/* heddle run: checks the options, then hands PROGRAM to what understands its kind. */
#include "base/bits.h"
#include "platforms/cli/cli.h"
#include "platforms/cli/libraries.h"
#include "platforms/cli/program.h"
#include "platforms/cli/wave_options.h"
#include "platforms/config/file.h"
#include "platforms/gpgpusim/gpgpusim.h"
#include "platforms/run/output.h"

#include <string.h>
#include <sys/stat.h>

static const char help[] =
    "Usage: heddle run [OPTIONS] [--] PROGRAM [ARGS...]\n\n"
    "PROGRAM is one of:\n"
    "  ./app             a CUDA executable, or any command that starts one\n"
    "  app.cu            CUDA source, which nvcc compiles first\n"
    "  launch.yaml       a launch file: PTX, buffers and launches, with no CUDA toolkit\n"
    "  kernelslist.g     SASS traces that Accel-Sim's tracer recorded\n\n"
    "Standard output is the program's; the summary goes to standard error. The exit status is the\n"
    "program's, but 0 after a limit, and not 0 after a fault, a deadlock or bad input.\n\n"
    "  --json FILE       write cycles, kernels and counter totals; - is standard output\n"
    "  --stats FILE      stream every counter to an HDF5 file\n"
    "  --profile         add to that file where each cycle went, by reason and by line\n"
    "  --timeline FILE   stream kernels, copies, blocks and rates to a JSON file for Perfetto\n"
    "  --waves FILE      write waveforms to FILE.fst or FILE.vcd, and a layout to FILE.gtkw\n"
    "  --waves-signals GLOB   which, as in sm3 or 'warp*.state'; repeatable (default: SM 0, L2\n"
    "                         slice 0, DRAM channel 0 and the distributor)\n"
    "  --waves-kernel K       while K runs: part of a name, or a launch from 0; repeatable\n"
    "  --waves-cycles A:B     from core cycle A until B (default: while any kernel runs)\n"
    "  --gpgpusim-stats  print GPGPU-Sim's statistics to standard output, after each kernel\n"
    "  --functional      compute results and no timing, which is faster\n"
    "  --kernel-name K   time only kernels called K, or that match regex:PATTERN; run the others\n"
    "                    functionally\n"
    "  --launch-skip N, --launch-count N   of those launches, pass over N; then time only N\n"
    "  --lockstep        tick every component on every cycle: the same results, slowly\n"
    "  --dry-run         check a launch file against the GPU, and run nothing\n"
    "  --threads N       host threads; results do not depend on them (default: the free cores)\n";

enum {
    JSON = HD_OPTION_OWN,
    STATS,
    PROFILE,
    TIMELINE,
    GPGPUSIM_STATS,
    FUNCTIONAL,
    LOCKSTEP,
    THREADS,
    DRY_RUN,
    KERNEL_NAME,
    LAUNCH_SKIP,
    LAUNCH_COUNT,
    WAVES,
    WAVES_SIGNALS,
    WAVES_KERNEL,
    WAVES_CYCLES
};

typedef struct {
    hd_run_options options;
    const char *filter[3]; /* the values of the options from KERNEL_NAME on */
    char json[PATH_MAX], stats[PATH_MAX], timeline[PATH_MAX], waves[PATH_MAX];
} request;

static bool take_threads(hd_run_options *options, const char *value, hd_error *error)
{
    static const hd_param threads = {"threads", "thread", 1, 1, 1024, ""};
    uint64_t count;
    if (!hd_param_parse(&threads, value, &count, error)) {
        hd_error_prepend(error, "--threads: ");
        return false;
    }
    options->threads = (unsigned)count;
    return true;
}

static bool take_waves(hd_run_options *options, int option, const char *value, hd_error *error)
{
    hd_wave_selection *selection = &options->wave_selection;
    if (option == WAVES_SIGNALS)
        return hd_wave_option_list("--waves-signals", value, selection->signals, error);
    if (option == WAVES_KERNEL)
        return hd_wave_option_list("--waves-kernel", value, selection->kernels, error);
    if (option == WAVES_CYCLES)
        return hd_wave_option_cycles(value, selection, error);
    options->waves = value;
    return true;
}

static bool take(void *context, int option, const char *value, hd_error *error)
{
    request *r = context;
    hd_run_options *options = &r->options;
    if (option >= WAVES && option <= WAVES_CYCLES)
        return take_waves(options, option, value, error);
    if (option == THREADS)
        return take_threads(options, value, error);
    if (option >= KERNEL_NAME && option <= LAUNCH_COUNT)
        r->filter[option - KERNEL_NAME] = value;
    else if (option == JSON)
        options->json = strcmp(value, "-") == 0 ? "/dev/stdout" : value;
    else if (option == STATS)
        options->stats = value;
    else if (option == PROFILE)
        options->profile = true;
    else if (option == DRY_RUN)
        options->dry_run = true;
    else if (option == TIMELINE)
        options->timeline = value;
    else if (option == GPGPUSIM_STATS)
        options->gpgpusim_stats = true;
    else
        options->flags |= option == FUNCTIONAL ? HD_GPU_FUNCTIONAL : HD_GPU_LOCKSTEP;
    return true;
}

static bool set_filter(const request *r, hd_config *config, hd_error *error)
{
    static const char *const names[] = {"filter.kernel_name", "filter.launch_skip",
                                        "filter.launch_count"};
    for (size_t i = 0; i < HD_COUNT(names); i++)
        if (r->filter[i] && !hd_config_set(config, names[i], r->filter[i], error))
            return false;
    return hd_catalog_check(config, error);
}

static bool resolve_output(const hd_config *config, const char *option, const char **path,
                           char resolved[PATH_MAX], hd_error *error)
{
    if (!*path)
        return true;
    if (hd_config_came_from(config, *path))
        return hd_fail(error, HD_ERROR_INPUT,
                       "%s would overwrite %s, which configures this run; choose another name",
                       option, *path);
    if (!hd_output_resolve(*path, resolved, error)) {
        hd_error_prepend(error, "%s: ", option);
        return false;
    }
    *path = resolved;
    return true;
}

static bool check_unshared(const hd_run_options *options, const char *option, const char *path,
                           hd_error *error)
{
    const char *first = path ? hd_output_option(options, path) : option;
    return strcmp(first, option) == 0 ||
           hd_fail(error, HD_ERROR_INPUT, "%s and %s both name %s", first, option, path);
}

/* Snapshots are renamed over it. The writer checks too, but a dry run starts none. */
static bool check_stats_path(const char *path, hd_error *error)
{
    struct stat status;
    return !path || stat(path, &status) != 0 || S_ISREG(status.st_mode) ||
           hd_fail(error, HD_ERROR_IO,
                   "--stats: %s is not a regular file; name one, such as stats.h5", path);
}

static bool check_outputs(request *r, const hd_config *config, char **command, hd_error *error)
{
    hd_run_options *o = &r->options;
    if (o->profile && !o->stats)
        return hd_fail(error, HD_ERROR_INPUT,
                       "--profile writes to the statistics file; add --stats FILE");
    if (o->profile && o->flags & HD_GPU_FUNCTIONAL)
        return hd_fail(error, HD_ERROR_INPUT,
                       "a functional run has no cycles to profile; leave out --profile, or "
                       "simulate with timing");
    if (!hd_wave_options_check(o, error) ||
        !resolve_output(config, "--json", &o->json, r->json, error) ||
        !resolve_output(config, "--stats", &o->stats, r->stats, error) ||
        !check_stats_path(o->stats, error) ||
        !resolve_output(config, "--timeline", &o->timeline, r->timeline, error) ||
        !resolve_output(config, "--waves", &o->waves, r->waves, error) ||
        !check_unshared(o, "--waves", o->waves, error) ||
        !check_unshared(o, "--stats", o->stats, error) ||
        !check_unshared(o, "--timeline", o->timeline, error))
        return false;
    if (o->timeline && (o->flags & HD_GPU_FUNCTIONAL))
        return hd_fail(
            error, HD_ERROR_INPUT,
            "--timeline needs timing, which a functional run has none of; drop one of the two");
    /* Any file among the program's arguments may be its input. */
    for (struct stat status; *command; command++)
        if (stat(*command, &status) == 0 && S_ISREG(status.st_mode) &&
            !hd_output_spares(o, *command, error))
            return false;
    return true;
}

static bool run(hd_config *config, const hd_run_options *options, char **command, int *status,
                hd_error *error)
{
    const char *program = command[0];
    if (hd_file_has_extension(program, ".ptx"))
        return hd_fail(error, HD_ERROR_INPUT,
                       "%s: PTX alone does not say what to launch; name it in a launch file "
                       "(see launch-files.md in the manual) and run that",
                       program);
    if (hd_file_has_extension(program, ".traceg"))
        return hd_fail(error, HD_ERROR_INPUT,
                       "%s is one kernel's trace; run the kernelslist.g that names it", program);
    bool is_trace = hd_file_has_extension(program, ".g");
    bool is_launch_file = hd_file_is_yaml(program);
    if (options->dry_run && !is_launch_file)
        return hd_fail(error, HD_ERROR_INPUT,
                       "--dry-run checks launch files, and %s is none; to try it briefly, use "
                       "--set limits.max_kernels=1",
                       program);
    if (is_trace || is_launch_file) {
        if (command[1])
            return hd_fail(error, HD_ERROR_INPUT,
                           "a %s takes no arguments; put options such as %s before it",
                           is_trace ? "trace" : "launch file", command[1]);
        const hd_simulator *simulator = hd_library_load_simulator(error);
        return simulator && (is_trace ? simulator->run_traces : simulator->run_launch_file)(
                                program, config, options, status, error);
    }
    return hd_program_run(command, config, options, status, error);
}

int hd_command_run(int argc, char **argv)
{
    static const struct option options[] = {
        HD_COMMON_OPTIONS,
        {"json", required_argument, NULL, JSON},
        {"stats", required_argument, NULL, STATS},
        {"profile", no_argument, NULL, PROFILE},
        {"timeline", required_argument, NULL, TIMELINE},
        {"waves", required_argument, NULL, WAVES},
        {"waves-signals", required_argument, NULL, WAVES_SIGNALS},
        {"waves-kernel", required_argument, NULL, WAVES_KERNEL},
        {"waves-cycles", required_argument, NULL, WAVES_CYCLES},
        {"gpgpusim-stats", no_argument, NULL, GPGPUSIM_STATS},
        {"functional", no_argument, NULL, FUNCTIONAL},
        {"kernel-name", required_argument, NULL, KERNEL_NAME},
        {"launch-skip", required_argument, NULL, LAUNCH_SKIP},
        {"launch-count", required_argument, NULL, LAUNCH_COUNT},
        {"lockstep", no_argument, NULL, LOCKSTEP},
        {"threads", required_argument, NULL, THREADS},
        {"dry-run", no_argument, NULL, DRY_RUN},
        {0},
    };
    request r = {0};
    int status;
    hd_config *config =
        hd_cli_parse(&(hd_command_line){help, options, take, &r}, argc, argv, &status);
    if (!config)
        return status;
    hd_gpgpusim_print_unused(config, true, stderr);
    if (hd_gpgpusim_asks_for_functional(config))
        r.options.flags |= HD_GPU_FUNCTIONAL;
    char **command = argv + optind;
    hd_error error;
    if (!*command) {
        hd_error_set(&error, HD_ERROR_INPUT, "no PROGRAM to run; see `heddle run --help`");
        status = hd_complain(&error, HD_EXIT_USAGE);
    } else if (!set_filter(&r, config, &error) || !check_outputs(&r, config, command, &error) ||
               !run(config, &r.options, command, &status, &error)) {
        status = hd_complain(&error, EXIT_FAILURE);
    }
    hd_config_free(config);
    return status;
}
