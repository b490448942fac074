/* Runs a few lines of PTX as the body of a kernel, at every vector level, with prompt and late
 * loads and untimed, and checks that all these runs agree. The body starts with
 *
 *     %r0 = %tid.x     %rd0 = a buffer of SNIPPET_WORDS zeros     %rd1 = &buffer[%r0]
 *
 * and has %r<40>, %rd<20>, %rs<8>, %f<8>, %fd<4> and %p<10>. At its end, or at the label `done`,
 * %r1 is stored in buffer[%r0]. Its first line is line SNIPPET_LINE if there are no declarations.
 */
#pragma once

#include "tests/isa/harness.h"
#include "tests/testing.h"

enum { SNIPPET_WORDS = 1024, SNIPPET_LINE = 3, SNIPPET_INSTRUCTIONS = 6 };

typedef struct {
    const char *declarations, *body;
    uint32_t threads; /* 32 if not given */
    uint32_t dynamic_shared_bytes;
    uint64_t slack;
} snippet;

typedef struct {
    uint32_t words[SNIPPET_WORDS];
    hd_error error, warning;
    uint64_t steps, warp_instructions, thread_instructions;
    uint32_t events;
    machine_work work;
} snippet_result;

/* The result lasts until the next call. */
const snippet_result *try_snippet(snippet s);
/* Also requires that the kernel ends. */
const snippet_result *run_snippet(snippet s);

#define TRY(...) try_snippet((snippet){__VA_ARGS__})
#define RUN(...) run_snippet((snippet){__VA_ARGS__})

/* `expected` is an expression of the thread's number, `t`. */
#define assert_threads(result, threads, expected)                               \
    do {                                                                        \
        const snippet_result *checked = (result);                               \
        for (uint32_t t = 0; t < (threads); t++)                                \
            if (checked->words[t] != (uint32_t)(expected))                      \
                fail_msg("thread %u gave 0x%x, not 0x%x", t, checked->words[t], \
                         (uint32_t)(expected));                                 \
    } while (0)

#define assert_fails(result, expected_status, text)               \
    do {                                                          \
        const snippet_result *checked = (result);                 \
        assert_contains(checked->error.message, text);            \
        assert_int_equal(checked->error.status, expected_status); \
    } while (0)
