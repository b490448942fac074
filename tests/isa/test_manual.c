/* Makes docs/instructions.md from the instruction tables, and checks that it is current.
 * `test_isa_manual --print` gives the page. */
#include "isa/levels.h"
#include "tests/testing.h"

#include <stdio.h>
#include <stdlib.h>

/* Every instruction of PTX ISA 9.1, by the sections of its chapter 9.7. */
static const struct {
    const char *title, *names;
    const char *remark; /* on forms that are missing, or that do less than on hardware */
} sections[] = {
    {"Integer arithmetic",
     "add sub mul mad mul24 mad24 sad div rem abs neg min max popc clz bfind fns brev bfe bfi "
     "szext bmsk dp4a dp2a",
     NULL},
    {"Extended precision", "add.cc addc sub.cc subc mad.cc madc", NULL},
    {"Floating point",
     "testp copysign add.f32 sub.f32 mul.f32 fma.f32 mad.f32 div.f32 abs.f32 neg.f32 min.f32 "
     "max.f32 rcp rcp.approx.ftz.f64 sqrt rsqrt rsqrt.approx.ftz.f64 sin cos lg2 ex2.f32 tanh.f32",
     "With `.f64` where the manual has it. See [arithmetic.md](arithmetic.md)."},
    {"Half precision",
     "add.f16 sub.f16 mul.f16 fma.f16 neg.f16 abs.f16 min.f16 max.f16 tanh.f16 ex2.f16",
     "Also with `.bf16`, and in pairs. `fma.oob` belongs to the TMA, and is missing."},
    {"Mixed precision", "add.f32.f16 sub.f32.f16 fma.f32.f16", "These need `sm_100`."},
    {"Comparison and selection", "set setp selp slct set.f16 setp.f16", NULL},
    {"Logic and shifts", "and or xor not cnot lop3 shf shl shr", NULL},
    {"Data movement and conversion",
     "mov shfl shfl.sync prmt ld ld.global.nc ldu st st.async st.bulk multimem.ld_reduce "
     "multimem.st multimem.red prefetch prefetchu applypriority discard createpolicy isspacep cvta "
     "cvt cvt.pack mapa getctarank",
     "`mapa` and `getctarank` know only clusters of one block. [Cache hints](ptx.md#cache-hints) "
     "says which have an effect."},
    {"Asynchronous copies",
     "cp.async cp.async.commit_group cp.async.wait_group cp.async.wait_all cp.async.bulk "
     "cp.reduce.async.bulk cp.async.bulk.prefetch cp.async.bulk.tensor cp.reduce.async.bulk.tensor "
     "cp.async.bulk.prefetch.tensor cp.async.bulk.commit_group cp.async.bulk.wait_group "
     "multimem.cp.async.bulk multimem.cp.reduce.async.bulk tensormap.replace",
     "The bulk forms are Hopper's tensor memory accelerator (TMA). See "
     "[asynchronous.md](asynchronous.md)."},
    {"Textures and surfaces", "tex tld4 txq istypep suld sust sured suq",
     "See [textures.md](textures.md)."},
    {"Control flow", "bra brx.idx call ret exit", NULL},
    {"Synchronisation and communication",
     "bar barrier bar.warp.sync barrier.cluster membar fence atom red red.async vote vote.sync "
     "match.sync activemask redux.sync griddepcontrol elect.sync "
     "mbarrier.init mbarrier.inval mbarrier.expect_tx mbarrier.complete_tx mbarrier.arrive "
     "mbarrier.arrive_drop cp.async.mbarrier.arrive mbarrier.test_wait mbarrier.try_wait "
     "mbarrier.pending_count "
     "tensormap.cp_fenceproxy clusterlaunchcontrol.try_cancel clusterlaunchcontrol.query_cancel",
     "`barrier.cluster` knows only clusters of one block, and `fence` has no form for tensor "
     "maps."},
    {"A warp's matrices",
     "wmma.load wmma.store wmma.mma mma mma.sp mma.sp::ordered_metadata ldmatrix stmatrix "
     "movmatrix",
     "See [matrices.md](matrices.md)."},
    {"A warpgroup's matrices",
     "wgmma.mma_async wgmma.mma_async.sp wgmma.fence wgmma.commit_group wgmma.wait_group", NULL},
    {"Fifth-generation tensor cores",
     "tcgen05.alloc tcgen05.dealloc tcgen05.relinquish_alloc_permit tcgen05.ld tcgen05.st "
     "tcgen05.wait tcgen05.cp tcgen05.shift tcgen05.mma tcgen05.mma.sp tcgen05.mma.ws "
     "tcgen05.mma.ws.sp tcgen05.fence tcgen05.commit",
     NULL},
    {"Stack", "stacksave stackrestore alloca", NULL},
    {"Video",
     "vadd vsub vabsdiff vmin vmax vshl vshr vmad vset vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 "
     "vset2 vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4",
     NULL},
    {"Miscellaneous", "brkpt nanosleep pmevent trap setmaxnreg",
     "`setmaxnreg` belongs to warpgroups."},
};

