/* Finds the functions that a kernel can reach and the recursion among them, and lays out its shared
 * memory and stack. */
#include "isa/lower/select.h"

enum { MAX_ROUTINES = 4096, MAX_SHARED_BYTES = 1 << 24, RETURN_ADDRESS_BYTES = 8 };

static const hd_function *definition_of(const hd_function *function)
{
    return function->alias_of ? function->alias_of : function;
}

static bool is_function(const hd_term *term)
{
    return term->kind == HD_TERM_SYMBOL && term->symbol->kind == HD_SYMBOL_FUNCTION;
}

/* The last operand of an indirect call: a prototype, a list of functions, or a table of them. */
static void read_candidates(const hd_lowering *l, const hd_term *term, hd_call *call)
{
    const hd_symbol *symbol = term->kind == HD_TERM_SYMBOL ? term->symbol : NULL;
    if (symbol && symbol->kind == HD_SYMBOL_PROTOTYPE) {
        call->prototype = symbol->function;
    } else if (symbol && symbol->kind == HD_SYMBOL_TARGETS) {
        call->listed = symbol->targets;
        if (call->listed->count && is_function(call->listed->items))
            call->prototype = call->listed->items->symbol->function;
    }
    for (size_t i = 0; symbol && !call->prototype && i < l->ptx->initials.count; i++) {
        const hd_initial *initial = &l->ptx->initials.items[i];
        if (initial->variable == symbol && initial->target)
            call->prototype = initial->target->function;
    }
}

bool hd_read_call(hd_lowering *l, hd_call *call)
{
    const hd_term *terms = l->statement->operands;
    uint32_t at = 0, count = l->statement->operand_count;
    *call = (hd_call){0};
    if (at < count && terms[at].kind == HD_TERM_LIST)
        call->results = terms[at++];
    if (at < count)
        call->callee = &terms[at++];
    if (at < count && terms[at].kind == HD_TERM_LIST)
        call->arguments = terms[at++];
    if (call->callee && is_function(call->callee))
        call->prototype = call->callee->symbol->function;
    else if (at < count)
        read_candidates(l, &terms[at++], call);
    if (call->prototype && at == count)
        return true;
    hd_lower_fail(l, HD_ERROR_INPUT, l->statement->place,
                  "expected 'call (results), function, (arguments)', or a register in place of the "
                  "function and a prototype at the end");
    return false;
}

static bool have_same_sizes(hd_symbols a, hd_symbols b)
{
    for (size_t i = 0; a.count == b.count && i < a.count; i++)
        if (hd_div_ceil(a.items[i]->size, 4) != hd_div_ceil(b.items[i]->size, 4))
            return false;
    return a.count == b.count;
}

static bool may_reach(const hd_call *call, const hd_function *function)
{
    const hd_function *body = definition_of(function);
    bool is_candidate = !call->listed && function->address_taken;
    for (uint32_t i = 0; call->listed && i < call->listed->count; i++)
        is_candidate |= is_function(&call->listed->items[i]) &&
                        call->listed->items[i].symbol->function == function;
    return is_candidate && body->is_defined && !body->is_kernel &&
           have_same_sizes(body->parameters, call->prototype->parameters) &&
           have_same_sizes(body->results, call->prototype->results);
}

const hd_function *hd_next_callee(const hd_lowering *l, const hd_call *call, size_t *next)
{
    if (is_function(call->callee))
        return (*next)++ ? NULL : call->prototype;
    while (*next < l->ptx->functions.count)
        if (may_reach(call, l->ptx->functions.items[(*next)++]))
            return l->ptx->functions.items[*next - 1];
    return NULL;
}

static uint32_t routine_of(hd_lowering *l, const hd_function *function)
{
    uint32_t *number = &l->routine_numbers[function->index];
    if (*number)
        return *number - 1;
    if (l->routines.count == MAX_ROUTINES)
        hd_lower_fail(l, HD_ERROR_INPUT, function->place, "a kernel may reach at most %d functions",
                      MAX_ROUTINES);
    if (!l->failed && (l->register_count += function->register_count) > HD_MAX_REGISTERS)
        hd_lower_fail(l, HD_ERROR_INPUT, function->place,
                      "a kernel and the functions that it reaches may declare at most %d registers",
                      HD_MAX_REGISTERS);
    hd_routine *routine = hd_scratch(l, 1, sizeof *routine);
    if (!routine || !hd_lower_allocated(l, hd_list_push(&l->routines, routine)))
        return 0;
    routine->function = function;
    *number = (uint32_t)l->routines.count;
    return *number - 1;
}

static void survey_call(hd_lowering *l, hd_routine *caller)
{
    hd_call call;
    if (!hd_read_call(l, &call) || hd_is_service(&call))
        return;
    if (!is_function(call.callee))
        hd_spend(l, l->ptx->initials.count +
                        l->ptx->functions.count *
                            (sizeof(hd_target) + (call.listed ? call.listed->count : 0)));
    size_t next = 0;
    for (const hd_function *named; !l->failed && (named = hd_next_callee(l, &call, &next));) {
        const hd_function *callee = definition_of(named);
        if (callee->is_kernel)
            hd_lower_fail(l, HD_ERROR_INPUT, call.callee->place,
                          "'%.200s' is a kernel; only a .func can be called", callee->name);
        else if (!callee->is_defined)
            hd_lower_fail(l, HD_ERROR_UNSUPPORTED, call.callee->place,
                          "the function '%.200s' is neither defined nor implemented by Heddle, so "
                          "kernel %s cannot run; link the module that defines it",
                          callee->name, l->program->base.name);
        uint32_t routine = routine_of(l, callee);
        l->routine_numbers[named->index] = routine + 1;
        hd_lower_allocated(l, hd_list_push(&caller->callees, routine));
    }
}

