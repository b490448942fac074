/* Turns statements into nodes. Most need only their table row's signature. */
#include "isa/lower/select.h"
#include "isa/lower/recipes.h"

/* A call or return takes a node for each word that it passes, so a short text may take many. */
enum { MAX_NODES = 1 << 20 };

bool hd_is(const hd_statement *statement, const char *opcode)
{
    const char *spelling = statement->spelling;
    if (spelling[0] != opcode[0])
        return false;
    size_t length = strlen(opcode);
    return !strncmp(spelling, opcode, length) && (!spelling[length] || spelling[length] == '.');
}

bool hd_has(const hd_lowering *l, const char *modifier)
{
    size_t length = strlen(modifier);
    for (const char *dot = l->statement->spelling; (dot = strchr(dot, '.'));)
        if (!strncmp(++dot, modifier, length) && strchr(".:", dot[length]))
            return true;
    return false;
}

bool hd_takes(hd_lowering *l, uint32_t least, uint32_t most)
{
    uint32_t count = l->statement->operand_count, nearest = count < least ? least : most;
    if (count >= least && count <= most)
        return true;
    hd_lower_fail(l, HD_ERROR_INPUT, l->statement->place, "'%.200s' takes %u operand%s, not %u",
                  l->statement->spelling, nearest, nearest == 1 ? "" : "s", count);
    return false;
}

/* hd_find_form, with a memory. NULL after an error. */
static const hd_match *find_match(hd_lowering *l, const char *spelling, uint32_t operand_count)
{
    hd_ptx *ptx = l->ptx;
    hd_name *entry = hd_names_add(&ptx->matches, &ptx->arena, spelling, strlen(spelling));
    if (!hd_lower_allocated(l, entry != NULL))
        return NULL;
    hd_match *match = entry->value;
    if (match && (operand_count == HD_ANY_COUNT || !match->form->signature ||
                  match->written == operand_count))
        return match;
    match = hd_arena_alloc(&ptx->arena, 1, sizeof *match);
    if (!hd_lower_allocated(l, match != NULL))
        return NULL;
    *match = hd_find_form(ptx->level, spelling, operand_count);
    match->role = (uint8_t)hd_role_of(spelling);
    match->recipe = hd_recipe_for(spelling, hd_machine_of(l));
    if (!match->form) {
        hd_unsupported(l);
        return NULL;
    }
    match->written = hd_written_operands(match->form);
    return entry->value = match;
}

static void set_form(hd_node *node, const hd_match *match)
{
    const hd_form *form = node->form = match->form;
    node->role = match->role;
    node->recipe = match->recipe;
    node->op.compute = form->compute;
    node->op.base.step = form->step;
    node->op.base.cost = form->cost;
    node->op.base.count = form->count;
    node->op.base.chain = form->chain;
    memcpy(node->op.types, match->types, sizeof match->types);
    memcpy(node->op.choice, match->choice, sizeof match->choice);
}

void hd_change_form(hd_lowering *l, hd_node *node, const char *spelling)
{
    const hd_match *match = find_match(l, spelling, HD_ANY_COUNT);
    if (match)
        set_form(node, match);
}

hd_node *hd_add_match(hd_lowering *l, const hd_match *match, unsigned results,
                      const hd_value *values, size_t count)
{
    if (++l->node_count > MAX_NODES)
        hd_lower_fail(l, HD_ERROR_INPUT, l->statement->place,
                      "a kernel and the functions that it reaches may take at most %d operations",
                      MAX_NODES);
    if (l->failed)
        return &l->spare;
    hd_routine *r = l->routine;
    if (!hd_lower_allocated(l, hd_list_reserve(&r->nodes.items, &r->nodes.capacity,
                                               r->nodes.count + 1, sizeof(hd_node))))
        return &l->spare;
    hd_node *node = &r->nodes.items[r->nodes.count++];
    *node = (hd_node){
        .op.base.line = l->statement->place.line,
        .statement = l->statement,
        .guard = l->guard,
        .results = (uint32_t)hd_low_bits(results),
        .value_count = (uint8_t)count,
        .rejoin = HD_NOWHERE,
    };
    set_form(node, match);
    for (size_t i = 0; i < count; i++)
        node->values[i] = values[i];
    return node;
}

