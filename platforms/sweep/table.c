/* The table of results: a row for each run, made from its result.json. It holds nothing about the
 * host, so it is the same however and wherever the runs were done. */
#include "platforms/sweep/table.h"

#include "base/bits.h"
#include "platforms/report/writers.h"
#include "platforms/sweep/folder.h"
#include "platforms/sweep/sweep.h"

#include <string.h>
#include <unistd.h>

#define COLUMN(NAME, KIND, UNIT, HELP)                                          \
    {                                                                           \
        .name = #NAME, .kind = HD_COLUMN_##KIND, .unit = (UNIT), .help = (HELP) \
    }

static const hd_column first_column = COLUMN(workload, TEXT, "", "Its name in the spec");

static const hd_column last_columns[] = {
    COLUMN(status, TEXT, "", "ok, failed, timeout, out_of_memory or pending"),
    COLUMN(cycles, COUNT, "cycle", "Core cycles of the whole run, copies included"),
    COLUMN(kernel_cycles, COUNT, "cycle", "The sum of its kernels' cycles"),
    COLUMN(seconds, REAL, "s", "Simulated time of the whole run"),
    COLUMN(energy_joules, REAL, "J", "Energy of the whole run"),
    COLUMN(power_watts, REAL, "W", "Mean power"),
    COLUMN(area_mm2, REAL, "mm2", "Area of the die"),
    COLUMN(estimated, FLAG, "bool", "Whether any kernel's cycles were extrapolated"),
    COLUMN(bottleneck, TEXT, "", "The one to which most kernel cycles belong"),
    COLUMN(warp_instructions, COUNT, "instruction", "PTX instructions that warps executed"),
    COLUMN(ipc, REAL, "instruction/cycle", "Timed warp instructions in a cycle of the whole run"),
    COLUMN(l1_hit_rate, REAL, "share", "Of sectors that loads looked up"),
    COLUMN(l2_hit_rate, REAL, "share", "Of sectors that reached L2"),
    COLUMN(dram_bytes, COUNT, "byte", "Read and written"),
    COLUMN(stop_reason, TEXT, "", "finished, or the limit that ended the run"),
    COLUMN(cause, TEXT, "", "Why it failed"),
    COLUMN(point, COUNT, "number", "The same for all workloads on one GPU; from 0"),
    COLUMN(run, TEXT, "", "The folder with its statistics and output, beside this file"),
};

_Static_assert(1 + HD_SWEEP_MAX_PARAMS + HD_COUNT(last_columns) <= HD_TABLE_MAX_COLUMNS, "room");

static hd_column_kind kind_of(const hd_param *param)
{
    return strcmp(param->unit, "bool") == 0 ? HD_COLUMN_FLAG
           : strchr(param->unit, '|')       ? HD_COLUMN_TEXT
                                            : HD_COLUMN_COUNT;
}

static hd_columns list_columns(const hd_spec *spec)
{
    hd_columns columns = {{first_column}, 1};
    for (const hd_swept *s = spec->params.items; s < spec->params.items + spec->params.count; s++) {
        const hd_node *axis = spec->axes.items[s->axis].node;
        columns.items[columns.count++] =
            (hd_column){s->name, kind_of(s->param), s->param->unit, s->param->help,
                        axis == s->node ? s->name : axis->key};
    }
    for (size_t i = 0; i < HD_COUNT(last_columns); i++)
        columns.items[columns.count++] = last_columns[i];
    return columns;
}

static json_t *value_of(const hd_swept *swept, const uint32_t *point)
{
    uint64_t value = swept->values.items[point[swept->axis]];
    hd_column_kind kind = kind_of(swept->param);
    return kind == HD_COLUMN_FLAG   ? json_boolean(value)
           : kind == HD_COLUMN_TEXT ? json_string(hd_swept_spell(swept, point).text)
                                    : json_integer((json_int_t)value);
}

static json_t *make_row(const hd_sweep *sweep, size_t run, hd_table_counts *counts)
{
    const hd_spec *spec = &sweep->spec;
    json_t *row = hd_folder_read_result(sweep->folder.text, sweep->keys[run]);
    if (row) {
        ++*(strcmp(hd_model_text(row, "status"), "ok") == 0 ? &counts->ok : &counts->failed);
        json_object_set_new(row, "run", json_string(hd_run_name(sweep->keys[run]).text));
    } else {
        counts->pending++;
        row = json_pack("{ss}", "status", "pending");
    }
    json_object_set_new(row, "workload", json_string(hd_sweep_workload_of(sweep, run)->node->key));
    json_object_set_new(row, "point", json_integer((json_int_t)(run / spec->workloads.count)));
    json_object_set_new(row, "estimated",
                        json_boolean(json_is_true(json_object_get(row, "estimated"))));
    for (size_t i = 0; i < spec->params.count; i++)
        json_object_set_new(row, spec->params.items[i].name,
                            value_of(&spec->params.items[i], hd_sweep_point_of(sweep, run)));
    return row;
}

static void write_rows(const hd_sweep *sweep, const hd_columns *columns, FILE *csv,
                       hd_table_file *hdf5, hd_table_counts *counts)
{
    json_t *heading = json_object();
    for (size_t i = 0; i < columns->count; i++)
        json_object_set_new(heading, columns->items[i].name, json_string(columns->items[i].name));
    hd_csv_print_row(csv, heading, heading);
    for (size_t run = 0; run < sweep->runs; run++) {
        json_t *row = make_row(sweep, run, counts);
        hd_csv_print_row(csv, heading, row);
        hd_table_file_add(hdf5, row);
        json_decref(row);
    }
    json_decref(heading);
}

/* A reader sees the old file or the new one, never a part. */
static bool publish(bool is_whole, const hd_path *draft, hd_error *error)
{
    hd_path path = hd_path_of("%.*s", (int)(strrchr(draft->text, '.') - draft->text), draft->text);
    bool ok = (is_whole && rename(draft->text, path.text) == 0) ||
              hd_path_fail("write", path.text, error);
    unlink(draft->text);
    return ok;
}

bool hd_sweep_write_table(const hd_sweep *sweep, hd_table_counts *counts, hd_error *error)
{
    hd_columns columns = list_columns(&sweep->spec);
    hd_path csv_draft = hd_path_of("%s/results.csv.new", sweep->folder.text);
    hd_path hdf5_draft = hd_path_of("%s/results.h5.new", sweep->folder.text);
    FILE *csv = fopen(csv_draft.text, "we");
    if (!csv)
        return hd_path_fail("write", csv_draft.text, error);
    hd_table_file *hdf5 = hd_table_file_new(hdf5_draft.text, &sweep->spec, &columns);
    if (hdf5)
        write_rows(sweep, &columns, csv, hdf5, counts);
    bool is_whole = hdf5 && !ferror(csv);
    bool has_csv = publish(fclose(csv) == 0 && is_whole, &csv_draft, error);
    return publish(hdf5 && hd_table_file_close(hdf5), &hdf5_draft, error) && has_csv;
}
