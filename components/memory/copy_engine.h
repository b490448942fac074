#pragma once

#include "components/address_map.h"
#include "components/journal.h"

typedef enum {
    HD_COPY_IN,     /* host to device */
    HD_COPY_OUT,    /* device to host */
    HD_COPY_WITHIN, /* device to device */
    HD_COPY_FILL,
    HD_COPY_FLUSH, /* empties L2 */
} hd_copy_kind;

/* The host sends it, and gets it back when it is done. */
typedef struct {
    hd_copy_kind kind;
    uint32_t word; /* to fill with */
    uint64_t to, from, size;
    uint8_t *host_to;
    const uint8_t *host_from;
    void *ticket; /* the host's own */
} hd_copy;
HD_MESSAGE(hd_copy);

/* Writes what a fill with `word` puts at `address`. */
void hd_repeat_word(uint8_t *to, uint32_t word, uint64_t address, size_t size);

typedef struct {
    hd_address_map map;
    uint16_t endpoint;
    hd_journal *journal; /* of its copies, by ticket; may be NULL */
} hd_copy_setup;

extern const hd_class hd_copy_engine;
