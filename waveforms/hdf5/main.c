/* heddle-hdf5 PATH: writes the messages of waveforms/stats_messages.h to an HDF5 file.
 * The simulator starts it, and it ends when the simulator does. */
#include "base/bits.h"
#include "base/list.h"
#include "base/pages.h"
#include "waveforms/hdf5/counters.h"
#include "waveforms/hdf5/kernels.h"
#include "waveforms/hdf5/profile.h"
#include "waveforms/hdf5/reply.h"
#include "waveforms/hdf5/snapshot.h"

#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1, READ_BYTES = 64 * 1024 };

/* A snapshot copies the whole file, so a large file has fewer of them. */
enum { SNAPSHOT_MILLISECONDS = 500, SNAPSHOT_BYTES_PER_MILLISECOND = 32 * 1024 };

typedef struct {
    void *unused_heap;
    HD_LIST(char) inbox;
    hd_objects objects;
    hd_snapshots snapshots;
    hd_kernel_tables kernels;
    hd_counter_sets *counters;
    hd_profile_tables *profile; /* or NULL */
    uint64_t *shares;

    bool stale; /* the last snapshot lacks something */
    uint64_t next_snapshot_at;
} writer;

/* ---- Reading a message */

typedef struct {
    const char *next, *end;
} message;

static void take(message *m, void *value, size_t size)
{
    memcpy(value, m->next, size);
    m->next += size;
}

static uint64_t take_number(message *m)
{
    uint64_t number;
    take(m, &number, sizeof number);
    return number;
}

static const char *take_text(message *m)
{
    const char *text = m->next;
    m->next += strlen(text) + 1;
    return text;
}

/* A count and as many rows, which are to be freed. */
static void *take_rows(message *m, size_t row_size, size_t *count)
{
    *count = take_number(m);
    void *rows = hd_zeroed(*count, row_size);
    take(m, rows, *count * row_size);
    return rows;
}

static hd_counter_group take_group(message *m)
{
    hd_counter_group group = {.name = take_text(m)};
    group.instances = take_number(m);
    group.counter_count = take_number(m);
    hd_counter *counters = hd_zeroed(group.counter_count, sizeof *counters);
    for (size_t i = 0; i < group.counter_count; i++) {
        counters[i].name = take_text(m);
        counters[i].unit = take_text(m);
        counters[i].help = take_text(m);
    }
    group.counters = counters;
    return group;
}

/* ---- Acting on it */

static void publish(writer *w, bool is_last)
{
    hd_counter_sets_flush(w->counters, is_last);
    hd_kernel_tables_flush(&w->kernels);
    if (w->profile)
        hd_profile_tables_flush(w->profile);
    uint64_t size = hd_snapshots_publish(&w->snapshots);
    w->stale = false;
    w->next_snapshot_at = hd_stats_milliseconds() +
                          hd_max(SNAPSHOT_MILLISECONDS, size / SNAPSHOT_BYTES_PER_MILLISECOND);
}

static void write_head(const hd_objects *objects, hid_t file, message *m)
{
    hd_attribute_new(file, "format_version", H5T_NATIVE_INT, objects->scalar,
                     &(int){FORMAT_VERSION});
    hd_attribute_new_text(objects, file, "heddle_version", take_text(m));
    hd_attribute_new_text(objects, file, "stop_reason", "running");

    hid_t config = H5Dcreate2(file, "config", objects->text, objects->scalar, H5P_DEFAULT,
                              objects->dataset_properties, H5P_DEFAULT);
    hd_attribute_new_text(objects, config, "gpu", take_text(m));
    hd_attribute_new_text(objects, config, "mode", take_text(m));
    const char *text = take_text(m);
    H5Dwrite(config, objects->text, H5S_ALL, H5S_ALL, objects->transfer, &text);
    H5Dclose(config);
}

static void begin(writer *w, message *m)
{
    /* The names in it are needed for the whole run. */
    size_t size = (size_t)(m->end - m->next);
    m->next = memcpy(hd_zeroed(size, 1), m->next, size);
    m->end = m->next + size;

    hid_t file = w->snapshots.file;
    write_head(&w->objects, file, m);
    size_t count = take_number(m);
    hd_counter_group *groups = hd_zeroed(count, sizeof *groups);
    for (size_t i = 0; i < count; i++)
        groups[i] = take_group(m);
    w->kernels = hd_kernel_tables_new(&w->objects, file, groups, count);
    w->shares = hd_zeroed(w->kernels.counter_count, sizeof(uint64_t));
    w->counters = hd_counter_sets_new(&w->objects, file);

    /* The simulator waits only until the path has proved writable. */
    publish(w, false);
    hd_reply_ok();
    hd_counter_sets_declare(w->counters, groups, count);
}

static void add_sample(writer *w, message *m)
{
    uint64_t cycle = take_number(m);
    hd_counter_sets_sample(w->counters, cycle, m->next,
                           (size_t)(m->end - m->next) / sizeof(hd_stats_change));
}

