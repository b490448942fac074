/* One chunk of one counter's samples, encoded as HDF5's shuffle and deflate filters would, but many
 * times faster. Shuffled means every value's lowest byte, then every value's second, and so on. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { HD_CHUNK_SAMPLES = 128 };

typedef struct {
    uint8_t *bytes;
    size_t values;
    size_t planes; /* how many bytes of a value are in use; 0 if the chunk is all zeros */
} hd_chunk;

void hd_chunk_clear(hd_chunk *chunk);

/* Sets the bytes of value `index` from byte `plane` up. Leading zeros touch no memory. */
static inline void hd_chunk_put(hd_chunk *chunk, size_t index, size_t plane, uint32_t amount)
{
    uint8_t *lowest = chunk->bytes + index;
    for (size_t stride = chunk->values; amount; amount >>= 8)
        lowest[plane++ * stride] = (uint8_t)amount;
    if (plane > chunk->planes)
        chunk->planes = plane;
}

typedef struct hd_compressor hd_compressor;

hd_compressor *hd_compressor_new(size_t most_instances);
/* For a chunk that is not all zeros, and has only zeros after its first `filled` values. The result
 * is valid until the next call. */
const void *hd_chunk_compress(hd_compressor *compressor, const hd_chunk *chunk, size_t filled,
                              size_t *size);
