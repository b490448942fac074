#include "isa/trace/reader.h"

#include "base/bits.h"
#include "isa/trace/scan.h"
#include "isa/trace/warps.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t volume(hd_dim dim)
{
    return (uint64_t)dim.x * dim.y * dim.z;
}

static bool open_file(hd_trace_reader *reader, hd_trace_header *header, hd_error *error)
{
    reader->lines = hd_lines_open(reader->path, error);
    return reader->lines && hd_trace_read_header(reader->lines, &reader->arena, header, error);
}

static void close_file(hd_trace_reader *reader)
{
    hd_lines_close(reader->lines);
    reader->lines = NULL;
}

hd_trace *hd_trace_new(const char *path, hd_error *error)
{
    hd_trace_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        (void)hd_fail_no_memory(error);
        return NULL;
    }
    pthread_mutex_init(&reader->lock, NULL);
    reader->path = hd_arena_text(&reader->arena, path, strlen(path));
    if (!(reader->path ? open_file(reader, &reader->header, error) : hd_fail_no_memory(error))) {
        hd_trace_free(&reader->trace);
        return NULL;
    }
    close_file(reader);

    const hd_trace_header *header = &reader->header;
    reader->instructions.target = (uint32_t)header->target;
    /* A larger block is refused at its launch. */
    reader->warps =
        (uint32_t)hd_min(hd_div_ceil(volume(header->block), HD_LANES), HD_MAX_BLOCK_WARPS);
    reader->trace = (hd_trace){
        .kernel = {.source = &hd_trace_source,
                   .name = header->name,
                   .shared_bytes = (uint32_t)header->shared_bytes,
                   .needs_stack = true,
                   .registers = (uint32_t)hd_max(header->registers, 1),
                   .scoreboard_entries = HD_SASS_ENTRIES,
                   .target = (uint32_t)header->target},
        .grid = header->grid,
        .block = header->block,
        .stream = header->stream,
    };
    return &reader->trace;
}

static void free_block(hd_trace_reader *reader, hd_recorded_block *block)
{
    for (size_t i = 0; i < reader->warps; i++)
        hd_tape_free(&block->tapes[i], &reader->spool);
}

void hd_trace_free(hd_trace *trace)
{
    hd_trace_reader *reader = (hd_trace_reader *)trace;
    if (!reader)
        return;
    for (size_t i = 0; i < reader->early.count; i++)
        free_block(reader, &reader->early.items[i]);
    free(reader->early.items);
    close_file(reader);
    hd_spool_free(&reader->spool);
    free(reader->instructions.listed.items);
    hd_arena_free(&reader->instructions.arena);
    hd_arena_free(&reader->arena);
    pthread_mutex_destroy(&reader->lock);
    free(reader);
}

/* ---- Blocks */

static bool refuse(hd_trace_reader *reader, const hd_text *line, const char *expected)
{
    hd_scan_fail(line, expected, &reader->failure);
    return hd_lines_blame(reader->lines, &reader->failure);
}

static bool next_line(hd_trace_reader *reader, hd_text *line)
{
    return hd_trace_next_line(reader->lines, line, &reader->failure);
}

/* The next line must be this one. */
static bool expect(hd_trace_reader *reader, const char *words)
{
    hd_text line;
    if (!next_line(reader, &line))
        return false;
    hd_text rest = line;
    return (line.at && hd_scan_words(&rest, words) && hd_scan_done(&rest)) ||
           refuse(reader, &line, words);
}

static bool read_count(hd_trace_reader *reader, const char *key, uint64_t least, uint64_t most,
                       uint64_t *count)
{
    hd_text line;
    if (!next_line(reader, &line))
        return false;
    hd_text rest = line;
    if (line.at && hd_scan_words(&rest, key) && hd_scan_decimal(&rest, count) &&
        hd_scan_done(&rest) && *count >= least && *count <= most)
        return true;
    char expected[64];
    if (least == most)
        snprintf(expected, sizeof expected, "`%s %" PRIu64 "`", key, least);
    else
        snprintf(expected, sizeof expected, "`%s COUNT`", key);
    return refuse(reader, &line, expected);
}

