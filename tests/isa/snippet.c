#include "tests/isa/snippet.h"

#include <stdio.h>
#include <stdlib.h>

enum { UNTIMED = 1000 }; /* in place of a delay */

static void run_once(const char *text, snippet s, hd_level level, unsigned load_delay,
                     snippet_result *result)
{
    machine *m = machine_new(level, text);
    m->is_untimed = load_delay == UNTIMED;
    m->load_delay = m->is_untimed ? 0 : load_delay;
    m->dynamic_shared_bytes = s.dynamic_shared_bytes;
    m->bounds.load_slack = m->bounds.store_slack = s.slack;
    m->max_steps = 2000000;
    uint64_t buffer = machine_buffer(m, NULL, sizeof result->words);
    machine_run(m, "k", (hd_dim){1, 1, 1}, (hd_dim){s.threads ? s.threads : HD_LANES, 1, 1},
                &buffer);
    *result = (snippet_result){
        {0},       m->error, m->warning, m->steps, m->warp_instructions, m->thread_instructions,
        m->events, m->work};
    memcpy(result->words, machine_at(m, buffer), sizeof result->words);
    machine_free(m);
}

static void assert_agrees(const char *text, snippet s, hd_level level, unsigned load_delay,
                          const snippet_result *first)
{
    static snippet_result other;
    run_once(text, s, level, load_delay, &other);
    assert_string_equal(other.error.message, first->error.message);
    if (!first->error.status)
        assert_memory_equal(other.words, first->words, sizeof other.words);
}

const snippet_result *try_snippet(snippet s)
{
    static snippet_result first;
    char *text = NULL;
    assert_true(
        asprintf(
            &text,
            ".version 8.0 .target sm_80 .address_size 64 %s\n"
            ".entry k(.param .u64 out) { .reg .b32 %%r<40>; .reg .b64 %%rd<20>; .reg .b16 %%rs<8>; "
            ".reg .f32 %%f<8>; .reg .f64 %%fd<4>; .reg .pred %%p<10>; mov.u32 %%r0, %%tid.x; "
            "ld.param.u64 %%rd0, [out]; mul.wide.u32 %%rd19, %%r0, 4; add.u64 %%rd1, %%rd0, "
            "%%rd19;\n"
            "%s\ndone: st.global.u32 [%%rd1], %%r1; end: ret; }\n",
            s.declarations ? s.declarations : "", s.body) > 0);
    run_once(text, s, HD_PORTABLE, 0, &first);
    hd_level best = HD_PORTABLE;
    for (hd_level level = HD_PORTABLE; level < HD_LEVELS; level++)
        if (hd_level_available(level))
            assert_agrees(text, s, best = level, 7 + level, &first);
    assert_agrees(text, s, best, UNTIMED, &first);
    free(text);
    return &first;
}

const snippet_result *run_snippet(snippet s)
{
    const snippet_result *result = try_snippet(s);
    assert_ok(!result->error.status, result->error);
    return result;
}