/* Takes the text up to the next separator, and gives its length: 0 at the end. */
static size_t next_word(const char **text, const char **word, const char *separators)
{
    *word = *text + strspn(*text, separators);
    const size_t length = strcspn(*word, separators);
    *text = *word + length;
    return length;
}

/* Whether one of the pattern's elements that is not `used` yet offers the word. */
static bool take_element(const char *pattern, const char *word, size_t length, uint32_t allowed,
                         uint32_t *used)
{
    uint32_t element = 1;
    for (const char *offer = NULL; next_word(&pattern, &offer, ".|?");) {
        if (element & allowed & ~*used && (size_t)(pattern - offer) == length &&
            !memcmp(offer, word, length)) {
            *used |= element;
            return true;
        }
        element <<= *pattern != '|';
    }
    return false;
}

static bool can_spell(const char *pattern, const char *name)
{
    uint32_t used = 0;
    for (const char *word = NULL; next_word(&name, &word, ".");)
        if (!take_element(pattern, word, (size_t)(name - word), used ? UINT32_MAX : 1, &used))
            return false;
    return true;
}

static bool is_supported(const char *name)
{
    for (const hd_family *const *family = hd_level_families(HD_PORTABLE); *family; family++)
        for (size_t i = 0; i < (*family)->count; i++)
            if (can_spell((*family)->forms[i].pattern, name))
                return true;
    return false;
}

static void print_names(FILE *page, const char *names, bool supported)
{
    const char *separator = "";
    for (const char *word = NULL; next_word(&names, &word, " ");) {
        char name[64];
        snprintf(name, sizeof name, "%.*s", (int)(names - word), word);
        if (is_supported(name) == supported) {
            fprintf(page, "%s`%s`", separator, name);
            separator = ", ";
        }
    }
    fputs(" | ", page);
}

static void print_page(FILE *page)
{
    fputs("# Instructions\n\n"
          "Every instruction of PTX ISA 9.1, by the manual's sections. A supported instruction has "
          "the forms of\n"
          "targets up to `sm_90`; those that came later, such as 4-bit floats and 32-byte loads, "
          "are not implemented.\n"
          "A kernel that can reach anything else is [refused by name](ptx.md) when it is "
          "launched.\n\n"
          "This page is made from the instruction tables, by\n"
          "`build/tests/isa/test_isa_manual --print > docs/instructions.md`.\n\n"
          "| Section | Supported | Not supported | Remarks |\n|---|---|---|---|\n",
          page);
    for (size_t i = 0; i < HD_COUNT(sections); i++) {
        fprintf(page, "| %s | ", sections[i].title);
        print_names(page, sections[i].names, true);
        print_names(page, sections[i].names, false);
        fprintf(page, "%s |\n", sections[i].remark ? sections[i].remark : "");
    }
}

static void the_page_is_current(void **state)
{
    (void)state;
    char *made = NULL, kept[1 << 14] = "";
    size_t size = 0;
    FILE *page = open_memstream(&made, &size),
         *file = fopen(HD_SOURCE_DIR "/docs/instructions.md", "r");
    assert_true(page && file);
    print_page(page);
    fclose(page);
    const bool is_current = fread(kept, 1, sizeof kept, file) == size && !memcmp(kept, made, size);
    fclose(file);
    free(made);
    if (!is_current)
        fail_msg("run: test_isa_manual --print > docs/instructions.md");
}

static bool is_listed(const char *opcode, size_t length)
{
    for (size_t i = 0; i < HD_COUNT(sections); i++)
        for (const char *names = sections[i].names, *name = NULL; next_word(&names, &name, " ");)
            if (strcspn(name, ". ") == length && !memcmp(name, opcode, length))
                return true;
    return false;
}

static void every_opcode_but_gpgpu_sims_is_on_the_page(void **state)
{
    (void)state;
    for (const hd_family *const *family = hd_level_families(HD_PORTABLE); *family; family++)
        for (size_t i = 0; i < (*family)->count; i++) {
            const char *pattern = (*family)->forms[i].pattern;
            if (*pattern != '<' && !can_spell(pattern, "sst") &&
                !is_listed(pattern, strcspn(pattern, ".|")))
                fail_msg("%s is in no section", pattern);
        }
}

static void a_name_needs_its_opcode_first_and_an_element_for_each_word(void **state)
{
    (void)state;
    assert_true(can_spell("add|sub.sat?.f16|f32", "sub.f32.sat"));
    assert_false(can_spell("add|sub.sat?.f16|f32", "add.f32.f16"));
    assert_false(can_spell("atom.add", "add"));
    assert_false(can_spell("cp.async.commit_group", "cp.async.bulk.commit_group"));
}

int main(int argc, char **argv)
{
    if (argc == 2 && !strcmp(argv[1], "--print")) {
        print_page(stdout);
        return 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_page_is_current),
        cmocka_unit_test(every_opcode_but_gpgpu_sims_is_on_the_page),
        cmocka_unit_test(a_name_needs_its_opcode_first_and_an_element_for_each_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
