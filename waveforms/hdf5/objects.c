#include "waveforms/hdf5/objects.h"

#include "base/bits.h"

/* Up to this many links stay in a group's header, which is far cheaper than giving it an index. */
enum { COMPACT_LINKS = 256, USUAL_NAME_BYTES = 16 };
/* Likewise up to this much data in a dataset's. */
enum { COMPACT_BYTES = 32 * 1024 };
/* HDF5 clears its conversion buffer for each write, and the default one has 1 MiB. */
enum { CONVERSION_BYTES = 4096 };

hd_objects hd_objects_new(void)
{
    hd_objects objects = {
        .text = H5Tcopy(H5T_C_S1),
        .scalar = H5Screate(H5S_SCALAR),
        .group_properties = H5Pcreate(H5P_GROUP_CREATE),
        .dataset_properties = H5Pcreate(H5P_DATASET_CREATE),
        .transfer = H5Pcreate(H5P_DATASET_XFER),
    };
    H5Tset_size(objects.text, H5T_VARIABLE);
    H5Tset_cset(objects.text, H5T_CSET_UTF8);
    H5Pset_link_phase_change(objects.group_properties, COMPACT_LINKS, COMPACT_LINKS);
    /* The host's clock is no result of the run. */
    H5Pset_obj_track_times(objects.group_properties, false);
    H5Pset_obj_track_times(objects.dataset_properties, false);
    H5Pset_buffer(objects.transfer, CONVERSION_BYTES, NULL, NULL);
    return objects;
}

hid_t hd_group_new(const hd_objects *objects, hid_t parent, const char *name, size_t links)
{
    H5Pset_est_link_info(objects->group_properties, (unsigned)hd_min(links, COMPACT_LINKS),
                         USUAL_NAME_BYTES);
    return H5Gcreate2(parent, name, H5P_DEFAULT, objects->group_properties, H5P_DEFAULT);
}

hid_t hd_row_new(const hd_objects *objects, hid_t file, hsize_t count)
{
    hid_t space = H5Screate_simple(1, &count, NULL);
    hid_t properties = H5Pcopy(objects->dataset_properties);
    if (count * sizeof(uint64_t) <= COMPACT_BYTES)
        H5Pset_layout(properties, H5D_COMPACT);
    hid_t row = H5Dcreate_anon(file, H5T_NATIVE_UINT64, space, properties, H5P_DEFAULT);
    H5Pclose(properties);
    H5Sclose(space);
    return row;
}

hid_t hd_table_new(const hd_objects *objects, hid_t parent, const char *name, hid_t type,
                   hsize_t chunk_rows)
{
    hid_t space = H5Screate_simple(1, &(hsize_t){0}, &(hsize_t){H5S_UNLIMITED});
    hid_t properties = H5Pcopy(objects->dataset_properties);
    H5Pset_chunk(properties, 1, &chunk_rows);
    hid_t table = H5Dcreate2(parent, name, type, space, H5P_DEFAULT, properties, H5P_DEFAULT);
    H5Pclose(properties);
    H5Sclose(space);
    return table;
}

hid_t hd_table_reach(hid_t table, hsize_t rows)
{
    hid_t space = H5Dget_space(table);
    if (rows > (hsize_t)H5Sget_simple_extent_npoints(space)) {
        H5Dset_extent(table, &rows);
        H5Sset_extent_simple(space, 1, &rows, NULL);
    }
    return space;
}

void hd_table_write(const hd_objects *objects, hid_t table, hid_t type, hsize_t first,
                    hsize_t count, const void *rows)
{
    hid_t in_file = hd_table_reach(table, first + count);
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &first, NULL, &count, NULL);
    hid_t in_memory = H5Screate_simple(1, &count, NULL);
    H5Dwrite(table, type, in_memory, in_file, objects->transfer, rows);
    H5Sclose(in_memory);
    H5Sclose(in_file);
}

void hd_attribute_new(hid_t object, const char *name, hid_t type, hid_t space, const void *value)
{
    hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    H5Awrite(attribute, type, value);
    H5Aclose(attribute);
}

void hd_attribute_new_text(const hd_objects *objects, hid_t object, const char *name,
                           const char *text)
{
    hd_attribute_new(object, name, objects->text, objects->scalar, &text);
}

void hd_attribute_new_texts(const hd_objects *objects, hid_t object, const char *name,
                            const char *const *texts, hsize_t count)
{
    hid_t space = H5Screate_simple(1, &count, NULL);
    hd_attribute_new(object, name, objects->text, space, texts);
    H5Sclose(space);
}

void hd_describe(const hd_objects *objects, hid_t object, const char *unit, const char *help)
{
    hd_attribute_new_text(objects, object, "unit", unit);
    hd_attribute_new_text(objects, object, "help", help);
}
