/* The few shapes of HDF5 object that the file is made of. */
#pragma once

#include <hdf5.h>

/* Handles that every object shares, because making one costs as much as using it. */
typedef struct {
    hid_t text;   /* UTF-8 of any length, which h5py reads as str */
    hid_t scalar; /* the dataspace of one value */
    hid_t group_properties, dataset_properties;
    hid_t transfer;
} hd_objects;

hd_objects hd_objects_new(void);

enum { HD_FEW_LINKS = 12 };

/* `links` is a guess at how many members it will have. */
hid_t hd_group_new(const hd_objects *objects, hid_t parent, const char *name, size_t links);
/* A dataset of `count` integers, with no name. */
hid_t hd_row_new(const hd_objects *objects, hid_t file, hsize_t count);
/* A dataset of one dimension that starts empty and grows. */
hid_t hd_table_new(const hd_objects *objects, hid_t parent, const char *name, hid_t type,
                   hsize_t chunk_rows);
/* Makes the table at least `rows` long. Returns its dataspace, to be closed. */
hid_t hd_table_reach(hid_t table, hsize_t rows);
/* Writes `count` rows from row `first` on, and makes the table long enough for them. */
void hd_table_write(const hd_objects *objects, hid_t table, hid_t type, hsize_t first,
                    hsize_t count, const void *rows);

void hd_attribute_new(hid_t object, const char *name, hid_t type, hid_t space, const void *value);
void hd_attribute_new_text(const hd_objects *objects, hid_t object, const char *name,
                           const char *text);
void hd_attribute_new_texts(const hd_objects *objects, hid_t object, const char *name,
                            const char *const *texts, hsize_t count);
/* The attributes `unit` and `help`. */
void hd_describe(const hd_objects *objects, hid_t object, const char *unit, const char *help);
