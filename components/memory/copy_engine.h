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
    uint8_t byte; /* to fill with */
    uint64_t to, from, size;
    uint8_t *host_to;
    const uint8_t *host_from;
    void *ticket; /* the host's own */
} hd_copy;
HD_MESSAGE(hd_copy);

typedef struct {
    hd_address_map map;
    uint16_t endpoint;
    hd_journal *journal; /* of its copies, by ticket; may be NULL */
} hd_copy_setup;

extern const hd_class hd_copy_engine;
