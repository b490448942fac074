/* The CSV tables (RFC 4180). Each is made twice: once to learn its columns, which two runs need not
 * share, and once to print it. */
#include "platforms/report/writers.h"

#include "base/bits.h"
#include "platforms/report/analysis.h"

#include <string.h>

typedef struct {
    FILE *out; /* NULL while the columns are learnt */
    json_t *columns;
} sheet;

/* A spreadsheet runs a cell that starts like a formula, in quotes or not, unless a ' comes first.
 */
static void print_text(FILE *out, const char *text)
{
    char first = text[strspn(text, " \t\n")];
    fputs(first && strchr("=+-@", first) ? "\"'" : "\"", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputc('"', out);
}

static void print_cell(FILE *out, const json_t *value)
{
    if (json_is_string(value))
        print_text(out, json_string_value(value));
    else if (json_is_integer(value))
        fprintf(out, "%lld", json_integer_value(value));
    else if (json_is_real(value))
        fprintf(out, "%.15g", json_real_value(value));
    else if (json_is_boolean(value))
        fputs(json_is_true(value) ? "true" : "false", out);
}

void hd_csv_print_row(FILE *out, json_t *columns, const json_t *row)
{
    const char *separator = "";
    EACH_COLUMN(columns, name) {
        fputs(separator, out);
        print_cell(out, json_object_get(row, name));
        separator = ",";
    }
    fputs("\r\n", out);
}

static void end_row(const sheet *s, json_t *row)
{
    if (s->out)
        hd_csv_print_row(s->out, s->columns, row);
    else
        json_object_update_missing(s->columns, row);
    json_decref(row);
}

static json_t *start_row(const json_t *run, const json_t *kernel)
{
    return json_pack("{ss ss ss}", "run", hd_model_text(run, "path"), "kernel",
                     hd_model_text(kernel, "label"), "name", hd_model_text(kernel, "name"));
}

static void add_counts(json_t *row, const json_t *from, json_t *columns)
{
    EACH_COLUMN(columns, name)
        if (!json_object_get(row, name))
            json_object_set_new(row, name, json_integer(hd_model_integer(from, name)));
}

static void add_kernels(const sheet *s, const json_t *run)
{
    EACH_ROW(json_object_get(run, "kernels"), kernel) {
        json_t *row = start_row(run, kernel);
        const json_t *slow = json_array_get(json_object_get(kernel, "slow"), 0);
        json_object_set_new(row, "bottleneck", json_string(hd_model_text(kernel, "limit")));
        json_object_set_new(row, "slow_line", json_string(hd_model_text(slow, "place")));
        EACH_COLUMN(json_object_get(run, "metric_columns"), name) {
            json_t *value = json_object_get(json_object_get(kernel, "metrics"), name);
            json_object_set(row, name, value ? value : json_null());
        }
        add_counts(row, json_object_get(kernel, "stalls"), json_object_get(run, "reasons"));
        add_counts(row, json_object_get(kernel, "sums"), json_object_get(run, "counters"));
        end_row(s, row);
    }
}

static void add_launches(const sheet *s, const json_t *run)
{
    EACH_ROW(json_object_get(run, "launches"), launch) {
        json_t *row =
            start_row(run, hd_model_row(json_object_get(run, "kernels"), launch, "kernel"));
        add_counts(row, launch, json_object_get(run, "launch_columns"));
        end_row(s, row);
    }
}

static void add_place(json_t *row, const json_t *run, const json_t *line, const char *level)
{
    char file[32], number[32];
    snprintf(file, sizeof file, "%s_file", level);
    snprintf(number, sizeof number, "%s_line", level);
    const json_t *named = hd_model_integer(line, number)
                              ? hd_model_row(json_object_get(run, "files"), line, file)
                              : NULL;
    json_object_set_new(row, file, json_string(hd_model_text(named, "name")));
    hd_model_copy(row, line, number);
    json_object_set_new(row, level, json_string(hd_line_text(run, line, level)));
}

static void add_lines(const sheet *s, const json_t *run)
{
    EACH_ROW(json_object_get(run, "kernels"), kernel) {
        EACH_ROW(json_object_get(kernel, "lines"), line) {
            json_t *row = start_row(run, kernel);
            add_place(row, run, line, "source");
            add_place(row, run, line, "ptx");
            json_object_set_new(row, "cost", json_integer(hd_model_integer(line, "cost")));
            add_counts(row, line, json_object_get(run, "line_columns"));
            end_row(s, row);
        }
    }
}

static void write_table(FILE *out, const json_t *report, void add(const sheet *, const json_t *))
{
    sheet s = {NULL, start_row(NULL, NULL)};
    EACH_ROW(json_object_get(report, "runs"), run)
        add(&s, run);
    s.out = out;
    json_t *heading = json_object();
    EACH_COLUMN(s.columns, name)
        json_object_set_new(heading, name, json_string(name));
    end_row(&s, heading);
    EACH_ROW(json_object_get(report, "runs"), run)
        add(&s, run);
    json_decref(s.columns);
}

static void write_kernels(FILE *out, const json_t *report)
{
    write_table(out, report, add_kernels);
}

static void write_launches(FILE *out, const json_t *report)
{
    write_table(out, report, add_launches);
}

static void write_lines(FILE *out, const json_t *report)
{
    write_table(out, report, add_lines);
}

hd_writer *hd_csv_writer(const char *table)
{
    static const struct {
        const char *name;
        hd_writer *write;
    } tables[] = {{"kernels", write_kernels}, {"launches", write_launches}, {"lines", write_lines}};
    for (size_t i = 0; i < HD_COUNT(tables); i++)
        if (strcasecmp(table, tables[i].name) == 0)
            return tables[i].write;
    return NULL;
}