hd_node *hd_add_values(hd_lowering *l, const char *spelling, unsigned results,
                       const hd_value *values, size_t count)
{
    const hd_match *match = find_match(l, spelling, HD_ANY_COUNT);
    return match ? hd_add_match(l, match, results, values, count) : &l->spare;
}

void hd_add_copy(hd_lowering *l, hd_value to, hd_value from, hd_type type)
{
    static const char *const moves[HD_FILES] = {"mov.pred", "mov.b32", "mov.b64"};
    if (to.file == from.file)
        hd_add(l, moves[to.file], 1, to, from)->is_copy = true;
    else if (to.file == HD_ROWS32)
        hd_add(l, "<narrow>", 1, to, from);
    else
        hd_add(l, hd_types[type].kind == 's' ? "<widen>.s32" : "<widen>.u32", 1, to, from);
}

/* ---- By signature ---- */

typedef struct {
    const hd_match *match;
    hd_value values[HD_MAX_OPERANDS];
    uint32_t count, results;
    /* A result that must be extended into a wider register afterwards. */
    hd_value wide, narrow;
    hd_type narrow_type;
    hd_location where;
} binding;

static hd_type type_of_word(const hd_match *match, const char *name, size_t length)
{
    if (length == 1)
        return (hd_type)match->types[*name == 'U'];
    return hd_type_named(name, length);
}

/* Binds the word of the signature at `word`, and gives what follows it. */
static const char *bind(hd_lowering *l, binding *b, const char *word, const hd_term *term)
{
    bool is_result = *word == '=' || *word == '|';
    const char *name = word + strspn(word, "=|!~");
    size_t length = strcspn(name, " }");
    hd_fit fit = name > word && name[-1] == '~' ? HD_OR_WIDER : HD_EXACT;
    hd_type type = type_of_word(b->match, name, length);
    hd_value value;
    if (!term) {
        value = *name == 'c' ? hd_virtual(HD_PREDICATES, l->routine->carry)
                             : hd_fixed(l, HD_STACK_SLOT);
    } else if (!is_result) {
        value = hd_resized(l, hd_source_value(l, term, type, fit), hd_file_of(type));
    } else if ((value = hd_result_value(l, term, type, fit)).file != hd_file_of(type)) {
        b->wide = value;
        b->narrow = value = hd_temporary(l, hd_file_of(type));
        b->narrow_type = type;
    }
    b->results |= (uint32_t)is_result << b->count;
    b->values[b->count++] = value;
    return name + length + strspn(name + length, " ");
}

static const char *bind_vector(hd_lowering *l, binding *b, const char *word, const hd_term *term)
{
    uint32_t count = 1;
    for (const char *c = word; *c != '}'; c++)
        count += *c == ' ';
    const hd_term *elements = hd_elements(l, term, count);
    if (!elements)
        return "";
    word++;
    for (uint32_t i = 0; i < count; i++)
        word = bind(l, b, word, &elements[i]);
    return word + strspn(word, "} ");
}

static void select_by_signature(hd_lowering *l, const hd_match *match)
{
    static const hd_term sink = {.kind = HD_TERM_SINK};
    if (!hd_takes(l, match->written, match->written))
        return;
    binding b = {.match = match};
    const hd_term *term = l->statement->operands;
    for (const char *word = match->form->signature; *word;) {
        const char *name = word + (*word == '='), *next = word + strcspn(word, " ");
        if (next - name == 5 && (!memcmp(name, "carry", 5) || !memcmp(name, "stack", 5))) {
            word = bind(l, &b, word, NULL);
        } else if (*word == '[') {
            b.where = hd_location_of(l, term++, hd_space_named(l));
            b.values[b.count++] = b.where.base;
            word = next + strspn(next, " ");
        } else if (*word == '{') {
            word = bind_vector(l, &b, word, term++);
        } else if (next[strspn(next, " ")] == '|') {
            bool is_pair = term->kind == HD_TERM_PAIR;
            word = bind(l, &b, word, is_pair ? &term->items[0] : term);
            word = bind(l, &b, word, is_pair ? &term->items[1] : &sink);
            term++;
        } else {
            word = bind(l, &b, word, term++);
        }
    }
    hd_node *node = hd_add_match(l, match, 0, b.values, b.count);
    node->results = b.results;
    node->polls =
        hd_is(l->statement, "nanosleep") || hd_has(l, "test_wait") || hd_has(l, "try_wait");
    if (b.where.base.kind)
        hd_set_location(node, b.where);
    if (b.wide.kind)
        hd_add_copy(l, b.wide, b.narrow, b.narrow_type);
}

