/* HDF5's texts and tables as JSON. Columns go by the file's own names, so a new one needs no code.
 */
#pragma once

#include "platforms/report/model.h"

#include <hdf5.h>

/* The attribute's texts, as an array even if there is just one. Empty if it is missing. */
json_t *hd_read_texts(hid_t file, const char *path, const char *attribute);
json_t *hd_read_text(hid_t file, const char *path, const char *attribute);

/* H5Dread, without clearing the 2 MiB that it converts in by default. */
bool hd_read_values(hid_t dataset, hid_t type, hid_t in_memory, hid_t in_file, void *values);

/* {column: {unit, help}}, in the table's order. */
json_t *hd_read_columns(hid_t file, const char *path);

/* Gets each row in turn as an object, which it must not keep without a reference of its own. */
typedef void hd_row_taker(void *context, size_t index, json_t *row);

/* A column called `text` is a file's contents, and becomes an array of its lines. */
bool hd_read_rows(hid_t file, const char *path, hd_row_taker *take, void *context, hd_error *error);

#define hd_fail_damaged(error, path) \
    hd_fail(error, HD_ERROR_INPUT, "cannot read %s; the file is damaged or incomplete", path)
