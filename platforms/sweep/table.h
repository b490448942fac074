/* The table of results in HDF5. It is written in blocks, so its length costs no memory. */
#pragma once

#include "platforms/sweep/spec.h"

typedef enum { HD_COLUMN_TEXT, HD_COLUMN_COUNT, HD_COLUMN_REAL, HD_COLUMN_FLAG } hd_column_kind;

typedef struct {
    const char *name;
    hd_column_kind kind;
    const char *unit, *help;
    const char *axis; /* of a parameter, else NULL */
} hd_column;

enum { HD_TABLE_MAX_COLUMNS = HD_SWEEP_MAX_PARAMS + 32 };

typedef struct {
    hd_column items[HD_TABLE_MAX_COLUMNS];
    size_t count;
} hd_columns;

typedef struct hd_table_file hd_table_file;

/* NULL if the file cannot be made. */
hd_table_file *hd_table_file_new(const char *path, const hd_spec *spec, const hd_columns *columns);
/* The row has a member for each column in which it has a value. */
void hd_table_file_add(hd_table_file *file, json_t *row);
/* Whether everything was written. */
bool hd_table_file_close(hd_table_file *file);
