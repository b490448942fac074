#include "waveforms/hdf5/chunk.h"

#include "base/list.h"
#include "waveforms/hdf5/reply.h"

#include <endian.h>
#include <isa-l/igzip_lib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* More than deflate adds to data that it cannot shrink, with the doubling below. */
enum { HEADROOM = 1024 };

/* Zeros, compressed. */
typedef struct {
    size_t zeros;
    HD_LIST(uint8_t) packed;
} tail;

struct hd_compressor {
    struct isal_zstream stream;
    uint8_t *zeros, *packed;      /* for the largest chunk */
    size_t capacity, size;        /* of `packed` */
    tail tails[sizeof(uint64_t)]; /* the last for each number of planes */
};

void hd_chunk_clear(hd_chunk *chunk)
{
    memset(chunk->bytes, 0, chunk->planes * chunk->values);
    chunk->planes = 0;
}

hd_compressor *hd_compressor_new(size_t most_instances)
{
    size_t most_bytes = most_instances * HD_CHUNK_SAMPLES * sizeof(uint64_t);
    hd_compressor *compressor = hd_zeroed(1, sizeof *compressor);
    compressor->capacity = 2 * most_bytes + HEADROOM;
    compressor->packed = hd_allocated(malloc(compressor->capacity));
    compressor->zeros = hd_zeroed(most_bytes, 1);
    return compressor;
}

static void append(hd_compressor *compressor, const void *bytes, size_t size)
{
    memcpy(compressor->packed + compressor->size, bytes, size);
    compressor->size += size;
}

static void append_deflated(hd_compressor *compressor, uint8_t *bytes, size_t size, bool last)
{
    struct isal_zstream *stream = &compressor->stream;
    isal_deflate_stateless_init(stream);
    stream->level = 0; /* fixed Huffman tables: making better ones would triple the time */
    stream->flush = last ? NO_FLUSH : FULL_FLUSH;
    stream->end_of_stream = last;
    stream->next_in = bytes;
    stream->avail_in = (uint32_t)size;
    stream->next_out = compressor->packed + compressor->size;
    stream->avail_out = (uint32_t)(compressor->capacity - compressor->size);
    if (isal_deflate_stateless(stream) != COMP_OK)
        hd_reply_failure("samples could not be compressed");
    compressor->size += stream->total_out;
}

static void append_zeros(hd_compressor *compressor, tail *last, size_t zeros)
{
    if (last->zeros == zeros) {
        append(compressor, last->packed.items, last->packed.count);
        return;
    }
    size_t start = compressor->size;
    append_deflated(compressor, compressor->zeros, zeros, true);
    last->zeros = zeros;
    last->packed.count = compressor->size - start;
    if (!hd_list_reserve(&last->packed.items, &last->packed.capacity, last->packed.count, 1))
        hd_allocated(NULL);
    memcpy(last->packed.items, compressor->packed + start, last->packed.count);
}

/* RFC 1950, section 8.2: a zero leaves the low sum as it is, and adds it to the high one. */
static uint32_t adler_after_zeros(uint32_t adler, size_t zeros)
{
    enum { MODULUS = 65521 };
    uint32_t low = adler & UINT16_MAX;
    return (uint32_t)(((adler >> 16) + zeros * low) % MODULUS) << 16 | low;
}

/* Most of a chunk is the zeros of its upper planes. They are packed apart, and seldom. */
const void *hd_chunk_compress(hd_compressor *compressor, const hd_chunk *chunk, size_t filled,
                              size_t *size)
{
    static const uint8_t zlib_header[] = {0x78, 0x01};
    size_t used = (chunk->planes - 1) * chunk->values + filled;
    size_t zeros = chunk->values * sizeof(uint64_t) - used;
    compressor->size = 0;
    append(compressor, zlib_header, sizeof zlib_header);
    append_deflated(compressor, chunk->bytes, used, !zeros);
    if (zeros)
        append_zeros(compressor, &compressor->tails[chunk->planes - 1], zeros);
    uint32_t check = htobe32(adler_after_zeros(isal_adler32(1, chunk->bytes, used), zeros));
    append(compressor, &check, sizeof check);
    *size = compressor->size;
    return compressor->packed;
}
