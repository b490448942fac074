/* What the parser's parts share. The first error sticks, and from then on the text seems to have
 * ended, so that callers need to check only where they loop or follow a pointer. */
#pragma once

#include "base/error.h"
#include "isa/syntax.h"

typedef enum {
    HD_TOKEN_END,
    HD_TOKEN_NAME,      /* with any dotted suffixes: ld.global.f32, %tid.x */
    HD_TOKEN_DIRECTIVE, /* .reg */
    HD_TOKEN_NUMBER,
    HD_TOKEN_STRING,
    HD_TOKEN_MARK /* punctuation or an operator */
} hd_token_kind;

typedef struct {
    hd_term_kind kind; /* integer, float32 or float64 */
    bool is_unsigned;
    uint64_t bits;
} hd_number;

typedef struct {
    hd_token_kind kind;
    const char *text;
    size_t length;
    hd_place place;
    hd_number number;
} hd_token;

typedef enum { HD_INTERNAL, HD_VISIBLE, HD_WEAK, HD_EXTERNAL } hd_linkage;

typedef struct {
    hd_ptx *ptx;
    hd_error *error;
    bool failed;

    const char *next, *end, *line_start;
    const char *hidden_end; /* the CPTX_END at which an opened comment goes on, or NULL */
    uint32_t line;
    hd_token token;
    unsigned nesting;

    uint32_t unit, first_file;   /* among the files being linked; what its .file 0 stands for */
    hd_linkage linkage;          /* of the declaration being read */
    HD_LIST(hd_symbol *) hidden; /* by this unit's internal names */

    hd_function *function; /* whose parameters or body are being read */
    uint32_t depth;        /* of the current scope */
    hd_origin origin;
    bool forbids_unrolling;   /* for the next statement */
    bool has_numbered_series; /* such as %r1<5>; few modules do */
    bool in_call;             /* where parentheses hold lists, not expressions */
    hd_names spellings;
    HD_LIST(hd_symbol *) scoped;  /* declared in the scopes that are open, outermost first */
    HD_LIST(hd_symbol *) awaited; /* stand-ins for labels, filled in when their scope closes */
    HD_LIST(hd_term) terms;       /* of the lists being read */
    HD_LIST(hd_statement) statements;
} hd_parser;

/* lexer.c */
void hd_parser_fail(hd_parser *p, hd_place place, const char *format, ...) HD_PRINTF(3, 4);
void hd_parser_expected(hd_parser *p, const char *what);
void hd_parser_no_memory(hd_parser *p);

/* Passes `ok` on; false stands for an allocation that failed. */
static inline bool hd_parser_allocated(hd_parser *p, bool ok)
{
    if (!ok)
        hd_parser_no_memory(p);
    return ok;
}

/* A copy in the module's arena, or zeros if `items` is NULL. */
void *hd_parser_keep(hd_parser *p, const void *items, size_t count, size_t size);
/* Guards recursion. If true, decrement `nesting` afterwards. */
bool hd_parser_descend(hd_parser *p);
void hd_next_token(hd_parser *p);
void hd_expect(hd_parser *p, const char *text);

static inline bool hd_at(const hd_parser *p, const char *text)
{
    return p->token.length == strlen(text) && !memcmp(p->token.text, text, p->token.length);
}

static inline bool hd_accept(hd_parser *p, const char *text)
{
    if (!hd_at(p, text))
        return false;
    hd_next_token(p);
    return true;
}

/* For "%.*s": a token's text, cut to a length that suits a message. */
#define HD_TOKEN_TEXT(token) (int)hd_min((token).length, 200), (token).text

/* expression.c */
hd_number hd_parse_expression(hd_parser *p);
uint64_t hd_parse_integer(hd_parser *p);
/* A plain integer from 0 to `limit`, for directives that put several side by side. */
uint64_t hd_parse_count(hd_parser *p, uint64_t limit);

/* scope.c */
typedef struct {
    size_t scoped, awaited;
} hd_scope;
hd_scope hd_open_scope(hd_parser *p);
void hd_close_scope(hd_parser *p, hd_scope scope);
/* Declares the name in the current scope. At module level, an earlier declaration comes back. */
hd_symbol *hd_declare(hd_parser *p, const hd_token *name, hd_symbol_kind kind);
/* Also finds %r7 in %r<9>, and then sets `member` to 7. */
hd_symbol *hd_look_up(const hd_parser *p, const char *name, size_t length, uint32_t *member);
/* A label that may be defined further on. */
hd_symbol *hd_await_label(hd_parser *p, const hd_token *name);

/* linkage.c */
void hd_parse_linkage(hd_parser *p);
/* Whether the name being declared at module level means the same as `earlier`. */
bool hd_link_symbol(hd_parser *p, hd_symbol *earlier);
/* Whether the definition being read replaces an earlier one. Fails unless either is weak. */
bool hd_prevails(hd_parser *p, const hd_symbol *earlier, hd_place place);
void hd_end_unit(hd_parser *p);

/* variable.c */
bool hd_at_state_space(const hd_parser *p);
void hd_parse_variables(hd_parser *p, bool is_external);
hd_symbol *hd_parse_parameter(hd_parser *p);
/* A function's parameters live in registers, but those whose address is taken go in its frame. */
void hd_spill_parameters(hd_parser *p, hd_symbols parameters);

/* operand.c */
hd_term hd_parse_operand(hd_parser *p);
/* The list of .branchtargets, in which L<2> stands for L0, L1. */
hd_term hd_parse_labels(hd_parser *p);
/* Operands separated by commas, up to and including `closer`, as the items of a term. */
hd_term hd_parse_operands(hd_parser *p, hd_term_kind kind, const char *closer);

/* function.c */
void hd_parse_function(hd_parser *p);
/* Reads a directive that may stand anywhere, such as .pragma or .file. False if there is none. */
bool hd_parse_annotation(hd_parser *p);
