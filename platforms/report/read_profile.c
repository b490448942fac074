/* The tables under /profile, summed over the launches of each kernel. */
#include "platforms/report/reader.h"

#include "base/bits.h"

#include <string.h>

/* The columns of /profile/lines that say where a line is. The rest can be added up. */
static const char *const places[] = {"ptx_file", "ptx_line", "source_file", "source_line"};

static json_t *kernel_of(const hd_reader *reader, const json_t *row)
{
    json_t *kernel = hd_model_row(reader->by_launch, row, "launch");
    return json_is_object(kernel) ? kernel : hd_reader_unfinished(reader);
}

/* The element of the kernel's array `list` that two numbers identify; a new one is empty. */
static json_t *entry(json_t *kernel, const char *list, json_int_t first, json_int_t second)
{
    char key[96];
    snprintf(key, sizeof key, "%s %lld %lld", list, first, second);
    json_t *found = hd_model_object(hd_model_object(kernel, "entries"), key);
    if (!json_object_size(found))
        json_array_append(hd_model_array(kernel, list), found);
    return found;
}

static void take_stalls(void *context, size_t index, json_t *row)
{
    (void)index;
    const hd_reader *reader = context;
    const char *name = hd_model_text(row, "name");
    if (!*name || json_is_false(hd_model_row(reader->by_launch, row, "launch")))
        return;
    json_t *kernel = kernel_of(reader, row);
    if (!*hd_model_text(kernel, "name"))
        json_object_set_new(kernel, "name", json_string(name));
    else if (strcmp(hd_model_text(kernel, "name"), name) != 0)
        json_object_set_new(kernel, "name", json_string("several kernels"));
    hd_model_add_columns(hd_model_object(kernel, "stalls"), row,
                         json_object_get(reader->run, "reasons"));
}

static void add_line(const hd_reader *reader, json_t *line, const json_t *row, size_t first_place)
{
    for (size_t i = first_place; i < HD_COUNT(places); i++)
        json_object_set_new(line, places[i], json_integer(hd_model_integer(row, places[i])));
    hd_model_add_columns(line, row, json_object_get(reader->run, "line_columns"));
}

static void take_line(void *context, size_t index, json_t *row)
{
    (void)index;
    const hd_reader *reader = context;
    json_t *line = entry(kernel_of(reader, row), "lines", hd_model_integer(row, "ptx_file"),
                         hd_model_integer(row, "ptx_line"));
    add_line(reader, line, row, 0);
}

static void take_latency(void *context, size_t index, json_t *row)
{
    (void)index;
    json_t *bin = entry(kernel_of(context, row), "latencies", hd_model_integer(row, "ptx_line"),
                        hd_model_integer(row, "low"));
    hd_model_copy(bin, row, "ptx_line");
    hd_model_copy(bin, row, "low");
    hd_model_copy(bin, row, "high");
    hd_model_add(bin, "loads", hd_model_integer(row, "loads"));
}

static void take_file(void *context, size_t index, json_t *row)
{
    (void)index;
    const hd_reader *reader = context;
    json_array_append(hd_model_array(reader->run, "files"), row);
}

static void describe_columns(const hd_reader *reader)
{
    json_t *columns = hd_read_columns(reader->file, "/profile/lines");
    json_t *names = hd_read_texts(reader->file, "/profile", "reasons");
    json_t *reasons = hd_model_object(reader->run, "reasons");
    EACH_ROW(names, name)
        hd_model_copy(reasons, columns, json_string_value(name));
    json_decref(names);
    json_object_del(columns, "launch");
    for (size_t i = 0; i < HD_COUNT(places); i++)
        json_object_del(columns, places[i]);
    json_object_set_new(reader->run, "line_columns", columns);
}

static void sum_source_lines(const hd_reader *reader, json_t *kernel)
{
    EACH_ROW(json_object_get(kernel, "lines"), line) {
        json_int_t number = hd_model_integer(line, "source_line");
        if (number)
            add_line(reader,
                     entry(kernel, "source_lines", hd_model_integer(line, "source_file"), number),
                     line, 2);
    }
    json_object_del(kernel, "entries");
}

bool hd_read_profile(const hd_reader *reader, hd_error *error)
{
    hid_t file = reader->file;
    void *context = (void *)reader;
    if (H5Lexists(file, "/profile", H5P_DEFAULT) <= 0)
        return true;
    describe_columns(reader);
    if (!hd_read_rows(file, "/profile/files", take_file, context, error) ||
        !hd_read_rows(file, "/profile/kernels", take_stalls, context, error) ||
        !hd_read_rows(file, "/profile/lines", take_line, context, error) ||
        !hd_read_rows(file, "/profile/latencies", take_latency, context, error))
        return false;
    EACH_ROW(json_object_get(reader->run, "kernels"), kernel)
        sum_source_lines(reader, kernel);
    return true;
}