static bool read_position(hd_trace_reader *reader)
{
    hd_dim grid = reader->header.grid, found;
    uint64_t index = reader->blocks_read;
    hd_dim due = {(uint32_t)(index % grid.x), (uint32_t)(index / grid.x % grid.y),
                  (uint32_t)(index / grid.x / grid.y)};
    hd_text line;
    if (!next_line(reader, &line))
        return false;
    hd_text rest = line;
    if (line.at && hd_scan_words(&rest, "thread block =") &&
        hd_scan_triple(&rest, &found.x, &found.y, &found.z) && hd_scan_done(&rest) &&
        memcmp(&found, &due, sizeof due) == 0)
        return true;
    char expected[64];
    snprintf(expected, sizeof expected, "`thread block = %" PRIu32 ",%" PRIu32 ",%" PRIu32 "`",
             due.x, due.y, due.z);
    return refuse(reader, &line, expected);
}

static bool read_warp(hd_trace_reader *reader, uint64_t index, hd_tape *tape)
{
    hd_error *error = &reader->failure;
    uint64_t count = 0;
    if (!read_count(reader, "warp =", index, index, &count) ||
        !read_count(reader, "insts =", 0, UINT64_MAX, &count))
        return false;
    for (hd_text line; count; count--) {
        if (!next_line(reader, &line))
            return false;
        if (!line.at)
            return refuse(reader, &line, "an instruction");
        hd_record *record = hd_spool_room(&reader->spool, error);
        if (!record ||
            !hd_record_parse(line, &reader->header, &reader->instructions, record, error))
            return hd_lines_blame(reader->lines, error);
        hd_spool_keep(&reader->spool, record);
    }
    return hd_spool_cut(&reader->spool, tape, error) || hd_lines_blame(reader->lines, error);
}

static bool read_end(hd_trace_reader *reader)
{
    hd_text line;
    if (!next_line(reader, &line) ||
        (line.at && !refuse(reader, &line, "the file to end with the grid's last block")))
        return false;
    close_file(reader);
    return true;
}

static bool read_block(hd_trace_reader *reader, hd_recorded_block *block)
{
    hd_trace_header again;
    *block = (hd_recorded_block){.index = reader->blocks_read};
    bool ok = (block->index ? expect(reader, "#BEGIN_TB")
                            : open_file(reader, &again, &reader->failure)) &&
              read_position(reader);
    for (size_t i = 0; ok && i < reader->warps; i++)
        ok = read_warp(reader, i, &block->tapes[i]);
    ok = ok && expect(reader, "#END_TB") &&
         (block->index + 1 < volume(reader->header.grid) || read_end(reader));
    if (ok)
        reader->blocks_read++;
    else
        free_block(reader, block);
    return ok;
}

static bool take(hd_trace_reader *reader, uint64_t index, hd_recorded_block *block)
{
    for (size_t i = 0; i < reader->early.count; i++) {
        if (reader->early.items[i].index == index) {
            *block = reader->early.items[i];
            reader->early.items[i] = reader->early.items[--reader->early.count];
            return true;
        }
    }
    while (reader->failure.status == HD_OK && read_block(reader, block)) {
        if (block->index == index)
            return true;
        if (!hd_list_push(&reader->early, *block)) {
            free_block(reader, block);
            (void)hd_fail_no_memory(&reader->failure);
        }
    }
    return false;
}

bool hd_trace_take_block(hd_trace_reader *reader, uint64_t index, hd_recorded_block *block)
{
    pthread_mutex_lock(&reader->lock);
    bool taken = take(reader, index, block);
    pthread_mutex_unlock(&reader->lock);
    return taken;
}