/* ---- Statements ---- */

static const struct {
    const char *opcode;
    hd_selector *select;
} selectors[] = {
    {"mov", hd_select_move},
    {"ld", hd_select_access},
    {"st", hd_select_access},
    {"bra", hd_select_branch},
    {"cvta", hd_select_cvta},
    {"bar", hd_select_barrier},
    {"barrier", hd_select_barrier},
    {"call", hd_select_call},
    {"ret", hd_select_return},
    {"atom", hd_select_access},
    {"red", hd_select_access},
    {"ldu", hd_select_access},
    {"brx", hd_select_branch},
    {"exit", hd_select_exit},
    {"trap", hd_select_exit},
    {"brkpt", hd_select_exit},
    {"createpolicy", hd_select_policy},
    {"ldmatrix", hd_select_rows},
    {"stmatrix", hd_select_rows},
    {"sst", hd_select_sparse_store},
    {"tex", hd_select_texture},
    {"tld4", hd_select_texture},
    {"txq", hd_select_texture_query},
    {"suq", hd_select_texture_query},
    {"suld", hd_select_surface},
    {"sust", hd_select_surface},
    {"sured", hd_select_surface},
    {"cp", hd_select_copy},
    {"wmma", hd_select_wmma},
    {"isspacep", hd_select_space_test},
};

static void select_statement(hd_lowering *l, const hd_statement *statement)
{
    l->statement = statement;
    l->guard = (hd_value){0};
    if (statement->guard)
        l->guard = hd_source_value(l, statement->guard, HD_PRED, HD_EXACT);
    if (statement->guard && l->guard.kind != HD_VIRTUAL)
        hd_lower_fail(l, HD_ERROR_INPUT, statement->guard->place, "a guard must be a register");
    const hd_match *match = find_match(l, statement->spelling, statement->operand_count);
    if (!match)
        return;
    hd_selector *select = match->form->signature ? select_by_signature : hd_select_hint;
    for (size_t i = 0; i < HD_COUNT(selectors) && select == hd_select_hint; i++)
        if (hd_is(statement, selectors[i].opcode))
            select = selectors[i].select;
    if (select == hd_select_hint && statement->spelling[0] == 'v')
        select = hd_select_video;
    select(l, match);
}

void hd_select(hd_lowering *l)
{
    hd_routine *routine = l->routine;
    const hd_function *function = routine->function;
    uint32_t count = function->statement_count;
    routine->carry = function->register_count;
    routine->virtual_count = routine->carry + 1;
    routine->first_nodes = hd_scratch(l, count + 1, sizeof(uint32_t));
    hd_statement *end = hd_scratch(l, 1, sizeof *end); /* a body may run off its end */
    if (l->failed)
        return;
    *end = (hd_statement){.spelling = "ret", .place = function->place};
    l->statement = end;
    l->guard = (hd_value){0};
    hd_add_prologue(l);
    for (uint32_t i = 0; i <= count && !l->failed; i++) {
        routine->first_nodes[i] = (uint32_t)routine->nodes.count;
        select_statement(l, i < count ? &function->statements[i] : end);
        if (i < count && !l->failed)
            routine->nodes.items[routine->first_nodes[i]].op.counted = 1;
    }
    for (size_t i = 0; i < routine->nodes.count; i++)
        hd_note_registers(&routine->nodes.items[i]);
}
