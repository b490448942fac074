#include "waveforms/hdf5/chunk.h"

#include "waveforms/hdf5/reply.h"

#include <isa-l/igzip_lib.h>
#include <string.h>

/* More than deflate adds to data that it cannot shrink, with the doubling below. */
enum { HEADROOM = 1024 };

struct hd_compressor {
    struct isal_zstream stream;
    uint32_t capacity;
    uint8_t packed[];
};

hd_chunk hd_chunk_new(hd_arena *arena, size_t instances)
{
    size_t values = HD_CHUNK_SAMPLES * instances;
    return (hd_chunk){.bytes = hd_allocated(hd_arena_alloc(arena, values, sizeof(uint64_t))),
                      .values = values};
}

void hd_chunk_clear(hd_chunk *chunk)
{
    memset(chunk->bytes, 0, chunk->planes * chunk->values);
    chunk->planes = 0;
}

hd_compressor *hd_compressor_new(hd_arena *arena, size_t most_instances)
{
    size_t capacity = 2 * most_instances * HD_CHUNK_SAMPLES * sizeof(uint64_t) + HEADROOM;
    hd_compressor *compressor =
        hd_allocated(hd_arena_alloc(arena, 1, sizeof *compressor + capacity));
    compressor->capacity = (uint32_t)capacity;
    return compressor;
}

const void *hd_chunk_compress(hd_compressor *compressor, const hd_chunk *chunk, size_t *size)
{
    struct isal_zstream *stream = &compressor->stream;
    isal_deflate_stateless_init(stream);
    stream->level = 0; /* fixed Huffman tables: making better ones would triple the time */
    stream->gzip_flag = IGZIP_ZLIB;
    stream->end_of_stream = 1;
    stream->next_in = chunk->bytes;
    stream->avail_in = (uint32_t)(chunk->values * sizeof(uint64_t));
    stream->next_out = compressor->packed;
    stream->avail_out = compressor->capacity;
    if (isal_deflate_stateless(stream) != COMP_OK)
        hd_reply_failure("samples could not be compressed");
    *size = stream->total_out;
    return compressor->packed;
}
