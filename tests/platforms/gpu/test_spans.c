/* A warp whose lanes lie in several of the chunks in which the host holds device memory. */
#include "isa/access.h"
#include "tests/platforms/gpu/rig.h"

#include <stdio.h>

/* Lane t reads the word at start + t * stride, and writes it back with t added. */
static void add_lane_numbers(rig *r, hd_address start, uint64_t stride)
{
    char body[300];
    snprintf(body, sizeof body,
             "mad.wide.u32 %%d0, %%t, %u, %%p; ld.global.u32 %%r0, [%%d0];"
             "add.u32 %%r0, %%r0, %%t; st.global.u32 [%%d0], %%r0;",
             (unsigned)stride);
    for (uint32_t t = 0; t < HD_LANES; t++)
        assert_ok(hd_memory_write(r->gpu, start + t * stride, &(uint32_t){100 * t}, 4, &r->error),
                  r->error);
    rig_launch(r, 0, rig_kernel(r, body), 1, HD_LANES, start);
    rig_wait(r);
    for (uint32_t t = 0; t < HD_LANES; t++) {
        uint32_t word = 0;
        assert_ok(hd_memory_read(r->gpu, &word, start + t * stride, 4, &r->error), r->error);
        assert_int_equal(word, 101 * t);
    }
}

static void lanes_may_be_anywhere_in_an_allocation(void **state)
{
    (void)state;
    const unsigned modes[] = {0, HD_GPU_FUNCTIONAL};
    for (size_t i = 0; i < HD_COUNT(modes); i++) {
        rig *r = rig_new("v100", "gpu.clusters=1", modes[i]);
        const hd_address start = rig_allocate(r, 20 * HD_CHUNK_BYTES);
        add_lane_numbers(r, hd_round_up(start + 256, HD_CHUNK_BYTES) - 20, 4);
        add_lane_numbers(r, start, HD_CHUNK_BYTES / 16);    /* over two chunks */
        add_lane_numbers(r, start, HD_CHUNK_BYTES / 8 * 5); /* and more than 32 bits apart */
        assert_int_equal(r->warnings, 0);
        rig_free(r);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(lanes_may_be_anywhere_in_an_allocation)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
