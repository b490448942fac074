/* Part of the audit library. A cubin holds no PTX unless it was compiled with line information, so
 * calls to NVRTC and nvJitLink get -lineinfo added to their options. It changes no instruction, and
 * the cubin is still one that a real GPU runs. */
#include "platforms/cli/keep_ptx.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { MAX_OPTIONS = 4096, MAX_COMPILERS = 4 };

/* nvrtcCompileProgram and nvJitLinkCreate both look like this. */
typedef int compiler(void *object, int count, const char *const *options);

/* Those found so far. A process may have several releases, each with its own entry points. */
static compiler *compilers[MAX_COMPILERS];

/* Debug information keeps the PTX too, and the compilers warn if both are asked for. */
static bool keeps_ptx(const char *option)
{
    return option &&
           (!strcmp(option, "-G") || !strcmp(option, "-g") || !strcmp(option, "--device-debug"));
}

static int compile(compiler *real, void *object, int count, const char *const *options)
{
    if (count < 0 || count > MAX_OPTIONS || (count && !options))
        return real(object, count, options);
    const char *extended[count + 1];
    for (int i = 0; i < count; i++) {
        if (keeps_ptx(options[i]))
            return real(object, count, options);
        extended[i] = options[i];
    }
    extended[count] = "-lineinfo";
    return real(object, count + 1, extended);
}

#define STAND_IN(index)                                                              \
    static int stand_in_##index(void *object, int count, const char *const *options) \
    {                                                                                \
        return compile(compilers[index], object, count, options);                    \
    }

STAND_IN(0)
STAND_IN(1)
STAND_IN(2)
STAND_IN(3)

static compiler *stand_in_for(compiler *real)
{
    static compiler *const stand_ins[MAX_COMPILERS] = {stand_in_0, stand_in_1, stand_in_2,
                                                       stand_in_3};
    for (size_t i = 0; i < MAX_COMPILERS; i++) {
        compiler *there = NULL; /* lazy bindings are made on any thread */
        if (__atomic_compare_exchange_n(&compilers[i], &there, real, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST) ||
            there == real)
            return stand_ins[i];
    }
    return real;
}

/* The compilers also look for a driver, to use its cache through undocumented tables. They find
 * what they would on a machine with no GPU. */
static int no_device(void)
{
    return 100; /* CUDA_ERROR_NO_DEVICE */
}

static bool is_compiler(const struct link_map *object)
{
    return strstr(object->l_name, "libnvrtc") || strstr(object->l_name, "libnvJitLink") ||
           strstr(object->l_name, "libnvvm");
}

unsigned hd_keep_ptx_bindings(const struct link_map *object)
{
    return LA_FLG_BINDFROM | (is_compiler(object) ? LA_FLG_BINDTO : 0);
}

uintptr_t hd_keep_ptx_bind(const struct link_map *asker, const char *name, uintptr_t address)
{
    /* nvJitLink's header calls it by a name with the release in it: __nvJitLinkCreate_13_0. */
    if (!strcmp(name, "nvrtcCompileProgram") || strstr(name, "nvJitLinkCreate"))
        return (uintptr_t)stand_in_for((compiler *)address);
    if ((!strcmp(name, "cuInit") || !strcmp(name, "cuGetExportTable")) && is_compiler(asker))
        return (uintptr_t)no_device;
    return address;
}
