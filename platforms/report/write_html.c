/* The page: page/report.html with the styles, the scripts and the report's JSON in it. */
#include "platforms/report/writers.h"

#include "base/bits.h"

#include <string.h>

/* The build joins the page's files into one, and those of a sweep's into another; see
 * CMakeLists.txt. */
__asm__(".pushsection .rodata\n"
        "hd_report_page: .incbin \"" HD_PAGE_FILE "\"\n"
        ".byte 0\n"
        "hd_sweep_page: .incbin \"" HD_SWEEP_PAGE_FILE "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char hd_sweep_page[] __attribute__((visibility("hidden")));
extern const char hd_report_page[] __attribute__((visibility("hidden")));

static const char data_mark[] = "REPORT_DATA";

bool hd_html_has_charts(void)
{
    return HD_HAS_CHARTS;
}

/* Only a '<' can end the script element that holds the JSON, and JSON has it only in strings. */
static int write_escaped(const char *json, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++)
        if (json[i] == '<')
            fputs("\\u003c", out);
        else
            fputc_unlocked(json[i], out);
    return 0;
}

static void write_page(FILE *out, const char *page, const json_t *data, size_t digits)
{
    const char *mark = strstr(page, data_mark);
    fwrite(page, 1, (size_t)(mark - page), out);
    json_dump_callback(data, write_escaped, out, JSON_COMPACT | JSON_REAL_PRECISION(digits));
    fputs(mark + strlen(data_mark), out);
}

void hd_write_sweep_html(FILE *out, const json_t *report)
{
    write_page(out, hd_sweep_page, report, 7);
}

/* {column: [number for each row]}, which takes a third of the room, since no name is repeated. */
static json_t *by_columns(const json_t *rows)
{
    json_t *columns = json_object(), *zero = json_integer(0);
    EACH_ROW(rows, row) {
        EACH_COLUMN(row, name) {
            json_t *column = hd_model_array(columns, name);
            while (json_array_size(column) < row_index)
                json_array_append(column, zero);
            json_array_append(column, json_object_get(row, name));
        }
    }
    json_decref(zero);
    return columns;
}

/* Replaces the array `name`, and each object in it, by a copy that may be changed. */
static json_t *own_rows(json_t *object, const char *name)
{
    json_t *copies = json_array();
    EACH_ROW(json_object_get(object, name), row)
        json_array_append_new(copies, json_copy(row));
    json_object_set_new(object, name, copies);
    return copies;
}

/* Lines are most of a large report. The page unpacks a kernel's when it shows them. */
static void pack_lines(json_t *kernel)
{
    static const char *const tables[] = {"lines", "source_lines", "latencies"};
    for (size_t i = 0; i < HD_COUNT(tables); i++) {
        const json_t *rows = json_object_get(kernel, tables[i]);
        if (!rows)
            continue;
        json_object_set_new(hd_model_object(kernel, "packed"), tables[i], by_columns(rows));
        json_object_del(kernel, tables[i]);
    }
}

void hd_write_html(FILE *out, const json_t *report)
{
    json_t *packed = json_copy((json_t *)report);
    const json_t *runs = own_rows(packed, "runs");
    EACH_ROW(runs, run) {
        const json_t *kernels = own_rows(run, "kernels");
        EACH_ROW(kernels, kernel)
            pack_lines(kernel);
    }
    write_page(out, hd_report_page, packed, 15);
    json_decref(packed);
}