/* Dynamic shared memory follows the rest, so only its alignment is noted. */
static void survey_term(hd_lowering *l, const hd_term *term, uint32_t *dynamic_alignment)
{
    for (uint32_t i = 0;
         (term->kind == HD_TERM_ADDRESS || term->kind == HD_TERM_VECTOR) && i < term->count; i++)
        survey_term(l, &term->items[i], dynamic_alignment);
    if (term->kind != HD_TERM_SYMBOL || term->symbol->space != HD_SHARED)
        return;
    const hd_symbol *variable = term->symbol;
    l->shared_alignments |= variable->alignment;
    if (!variable->size) {
        *dynamic_alignment = (uint32_t)hd_max(*dynamic_alignment, variable->alignment);
    } else if (!l->shared_offsets[variable->index]) {
        uint64_t offset = hd_round_up(l->program->base.shared_bytes, variable->alignment);
        if (offset + variable->size > MAX_SHARED_BYTES)
            hd_lower_fail(l, HD_ERROR_LAUNCH_SHARED, variable->place,
                          "the shared variables take more than 16 MiB, which no GPU has");
        l->shared_offsets[variable->index] = (uint32_t)offset + 1;
        l->program->base.shared_bytes = (uint32_t)(offset + variable->size);
    }
}

static void survey_routine(hd_lowering *l, hd_routine *routine, uint32_t *dynamic_alignment)
{
    const hd_function *function = routine->function;
    for (uint32_t i = 0; i < function->statement_count && !l->failed; i++) {
        const hd_statement *statement = l->statement = &function->statements[i];
        for (uint32_t k = 0; k < statement->operand_count; k++)
            survey_term(l, &statement->operands[k], dynamic_alignment);
        if (hd_is(statement, "sst")) {
            const hd_term array = hd_sparse_array(l, function);
            survey_term(l, &array, dynamic_alignment);
        }
        if (hd_is(statement, "call"))
            survey_call(l, routine);
        routine->uses_stack |= hd_is(statement, "alloca") || hd_is(statement, "stacksave");
    }
}

/* Tarjan's search for strongly connected components. They come out callees first. */
typedef struct {
    uint32_t *visits, *stack;
    uint32_t visit_count, depth, cycles, unordered;
} search;

static uint32_t find_cycles(hd_lowering *l, search *s, uint32_t index)
{
    hd_routine *routine = l->routines.items[index];
    uint32_t lowest = s->visits[index] = ++s->visit_count, base = s->depth;
    s->stack[s->depth++] = index;
    for (size_t i = 0; i < routine->callees.count; i++) {
        uint32_t callee = routine->callees.items[i];
        routine->is_recursive |= callee == index;
        if (!s->visits[callee])
            lowest = (uint32_t)hd_min(lowest, find_cycles(l, s, callee));
        else if (!l->routines.items[callee]->cycle)
            lowest = (uint32_t)hd_min(lowest, s->visits[callee]);
    }
    if (lowest != s->visits[index])
        return lowest;
    s->cycles++;
    for (bool is_mutual = s->depth - base > 1; s->depth > base;) {
        uint32_t member = s->stack[--s->depth];
        l->routines.items[member]->cycle = s->cycles;
        l->routines.items[member]->is_recursive |= is_mutual;
        l->callers_first[--s->unordered] = member;
    }
    return lowest;
}

static void measure_stack(hd_lowering *l)
{
    hd_kernel *kernel = &l->program->base;
    for (size_t i = 0; i < l->routines.count; i++) {
        hd_routine *routine = l->routines.items[l->callers_first[i]];
        const hd_function *function = routine->function;
        kernel->needs_stack |= routine->uses_stack || routine->is_recursive;
        routine->uses_stack |= routine->is_recursive || (i && function->frame_bytes);
        l->routines.items[0]->uses_stack |= routine->uses_stack;
        uint64_t alignment = hd_max(function->frame_alignment, RETURN_ADDRESS_BYTES);
        uint64_t top = routine->stack_bytes;
        if (function->frame_bytes)
            top = hd_round_up(top, alignment) + function->frame_bytes;
        kernel->local_bytes = (uint32_t)hd_max(kernel->local_bytes, hd_round_up(top, 4));
        for (size_t k = 0; k < routine->callees.count; k++) {
            hd_routine *callee = l->routines.items[routine->callees.items[k]];
            callee->stack_bytes = (uint32_t)hd_max(callee->stack_bytes, top);
        }
    }
}

void hd_survey(hd_lowering *l, const hd_function *kernel)
{
    l->routine_numbers = hd_scratch(l, l->ptx->functions.count, sizeof(uint32_t));
    l->shared_offsets = hd_scratch(l, l->ptx->shared_variables, sizeof(uint32_t));
    if (l->failed)
        return;
    routine_of(l, kernel);
    uint32_t dynamic_alignment = 0, *shared_bytes = &l->program->base.shared_bytes;
    for (size_t i = 0; i < l->routines.count; i++)
        survey_routine(l, l->routines.items[i], &dynamic_alignment);
    if (dynamic_alignment) /* programs cast it to float4, whatever they declared */
        *shared_bytes = (uint32_t)hd_round_up(*shared_bytes, hd_max(dynamic_alignment, 16));

    size_t count = l->routines.count;
    search s = {.visits = hd_scratch(l, count, sizeof(uint32_t)),
                .stack = hd_scratch(l, count, sizeof(uint32_t)),
                .unordered = (uint32_t)count};
    l->callers_first = hd_scratch(l, count, sizeof(uint32_t));
    if (l->failed)
        return;
    find_cycles(l, &s, 0);
    measure_stack(l);
}
