/* Runs one kernel on GPUs of three sizes, checks its results, and prints what each took.
 *
 *     cc squares.c $(pkg-config --cflags --libs heddle) -o squares && ./squares */
#include <heddle/heddle.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 65536, BLOCK = 256 };

static const char ptx[] = ".version 7.0\n"
                          ".target sm_70\n"
                          ".address_size 64\n"
                          ".visible .entry squares(.param .u64 out)\n"
                          "{\n"
                          "    .reg .b32 %r<4>;\n"
                          "    .reg .b64 %address;\n"
                          "    mov.u32 %r0, %ctaid.x;\n"
                          "    mov.u32 %r1, %ntid.x;\n"
                          "    mov.u32 %r2, %tid.x;\n"
                          "    mad.lo.u32 %r0, %r0, %r1, %r2;\n"
                          "    mul.lo.u32 %r3, %r0, %r0;\n"
                          "    ld.param.u64 %address, [out];\n"
                          "    mad.wide.u32 %address, %r0, 4, %address;\n"
                          "    st.global.u32 [%address], %r3;\n"
                          "    ret;\n"
                          "}\n";

static hd_gpu *make_gpu(const char *clusters, hd_error *error)
{
    hd_config *config = hd_config_new("v100", error);
    bool ok = config && hd_config_set(config, "gpu.clusters", clusters, error);
    hd_gpu *gpu = ok ? hd_gpu_new(config, 0, error) : NULL;
    hd_config_free(config);
    return gpu;
}

static bool compute(hd_gpu *gpu, uint32_t *squares, hd_error *error)
{
    const size_t size = COUNT * sizeof *squares;
    const hd_dim grid = {COUNT / BLOCK, 1, 1}, block = {BLOCK, 1, 1};
    hd_address out;
    const void *arguments[] = {&out};
    hd_module *module = hd_module_load(gpu, "squares.ptx", ptx, sizeof ptx - 1, error);
    return module && hd_memory_allocate(gpu, size, &out, error) &&
           hd_module_launch(module, "squares", grid, block, 0, arguments, 1, error) &&
           hd_gpu_wait(gpu, error) && hd_memory_read(gpu, squares, out, size, error);
}

static bool measure(const char *clusters)
{
    static uint32_t squares[COUNT];
    hd_error error;
    uint64_t accesses;
    hd_gpu *gpu = make_gpu(clusters, &error);
    bool ok = gpu && compute(gpu, squares, &error) &&
              hd_gpu_counter(gpu, "l2.accesses", &accesses, &error);
    if (ok)
        printf("%2s clusters: %" PRIu64 " cycles, %" PRIu64 " L2 accesses\n", clusters,
               hd_gpu_cycles(gpu), accesses);
    else
        fprintf(stderr, "%s\n", error.message);
    hd_gpu_free(gpu);
    for (uint32_t i = 0; ok && i < COUNT; i++) {
        ok = squares[i] == i * i;
        if (!ok)
            fprintf(stderr, "element %" PRIu32 " is wrong\n", i);
    }
    return ok;
}

int main(void)
{
    return measure("1") && measure("4") && measure("16") ? EXIT_SUCCESS : EXIT_FAILURE;
}
