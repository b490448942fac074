#include "platforms/report/tables.h"

#include "base/bits.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_ROWS = 1024 };

/* Every column is read into one of these. */
typedef union {
    int64_t number;
    double real;
    char *text;
} cell;

typedef struct {
    hid_t dataset, type; /* the type is that of a row of cells */
    size_t width;
    json_t *columns; /* {name: its class in memory} */
} table;

static json_t *string(const char *text)
{
    return hd_model_string(text ? text : "", text ? strlen(text) : 0);
}

json_t *hd_read_texts(hid_t file, const char *path, const char *attribute)
{
    json_t *texts = json_array();
    hid_t object = H5Aopen_by_name(file, path, attribute, H5P_DEFAULT, H5P_DEFAULT);
    hid_t type = H5Aget_type(object), space = H5Aget_space(object);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    char **values = count > 0 ? calloc((size_t)count, sizeof *values) : NULL;
    if (values && H5Tis_variable_str(type) > 0 && H5Aread(object, type, values) >= 0) {
        for (hssize_t i = 0; i < count; i++) {
            json_array_append_new(texts, string(values[i]));
            H5free_memory(values[i]);
        }
    }
    free(values);
    H5Sclose(space);
    H5Tclose(type);
    H5Aclose(object);
    return texts;
}

json_t *hd_read_text(hid_t file, const char *path, const char *attribute)
{
    json_t *texts = hd_read_texts(file, path, attribute);
    json_t *first = json_incref(json_array_get(texts, 0));
    json_decref(texts);
    return first ? first : json_string("");
}

static void add_column(table *t, hid_t stored, unsigned index)
{
    char *name = H5Tget_member_name(stored, index);
    hid_t type = H5Tget_member_type(stored, index);
    hid_t in_memory = H5Tis_variable_str(type) > 0      ? type
                      : H5Tget_class(type) == H5T_FLOAT ? H5T_NATIVE_DOUBLE
                                                        : H5T_NATIVE_INT64;
    size_t offset = json_object_size(t->columns) * sizeof(cell);
    if (name && json_object_set_new(t->columns, name, json_integer(H5Tget_class(in_memory))) == 0)
        H5Tinsert(t->type, name, offset, in_memory);
    H5Tclose(type);
    H5free_memory(name);
}

static table open_table(hid_t file, const char *path)
{
    table t = {.dataset = H5Dopen2(file, path, H5P_DEFAULT), .columns = json_object()};
    hid_t stored = H5Dget_type(t.dataset);
    int members = H5Tget_class(stored) == H5T_COMPOUND ? H5Tget_nmembers(stored) : 0;
    t.width = members > 0 ? (size_t)members : 0;
    t.type = H5Tcreate(H5T_COMPOUND, t.width * sizeof(cell));
    for (unsigned i = 0; i < t.width; i++)
        add_column(&t, stored, i);
    H5Tclose(stored);
    return t;
}

static void close_table(const table *t)
{
    json_decref(t->columns);
    H5Tclose(t->type);
    H5Dclose(t->dataset);
}

json_t *hd_read_columns(hid_t file, const char *path)
{
    table t = open_table(file, path);
    json_t *units = hd_read_texts(file, path, "unit"), *helps = hd_read_texts(file, path, "help");
    json_t *columns = json_object();
    EACH_COLUMN(t.columns, name) {
        size_t i = json_object_size(columns);
        json_object_set_new(columns, name,
                            json_pack("{sO*sO*}", "unit", json_array_get(units, i), "help",
                                      json_array_get(helps, i)));
    }
    json_decref(units);
    json_decref(helps);
    close_table(&t);
    return columns;
}

static json_t *split_lines(const char *text)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    json_t *lines = json_array();
    if (text && strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        text += strlen(byte_order_mark);
    while (text && *text) {
        size_t length = strcspn(text, "\n");
        bool is_crlf = length && text[length - 1] == '\r';
        json_array_append_new(lines, hd_model_string(text, length - is_crlf));
        text += length + (text[length] == '\n');
    }
    return lines;
}

static json_t *make_row(const table *t, const cell *cells)
{
    json_t *row = json_object();
    EACH_COLUMN(t->columns, name) {
        const cell *value = cells++;
        json_int_t kind = json_integer_value(json_object_iter_value(json_object_key_to_iter(name)));
        if (kind == H5T_STRING) {
            json_object_set_new(
                row, name, strcmp(name, "text") ? string(value->text) : split_lines(value->text));
            H5free_memory(value->text);
        } else if (kind == H5T_FLOAT && value->real > 0) {
            json_object_set_new(row, name, json_real(value->real));
        } else if (kind == H5T_INTEGER && value->number > 0) {
            json_object_set_new(row, name, json_integer(value->number));
        }
    }
    return row;
}

bool hd_read_values(hid_t dataset, hid_t type, hid_t in_memory, hid_t in_file, void *values)
{
    enum { CONVERTED_AT_ONCE = 32 };
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_buffer(transfer, CONVERTED_AT_ONCE * H5Tget_size(type), NULL, NULL);
    bool ok = H5Dread(dataset, type, in_memory, in_file, transfer, values) >= 0;
    H5Pclose(transfer);
    return ok;
}

static bool read_block(const table *t, hid_t space, hsize_t first, hsize_t count, cell *cells)
{
    hid_t block = H5Screate_simple(1, &count, NULL);
    memset(cells, 0, count * t->width * sizeof *cells);
    bool ok = H5Sselect_hyperslab(space, H5S_SELECT_SET, &first, NULL, &count, NULL) >= 0 &&
              hd_read_values(t->dataset, t->type, block, space, cells);
    H5Sclose(block);
    return ok;
}

bool hd_read_rows(hid_t file, const char *path, hd_row_taker *take, void *context, hd_error *error)
{
    table t = open_table(file, path);
    hid_t space = H5Dget_space(t.dataset);
    hsize_t rows = 0;
    cell *cells = t.width ? calloc(BLOCK_ROWS * t.width, sizeof *cells) : NULL;
    bool ok = cells && H5Sget_simple_extent_ndims(space) == 1 &&
              H5Sget_simple_extent_dims(space, &rows, NULL) == 1;
    for (hsize_t first = 0; ok && first < rows; first += BLOCK_ROWS) {
        hsize_t count = hd_min(BLOCK_ROWS, rows - first);
        ok = read_block(&t, space, first, count, cells);
        for (size_t i = 0; ok && i < count; i++) {
            json_t *row = make_row(&t, cells + i * t.width);
            take(context, first + i, row);
            json_decref(row);
        }
    }
    free(cells);
    H5Sclose(space);
    close_table(&t);
    return ok || hd_fail_damaged(error, path);
}
