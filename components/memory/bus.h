/* Device memory that lies in someone else's model: the ports that reach it, where device addresses
 * fall on its bus, and the back door. */
#pragma once

#include "components/memory/bus_port.h"
#include "components/memory/storage.h"

enum { HD_MAX_BUS_PORTS = 64 };

typedef enum { HD_BUS_WORKS, HD_BUS_OUTSIDE, HD_BUS_REFUSED, HD_BUS_SILENT } hd_bus_trouble;

typedef struct {
    hd_bus_port *ports[HD_MAX_BUS_PORTS + 1]; /* ending in NULL */
    uint64_t base, size;                      /* the window, in whole lines */
    void (*end)(void);                        /* tells the models that the run is over; or NULL */

    /* The rest belongs to one machine. */
    uint64_t origin; /* the device address of the window's start */
    bool wraps;      /* every address falls in the window, since data does not matter */
    const hd_bounds *bounds;
    /* Holds the host's own memory; and without debug transport, a mirror of all that the GPU and
     * the back door have written. */
    const hd_storage *storage;
    enum { HD_BUS_UNTRIED, HD_BUS_DEBUGS, HD_BUS_MIRRORED } back_door;
    uint64_t max_length;
    hd_bus_trouble trouble; /* the first, */
    uint64_t troubled;      /* and its bus address, or its device address if it has none */
} hd_bus;

/* Managed and pinned memory is the host's, and never on the bus. */
static inline bool hd_is_device_memory(uint64_t address)
{
    return address < HD_HOST_BASE || address >= HD_LOCAL_BASE;
}

/* Where a line is on the bus; false if outside the window. The heap rises from the window's start,
 * and threads' local memory comes down from its end. */
bool hd_bus_place(const hd_bus *bus, uint64_t line, uint64_t *address);

/* The first call finds out, by trying. */
bool hd_bus_is_mirrored(hd_bus *bus);

/* Applies a patch to the memory itself or, if that is mirrored, to the mirror. Gives false if debug
 * transport is refused, with the bus address. */
bool hd_bus_patch(hd_bus *bus, const hd_patch *patch, uint64_t *refused);

/* ---- Cutting a line into transfers */

/* A bit for each byte of a line. */
typedef __uint128_t hd_bytes;

static inline hd_bytes hd_bytes_at(size_t offset, size_t length)
{
    return ~(hd_bytes)0 >> (HD_LINE - length) << offset;
}

hd_bytes hd_bytes_of_sectors(unsigned sectors);
/* The bytes of the line that a range covers. */
hd_bytes hd_bytes_in(hd_range range, uint64_t line);
/* Adds the other bytes of each aligned `granule` that has any. */
hd_bytes hd_bytes_widened(hd_bytes bytes, size_t granule);
/* Takes out the first run that is aligned to its length, a power of two up to `most`. */
hd_range hd_bytes_take(hd_bytes *bytes, size_t most);
