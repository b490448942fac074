#include "platforms/report/model.h"
#include "platforms/sweep/folder.h"
#include "platforms/sweep/table.h"
#include "waveforms/hdf5/objects.h"

#include <math.h>
#include <stdlib.h>

enum { BLOCK_ROWS = 128, CACHE_BYTES = 1 << 19 };

typedef union {
    const char *text;
    int64_t count;
    double real;
    int8_t flag;
} cell;

struct hd_table_file {
    const hd_columns *columns;
    hd_objects objects;
    hid_t file, table, row_type;
    json_t *block; /* the rows that are not written yet */
    hsize_t written;
    bool has_failed;
    cell cells[BLOCK_ROWS * HD_TABLE_MAX_COLUMNS];
};

static herr_t note_failure(hid_t stack, void *context)
{
    (void)stack;
    ((hd_table_file *)context)->has_failed = true;
    return 0;
}

static hid_t make_row_type(const hd_table_file *f)
{
    /* The enumeration that h5py reads as bool. */
    hid_t flag = H5Tenum_create(H5T_NATIVE_INT8);
    H5Tenum_insert(flag, "FALSE", &(int8_t){0});
    H5Tenum_insert(flag, "TRUE", &(int8_t){1});
    const hid_t types[] = {[HD_COLUMN_TEXT] = f->objects.text,
                           [HD_COLUMN_COUNT] = H5T_NATIVE_INT64,
                           [HD_COLUMN_REAL] = H5T_NATIVE_DOUBLE,
                           [HD_COLUMN_FLAG] = flag};
    hid_t row = H5Tcreate(H5T_COMPOUND, f->columns->count * sizeof(cell));
    for (size_t i = 0; i < f->columns->count; i++)
        H5Tinsert(row, f->columns->items[i].name, i * sizeof(cell),
                  types[f->columns->items[i].kind]);
    H5Tclose(flag);
    return row;
}

static void describe(const hd_table_file *f, const hd_spec *spec)
{
    const char *units[HD_TABLE_MAX_COLUMNS], *helps[HD_TABLE_MAX_COLUMNS],
        *axes[HD_TABLE_MAX_COLUMNS];
    for (size_t i = 0; i < f->columns->count; i++) {
        const hd_column *column = &f->columns->items[i];
        units[i] = column->unit;
        helps[i] = column->help;
        axes[i] = column->axis ? column->axis : "";
    }
    hd_attribute_new_texts(&f->objects, f->table, "unit", units, f->columns->count);
    hd_attribute_new_texts(&f->objects, f->table, "help", helps, f->columns->count);
    hd_attribute_new_texts(&f->objects, f->table, "axis", axes, f->columns->count);
    hd_attribute_new(f->file, "format_version", H5T_NATIVE_INT, f->objects.scalar,
                     &(int){HD_SWEEP_FORMAT_VERSION});
    hd_attribute_new_text(&f->objects, f->file, "heddle_version", HD_VERSION);
    hd_attribute_new_text(&f->objects, f->file, "gpu", spec->gpu);
    hd_attribute_new_text(&f->objects, f->file, "design", hd_spec_design_name(spec).text);
    hd_attribute_new_text(&f->objects, f->file, "spec", spec->text);
}

/* By default HDF5 keeps up to 32 MiB of the texts that it has written. */
static hid_t create_with_small_cache(const char *path)
{
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pget_mdc_config(access, &cache);
    cache.initial_size = cache.min_size = cache.max_size = CACHE_BYTES;
    H5Pset_mdc_config(access, &cache);
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    H5Pclose(access);
    return file;
}

hd_table_file *hd_table_file_new(const char *path, const hd_spec *spec, const hd_columns *columns)
{
    hd_table_file *f = calloc(1, sizeof *f);
    if (!f)
        return NULL;
    H5Eset_auto2(H5E_DEFAULT, note_failure, f);
    f->columns = columns;
    f->block = json_array();
    f->objects = hd_objects_new();
    f->file = create_with_small_cache(path);
    f->row_type = make_row_type(f);
    f->table = hd_table_new(&f->objects, f->file, "results", f->row_type, BLOCK_ROWS);
    describe(f, spec);
    return f;
}

static cell cell_of(const hd_column *column, const json_t *row)
{
    const json_t *value = json_object_get(row, column->name);
    cell result = {.count = json_integer_value(value)};
    if (column->kind == HD_COLUMN_TEXT)
        result.text = hd_model_text(row, column->name);
    else if (column->kind == HD_COLUMN_REAL)
        result.real = value ? json_number_value(value) : NAN;
    else if (column->kind == HD_COLUMN_FLAG)
        result.flag = json_is_true(value) ? 1 : 0;
    return result;
}

static void write_block(hd_table_file *f)
{
    size_t rows = json_array_size(f->block), width = f->columns->count;
    EACH_ROW(f->block, row)
        for (size_t i = 0; i < width; i++)
            f->cells[row_index * width + i] = cell_of(&f->columns->items[i], row);
    if (rows)
        hd_table_write(&f->objects, f->table, f->row_type, f->written, rows, f->cells);
    f->written += rows;
    json_array_clear(f->block);
}

void hd_table_file_add(hd_table_file *file, json_t *row)
{
    json_array_append(file->block, row);
    if (json_array_size(file->block) == BLOCK_ROWS)
        write_block(file);
}

bool hd_table_file_close(hd_table_file *file)
{
    write_block(file);
    H5Dclose(file->table);
    H5Tclose(file->row_type);
    H5Fclose(file->file);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    bool ok = !file->has_failed;
    json_decref(file->block);
    free(file);
    return ok;
}
