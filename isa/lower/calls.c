/* The calling convention. Arguments and results cross in fixed slots, a word at a time. A function
 * with a frame takes it from the stack as alloca would, and gives it back when it returns. */
#include "isa/lower/select.h"

enum { LEAST_FRAME_BYTES = 8 }; /* a return address, so that endless recursion overflows */

typedef enum { SEND, RECEIVE } direction;

static void move_word(hd_lowering *l, direction way, hd_value word, uint32_t *slot)
{
    hd_value transfer = hd_fixed(l, (*slot)++);
    hd_add_copy(l, way == SEND ? transfer : word, way == SEND ? word : transfer, HD_B32);
}

static void move_variable(hd_lowering *l, direction way, const hd_symbol *variable, uint32_t *slot)
{
    for (uint64_t offset = 0; offset < variable->size; offset += 4) {
        if (variable->space == HD_LOCAL)
            hd_add_frame_access(l, way == SEND ? HD_LOAD : HD_STORE, variable->offset + offset,
                                hd_fixed(l, (*slot)++));
        else
            move_word(l, way, hd_virtual(HD_ROWS32, variable->index + offset / 4), slot);
    }
}

static void move_value(hd_lowering *l, direction way, hd_value value, uint32_t *slot)
{
    if (value.file == HD_ROWS32) {
        move_word(l, way, value, slot);
        return;
    }
    hd_value low = hd_fixed(l, (*slot)++), zero = hd_constant(HD_ROWS32, 0);
    hd_value high = value.file == HD_ROWS64 ? hd_fixed(l, (*slot)++) : zero;
    if (value.file == HD_PREDICATES && way == SEND)
        hd_add(l, "selp.b32", 1, low, hd_constant(HD_ROWS32, 1), zero, value);
    else if (value.file == HD_PREDICATES)
        hd_add(l, "setp.ne.b32", 2, value, hd_temporary(l, HD_PREDICATES), low, zero);
    else if (way == SEND)
        hd_add(l, "<unpack>.b64.b32", 2, low, high, value);
    else
        hd_add(l, "<pack>.b64.b32", 1, value, low, high);
}

/* The callee's side. */
static void move_formals(hd_lowering *l, direction way, hd_symbols formals)
{
    uint32_t slot = HD_FIRST_TRANSFER_SLOT;
    for (size_t i = 0; i < formals.count; i++) {
        const hd_symbol *formal = formals.items[i];
        if (formal->space != HD_REG)
            move_variable(l, way, formal, &slot);
        for (uint32_t k = 0; formal->space == HD_REG && k < formal->vector; k++)
            move_value(l, way, hd_virtual(hd_file_of(formal->type), formal->index + k), &slot);
    }
}

static void move_actual(hd_lowering *l, direction way, const hd_term *term, const hd_symbol *formal,
                        uint32_t *slot)
{
    const hd_symbol *variable = term->kind == HD_TERM_SYMBOL ? term->symbol : NULL;
    if (variable && variable->space == HD_PARAM && !variable->is_kernel_parameter &&
        hd_div_ceil(variable->size, 4) == hd_div_ceil(formal->size, 4)) {
        move_variable(l, way, variable, slot);
    } else if (formal->is_array || (variable && variable->space == HD_PARAM)) {
        hd_lower_fail(l, HD_ERROR_INPUT, term->place,
                      "the call needs a .param variable of its own here, of %u bytes",
                      (unsigned)formal->size);
    } else {
        const hd_term *elements = hd_elements(l, term, formal->vector);
        for (uint32_t k = 0; elements && k < formal->vector; k++)
            move_value(l, way,
                       (way == SEND ? hd_source_value : hd_result_value)(l, &elements[k],
                                                                         formal->type, HD_EXACT),
                       slot);
    }
}

/* The caller's side. */
static void move_actuals(hd_lowering *l, direction way, const hd_term *list, hd_symbols formals)
{
    uint32_t slot = HD_FIRST_TRANSFER_SLOT;
    if (list->count != formals.count)
        hd_lower_fail(l, HD_ERROR_INPUT, l->statement->place,
                      "the call has %u %s, but the function has %zu", list->count,
                      way == SEND ? "arguments" : "results", formals.count);
    for (uint32_t i = 0; i < list->count && !l->failed; i++)
        move_actual(l, way, &list->items[i], formals.items[i], &slot);
}

void hd_select_call(hd_lowering *l, const hd_match *match)
{
    hd_call call;
    if (!hd_read_call(l, &call))
        return;
    if (hd_is_service(&call)) {
        move_actuals(l, SEND, &call.arguments, call.prototype->parameters);
        hd_add_request(l, call.prototype, HD_FIRST_TRANSFER_SLOT);
        move_actuals(l, RECEIVE, &call.results, call.prototype->results);
        return;
    }
    uint32_t count = 0;
    for (size_t next = 0; hd_next_callee(l, &call, &next);)
        count++;
    uint32_t *targets = hd_scratch(l, count, sizeof *targets);
    bool polls = false;
    for (size_t i = 0, next = 0; targets && i < count; i++) {
        targets[i] = hd_next_callee(l, &call, &next)->index;
        const hd_routine *callee = l->routines.items[l->routine_numbers[targets[i]] - 1];
        polls |= callee->polls || callee->cycle == l->routine->cycle;
    }

    hd_value callee = hd_source_value(l, call.callee, HD_U64, HD_EXACT);
    move_actuals(l, SEND, &call.arguments, call.prototype->parameters);
    hd_node *node = hd_add_match(l, match, 0, &callee, 1);
    node->flow = HD_CALLS;
    node->polls = polls;
    node->targets = targets;
    node->target_count = count;
    move_actuals(l, RECEIVE, &call.results, call.prototype->results);
}

void hd_add_prologue(hd_lowering *l)
{
    hd_routine *routine = l->routine;
    const hd_function *function = routine->function;
    routine->frame = hd_constant(HD_ROWS64, 0);
    if (routine->uses_stack) {
        hd_value top = hd_fixed(l, HD_STACK_SLOT);
        if (function->is_kernel) {
            hd_add_copy(l, top, hd_constant(HD_ROWS32, function->frame_bytes), HD_B32);
        } else {
            uint64_t bytes = function->frame_bytes ? function->frame_bytes : LEAST_FRAME_BYTES;
            routine->caller_stack = hd_temporary(l, HD_ROWS32);
            routine->frame = hd_temporary(l, HD_ROWS64);
            hd_add_copy(l, routine->caller_stack, top, HD_B32);
            hd_add(l, "alloca.u64", 0, top, top, routine->frame, hd_constant(HD_ROWS64, bytes),
                   hd_constant(HD_ROWS32, function->frame_alignment))
                ->results = 1 << 0 | 1 << 2;
        }
    }
    if (!function->is_kernel)
        move_formals(l, RECEIVE, function->parameters);
}

void hd_select_return(hd_lowering *l, const hd_match *match)
{
    const hd_routine *routine = l->routine;
    if (!hd_takes(l, 0, 0))
        return;
    move_formals(l, SEND, routine->function->results);
    if (routine->caller_stack.kind)
        hd_add_copy(l, hd_fixed(l, HD_STACK_SLOT), routine->caller_stack, HD_B32);
    hd_node *node = routine->function->is_kernel ? hd_add_values(l, "exit", 0, NULL, 0)
                                                 : hd_add_match(l, match, 0, NULL, 0);
    node->flow = HD_LEAVES;
    /* No load may land in registers that the next block, or a restored caller, has taken. */
    node->op.base.drains = routine->function->is_kernel || routine->is_recursive;
}
