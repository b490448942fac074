/* One way onto someone else's bus. platforms/tlm/ implements it with a TLM-2.0 socket. */
#pragma once

#include "ports/clock.h"

#include <stdbool.h>
#include <stddef.h>

/* It is a power of two long, at most a line, and aligned to its length. */
typedef struct {
    uint64_t address;
    uint32_t length, ticket;
    const uint8_t *written; /* NULL for a read */
    bool partial;           /* only the bytes that have a bit in `enabled` are written */
    __uint128_t enabled;
} hd_transfer;

typedef struct hd_bus_port hd_bus_port;

struct hd_bus_port {
    const char *name;
    /* Keeps a copy, and may finish it before returning. */
    void (*start)(hd_bus_port *port, const hd_transfer *transfer);
    /* Takes no time. False if the bus does not do it. */
    bool (*debug)(hd_bus_port *port, bool writes, uint64_t address, uint8_t *data, size_t size);
    /* Drops the transfers that have not begun. The others go on, but `finish` hears of none. */
    void (*abandon)(hd_bus_port *port);
    /* Whether any transfer, abandoned or not, is still on the bus. */
    bool (*busy)(const hd_bus_port *port);
    /* Stops waiting for abandoned transfers, which will never be answered. */
    void (*give_up)(hd_bus_port *port);

    /* The user of the port sets these. A transfer ends `delay` from now, with a read's `data`.
     * `refusal` is NULL, or says how it failed. */
    void (*finish)(void *user, uint32_t ticket, const uint8_t *data, const char *refusal,
                   hd_time delay);
    void *user;
};

/* The parameters bus.* that concern ports. */
typedef struct {
    uint32_t count;
    bool loose, dmi, early_completion;
    hd_time response_time;
} hd_bus_port_options;
