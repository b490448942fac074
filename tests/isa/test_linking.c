/* PTX files in a row are linked as nvlink links their objects. The snippet's kernel is in the last.
 */
#include "tests/isa/snippet.h"

#define NEXT_FILE "\n.version 8.0 .target sm_80 .address_size 64\n"
#define GIVES(linkage, name, value) \
    linkage " .func (.reg .b32 r) " name "() { mov.b32 r, " value "; } "
#define USES_F ".extern .func (.reg .b32 r) f(); "
#define CALL_F "call (%r1), f, ();"
#define LOAD_V "ld.global.u32 %r1, [v];"

static void assert_gives(const char *declarations, const char *body, uint32_t value)
{
    assert_threads(RUN(.declarations = declarations, .body = body), 32, value);
}

static void a_definition_may_come_before_or_after_its_use(void **state)
{
    (void)state;
    assert_gives(GIVES(".visible", "f", "7") NEXT_FILE USES_F, CALL_F, 7);
    assert_gives(".extern .global .u32 v[]; .visible .func (.reg .b32 r) f() "
                 "{ ld.global.u32 r, [v+4]; }" NEXT_FILE
                 ".visible .global .u32 v[2] = {8, 9};" USES_F,
                 CALL_F, 9);
}

static void internal_names_stay_in_their_file(void **state)
{
    (void)state;
    assert_gives(
        GIVES("", "own", "1") ".visible .func (.reg .b32 r) f() { call (r), own, (); }" NEXT_FILE
            GIVES("", "own", "20") USES_F,
        CALL_F "call (%r2), own, (); add.u32 %r1, %r1, %r2;", 21);
    assert_gives(".visible .global .u32 v = 1;" NEXT_FILE ".global .u32 v = 2;" NEXT_FILE
                 ".extern .global .u32 v;",
                 LOAD_V, 1);
    assert_fails(TRY(.declarations = GIVES("", "f", "1") NEXT_FILE USES_F, .body = CALL_F),
                 HD_ERROR_UNSUPPORTED, "the function 'f' is neither defined");
    assert_fails(
        TRY(.declarations = ".global .u32 v;" NEXT_FILE ".extern .global .u32 v;", .body = LOAD_V),
        HD_ERROR_UNSUPPORTED, "the variable 'v' is not defined");
}

static void a_strong_definition_beats_weak_ones_and_else_the_first_wins(void **state)
{
    (void)state;
    assert_gives(GIVES(".weak", "f", "1") NEXT_FILE GIVES(".weak", "f", "2"), CALL_F, 1);
    assert_gives(GIVES(".weak", "f", "1") NEXT_FILE GIVES(".visible", "f", "2")
                     NEXT_FILE GIVES(".weak", "f", "3"),
                 CALL_F, 2);
    assert_gives(".weak .global .u32 v = 1;" NEXT_FILE ".weak .global .u32 v = 2;", LOAD_V, 1);
    assert_gives(".weak .global .u32 v = 1;" NEXT_FILE ".visible .global .u32 v;", LOAD_V, 0);
    assert_gives(".common .global .u32 v[1];" NEXT_FILE ".common .global .u32 v[2];"
                 ".global .u32 after = 5;",
                 "ld.global.u32 %r1, [v+4];", 0);
}

static void two_strong_definitions_are_an_error(void **state)
{
    (void)state;
    assert_fails(
        TRY(.declarations = GIVES(".visible", "f", "1") NEXT_FILE GIVES(".visible", "f", "2"),
            .body = ""),
        HD_ERROR_INPUT, "'f' was already defined on line");
    assert_fails(
        TRY(.declarations = ".visible .global .u32 v;" NEXT_FILE ".visible .global .u32 v;",
            .body = ""),
        HD_ERROR_INPUT, "'v' was already defined on line");
}

static void each_file_numbers_its_own_sources(void **state)
{
    (void)state;
    const char *files = ".visible .func f() { .loc 1 5 0\ntrap; } .file 1 \"first.cu\"" NEXT_FILE
                        ".extern .func f(); .file 1 \"second.cu\"";
    assert_fails(TRY(.declarations = files, .body = "call f, ();"), HD_ERROR_TRAP, "first.cu:5");
    assert_fails(TRY(.declarations = files, .body = ".loc 1 6 0\ntrap;"), HD_ERROR_TRAP,
                 "second.cu:6");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_definition_may_come_before_or_after_its_use),
        cmocka_unit_test(internal_names_stay_in_their_file),
        cmocka_unit_test(a_strong_definition_beats_weak_ones_and_else_the_first_wins),
        cmocka_unit_test(two_strong_definitions_are_an_error),
        cmocka_unit_test(each_file_numbers_its_own_sources),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