static void add_kernel(writer *w, message *m)
{
    hd_kernel_record record = {.name = take_text(m), .counters = w->shares};
#define TAKE_FIELD(name, ...) record.name = take_number(m);
    HD_KERNEL_FIELDS(TAKE_FIELD)
#undef TAKE_FIELD
    take(m, w->shares, w->kernels.counter_count * sizeof *w->shares);
    hd_kernel_tables_add(&w->kernels, &record);
}

static void add_file(writer *w, message *m)
{
    uint64_t number = take_number(m);
    hd_profile_file file = {.name = take_text(m)};
    file.kind = take_text(m);
    file.text = take_text(m);
    hd_profile_tables_set_file(w->profile, number, &file);
}

static void add_profile(writer *w, message *m)
{
    hd_profile_record record = {.kernel.name = take_text(m)};
#define TAKE_FIELD(name, ...) record.kernel.name = take_number(m);
    HD_PROFILE_KERNEL_FIELDS(TAKE_FIELD)
#undef TAKE_FIELD
    record.lines = take_rows(m, sizeof *record.lines, &record.line_count);
    record.bins = take_rows(m, sizeof *record.bins, &record.bin_count);
    hd_profile_tables_set_launch(w->profile, &record);
}

static _Noreturn void end(writer *w, const char *stop_reason)
{
    if (w->counters) {
        H5Adelete(w->snapshots.file, "stop_reason");
        hd_attribute_new_text(&w->objects, w->snapshots.file, "stop_reason", stop_reason);
        publish(w, true);
        hd_reply_ok();
    }
    _exit(EXIT_SUCCESS); /* closing the working file would be wasted work */
}

static void handle(writer *w, hd_stats_kind kind, message *m)
{
    switch (kind) {
    case HD_STATS_BEGIN:
        begin(w, m);
        break;
    case HD_STATS_SAMPLE:
        add_sample(w, m);
        break;
    case HD_STATS_KERNEL:
        add_kernel(w, m);
        break;
    case HD_STATS_BEGIN_PROFILE:
        w->profile = hd_profile_tables_new(&w->objects, w->snapshots.file, take_number(m));
        break;
    case HD_STATS_FILE:
        add_file(w, m);
        break;
    case HD_STATS_PROFILE:
        add_profile(w, m);
        break;
    case HD_STATS_END:
        end(w, take_text(m));
    }
    w->stale = true;
}

/* ---- Waiting for the next */

/* Leaves only the start of an incomplete message in the inbox. */
static void handle_inbox(writer *w)
{
    message rest = {w->inbox.items, w->inbox.items + w->inbox.count};
    for (hd_stats_header header; (size_t)(rest.end - rest.next) >= sizeof header;) {
        message m = rest;
        take(&m, &header, sizeof header);
        if ((size_t)(m.end - m.next) < header.size)
            break;
        rest.next = m.end = m.next + header.size;
        handle(w, header.kind, &m);
    }
    w->inbox.count = (size_t)(rest.end - rest.next);
    memmove(w->inbox.items, rest.next, w->inbox.count);
}

static void receive(writer *w)
{
    if (!hd_list_reserve(&w->inbox.items, &w->inbox.capacity, w->inbox.count + READ_BYTES, 1))
        hd_allocated(NULL);
    ssize_t got = read(STDIN_FILENO, w->inbox.items + w->inbox.count, READ_BYTES);
    if (got <= 0)
        end(w, "killed");
    w->inbox.count += (size_t)got;
    handle_inbox(w);
}

static _Noreturn void serve(writer *w)
{
    for (;;) {
        uint64_t now = hd_stats_milliseconds();
        struct pollfd simulator = {.fd = STDIN_FILENO, .events = POLLIN};
        if (w->stale && now >= w->next_snapshot_at)
            publish(w, false);
        else if (poll(&simulator, 1, w->stale ? (int)(w->next_snapshot_at - now) : -1) > 0)
            receive(w);
    }
}

/* Page faults on HDF5's many small allocations would be a fifth of a short run's cost. So the heap
 * is made at once, and used from a huge page's start. Returns what lies before that. */
static void *start_heap_in_huge_pages(void)
{
    enum { HEAP_BYTES = 2 * HD_HUGE_PAGE };
    mallopt(M_TOP_PAD, HD_HUGE_PAGE + HEAP_BYTES);
    mallopt(M_MMAP_THRESHOLD, HD_HUGE_PAGE);
    char *start = hd_allocated(malloc(1));
    size_t gap = HD_HUGE_PAGE - (uintptr_t)start % HD_HUGE_PAGE;
    madvise((void *)((uintptr_t)start + gap), HEAP_BYTES, MADV_HUGEPAGE);
    return realloc(start, gap);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("heddle-hdf5 is started by Heddle itself: use heddle run --stats FILE\n", stderr);
        return EXIT_FAILURE;
    }
    /* A batch system signals every process of a job; we must outlast the simulator. */
    const int ignored[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
    for (size_t i = 0; i < HD_COUNT(ignored); i++)
        signal(ignored[i], SIG_IGN);

    writer w = {.unused_heap = start_heap_in_huge_pages()};
    hd_reply_to_hdf5_errors();
    w.objects = hd_objects_new();
    hd_snapshots_open(&w.snapshots, argv[1]);
    serve(&w);
}
