/* A condition on parameters, such as `l2.size >= gpu.clusters * 64KiB`. muparser evaluates it. */
#include "base/bits.h"
#include "platforms/gpu/area.h"
#include "platforms/sweep/spec.h"

#include <ctype.h>
#include <muParserDLL.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

#define AREA "area_mm2" /* the one result that is known before a run */

enum { MAX_NAMES = 32 };

typedef struct {
    char name[128];
    const hd_param *param; /* NULL for the area, and for a word such as true */
    double value;
} variable;

struct hd_constraint {
    muParserHandle_t parser;
    variable variables[MAX_NAMES + 1]; /* the last takes all that are too many */
    size_t count;
};

/* Numbers with units. muparser reads the others. */
static int read_quantity(const char *text, int *position, double *value)
{
    static const char *const units[] = {"byte", "byte/s", "Hz", "number"};
    size_t length = strspn(text, NAME_CHARACTERS);
    if (strncmp(text + length, "/s", 2) == 0 && strspn(text + length + 1, NAME_CHARACTERS) == 1)
        length += 2;
    char word[HD_PARAM_TEXT];
    snprintf(word, sizeof word, "%.*s", (int)length, text);
    for (size_t i = 0; isdigit((unsigned char)*text) && i < HD_COUNT(units); i++) {
        uint64_t number;
        hd_error ignored;
        if (hd_param_parse(&(hd_param){"", units[i], 0, 0, UINT64_MAX, ""}, word, &number,
                           &ignored)) {
            *position += (int)strlen(word);
            *value = (double)number;
            return 1;
        }
    }
    return 0;
}

static double *add_variable(const char *name, void *context)
{
    hd_constraint *c = context;
    variable *v = &c->variables[hd_min(c->count++, MAX_NAMES)];
    snprintf(v->name, sizeof v->name, "%s", name);
    return &v->value;
}

/* A name that is no parameter may be a value of one that the constraint mentions. */
static bool read_word(const hd_constraint *c, variable *word)
{
    for (const variable *v = c->variables; v < c->variables + c->count; v++) {
        uint64_t position;
        hd_error ignored;
        if (v->param && !hd_param_is_text(v->param) &&
            hd_param_parse(v->param, word->name, &position, &ignored)) {
            word->value = (double)position;
            return true;
        }
    }
    return false;
}

static bool bind_names(hd_constraint *c, const hd_config *config, hd_error *error)
{
    if (c->count > MAX_NAMES)
        return hd_fail(error, HD_ERROR_INPUT, "more than %d names in one constraint", MAX_NAMES);
    for (variable *v = c->variables; v < c->variables + c->count; v++)
        v->param = hd_config_param(config, v->name, error);
    for (variable *v = c->variables; v < c->variables + c->count; v++)
        if (!v->param && strcmp(v->name, AREA) != 0 && !read_word(c, v))
            return hd_config_param(config, v->name, error);
    return true;
}

/* muparser would take `a = 1` for an assignment, and `a, b` or `a + b` for a condition. */
static bool check_is_condition(const char *text, hd_error *error)
{
    for (const char *at = text; (at = strchr(at, '=')); at++)
        if (at[1] != '=' && (at == text || !strchr("=<>!", at[-1])))
            return hd_fail(error, HD_ERROR_INPUT, "\"%s\": write == to compare", text);
    return strpbrk(text, "<>=") ||
           hd_fail(error, HD_ERROR_INPUT,
                   "\"%s\" compares nothing; write a condition such as `l2.size <= 4MiB`", text);
}

static bool compile(hd_constraint *c, const char *text, hd_error *error)
{
    c->parser = mupCreate(muBASETYPE_FLOAT);
    mupDefineNameChars(c->parser, NAME_CHARACTERS);
    mupAddValIdent(c->parser, read_quantity);
    mupSetVarFactory(c->parser, add_variable, c);
    mupSetExpr(c->parser, text);
    int results = 0;
    if (!mupError(c->parser))
        mupEvalMulti(c->parser, &results);
    if (results > 1)
        return hd_fail(error, HD_ERROR_INPUT,
                       "\"%s\": join conditions with && or ||, and write "
                       "numbers without commas",
                       text);
    return results ||
           hd_fail(error, HD_ERROR_INPUT,
                   "cannot read \"%s\" (%s); the operators are + - * / ^ < <= > >= == != && ||",
                   text, mupGetErrorMsg(c->parser));
}

hd_constraint *hd_constraint_new(const hd_node *node, const hd_config *config, hd_error *error)
{
    if (!hd_node_is(node, HD_NODE_SCALAR, error))
        return NULL;
    hd_constraint *c = calloc(1, sizeof *c);
    if ((c || hd_fail_no_memory(error)) && check_is_condition(node->text, error) &&
        compile(c, node->text, error) && bind_names(c, config, error))
        return c;
    hd_node_locate(node, error);
    hd_constraint_free(c);
    return NULL;
}

bool hd_constraint_holds(hd_constraint *constraint, const hd_config *config)
{
    for (variable *v = constraint->variables; v < constraint->variables + constraint->count; v++)
        if (v->param)
            v->value = (double)hd_config_get(config, v->name);
        else if (strcmp(v->name, AREA) == 0)
            v->value = hd_area_of(config);
    return mupEval(constraint->parser) != 0;
}

void hd_constraint_free(hd_constraint *constraint)
{
    if (constraint && constraint->parser)
        mupRelease(constraint->parser);
    free(constraint);
}
