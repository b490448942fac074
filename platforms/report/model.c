#include "platforms/report/model.h"

#include "ports/param.h"

#include <stdlib.h>
#include <string.h>

double hd_model_number(const json_t *object, const char *name)
{
    return json_number_value(json_object_get(object, name));
}

json_int_t hd_model_integer(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

const char *hd_model_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

json_t *hd_model_row(const json_t *rows, const json_t *object, const char *name)
{
    return json_array_get(rows, (size_t)hd_model_integer(object, name));
}

json_t *hd_model_object(json_t *object, const char *name)
{
    if (!json_object_get(object, name))
        json_object_set_new(object, name, json_object());
    return json_object_get(object, name);
}

json_t *hd_model_array(json_t *object, const char *name)
{
    if (!json_object_get(object, name))
        json_object_set_new(object, name, json_array());
    return json_object_get(object, name);
}

void hd_model_add(json_t *sums, const char *name, json_int_t amount)
{
    json_t *sum = json_object_get(sums, name);
    uint64_t total = (uint64_t)json_integer_value(sum) + (uint64_t)amount; /* may wrap */
    if (sum)
        json_integer_set(sum, (json_int_t)total);
    else if (amount)
        json_object_set_new(sums, name, json_integer(amount));
}

void hd_model_add_columns(json_t *sums, const json_t *row, json_t *columns)
{
    EACH_COLUMN(columns, name) {
        json_int_t amount = hd_model_integer(row, name);
        if (amount)
            hd_model_add(sums, name, amount);
    }
}

void hd_model_copy(json_t *to, const json_t *from, const char *name)
{
    json_t *value = json_object_get(from, name);
    if (value)
        json_object_set(to, name, value);
}

json_t *hd_model_string(const char *bytes, size_t length)
{
    json_t *whole = json_stringn(bytes, length);
    bool is_utf8 = whole;
    json_decref(whole);
    char *safe = malloc(length + 1);
    if (!safe)
        return NULL;
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)bytes[i];
        bool is_control = (c < ' ' && c != '\t' && c != '\n') || c == '\x7f';
        safe[i] = (char)(is_control || (c > '\x7f' && !is_utf8) ? '?' : c);
    }
    json_t *string = json_stringn(safe, length);
    free(safe);
    return string;
}

double hd_model_parameter(const json_t *run, const char *name)
{
    /* A plain count reads as bytes do. */
    hd_param param = {name, strncmp(name, "clock.", 6) ? "byte" : "Hz", 0, 0, INT64_MAX, ""};
    const char *text = hd_model_text(json_object_get(run, "config"), name);
    uint64_t value;
    hd_error ignored;
    return hd_param_parse(&param, text, &value, &ignored) ? (double)value : 0;
}
