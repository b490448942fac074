/* The host's way into memory: it takes no time, sees through the caches and moves no tag. */
#include "components/cluster/l1.h"
#include "components/memory/bridge.h"
#include "components/memory/dram.h"
#include "components/memory/l2.h"
#include "platforms/gpu/machine.h"

void hd_machine_patch(const hd_machine *machine, const hd_patch *patch)
{
    size_t first = 0, end = machine->map.slices.value,
           per_channel = machine->map.slices_per_channel.value;
    if (patch->range.start % HD_LINE + patch->range.size <= HD_LINE) {
        first = hd_slice_of(&machine->map, patch->range.start);
        end = first + 1;
    }
    /* The oldest copy goes first, so that a read is left with the newest. */
    if (machine->bus)
        hd_bridges_patch(machine->bridges.items, machine->bridges.count, patch);
    else
        hd_storage_patch(machine->storage, patch);
    if (machine->untimed.active)
        return;
    for (size_t i = first / per_channel; i < machine->channels.count && i * per_channel < end; i++)
        hd_dram_patch(machine->channels.items[i], patch);
    hd_parts_patch(&machine->parts, HD_PLACE_DRAM, HD_PLACE_L2, patch);
    for (size_t i = first; i < hd_min(end, machine->slices.count); i++)
        hd_l2_patch(machine->slices.items[i], patch);
    hd_parts_patch(&machine->parts, HD_PLACE_L2_REQUEST, HD_PLACE_L1_REQUEST, patch);
}

/* Between the storage and the plugins above L2, or those below it. */
static void patch_parts(const hd_machine *machine, hd_range span, const hd_ranges *allocations,
                        bool above_l2, bool reads)
{
    for (size_t i = 0; machine->parts.count && i < allocations->count; i++) {
        uint64_t at = allocations->items[i].start, end = at + allocations->items[i].size;
        while (at >= span.start && at < end) {
            uint8_t *bytes = hd_storage_at(machine->storage, at);
            hd_range piece = {at, hd_min(end - at, HD_STORAGE_CHUNK - at % HD_STORAGE_CHUNK)};
            hd_parts_patch(&machine->parts, above_l2 ? HD_PLACE_L2_REQUEST : HD_PLACE_DRAM,
                           above_l2 ? HD_PLACE_L1_REQUEST : HD_PLACE_L2,
                           &(hd_patch){piece, reads ? bytes : NULL, reads ? NULL : bytes});
            at += piece.size;
        }
    }
}

bool hd_machine_publish(const hd_machine *machine, hd_range span, const hd_ranges *allocations)
{
    for (size_t i = 0; i < machine->channels.count; i++)
        hd_dram_publish(machine->channels.items[i], span);
    for (size_t i = 0; i < machine->bridges.count; i++)
        hd_bridge_publish(machine->bridges.items[i], span);
    patch_parts(machine, span, allocations, false, true);
    bool cached = machine->parts.count;
    for (size_t i = 0; i < machine->slices.count; i++)
        cached = hd_l2_publish(machine->slices.items[i], span, machine->storage) || cached;
    patch_parts(machine, span, allocations, true, true);
    return cached;
}

void hd_machine_reload(const hd_machine *machine, hd_range span, const hd_ranges *allocations)
{
    patch_parts(machine, span, allocations, false, false);
    for (size_t i = 0; i < machine->slices.count; i++)
        hd_l2_reload(machine->slices.items[i], span, machine->storage);
    patch_parts(machine, span, allocations, true, false);
}

static void read_line(void *machine, uint64_t address, uint8_t data[HD_LINE])
{
    hd_machine_patch(machine, &(hd_patch){.range = {address, HD_LINE}, .read_into = data});
}

void hd_machine_refresh_caches(hd_machine *machine)
{
    for (size_t i = 0; i < machine->caches.count; i++)
        hd_l1_refresh(machine->caches.items[i], read_line, machine);
}

static void touch_line(const hd_machine *machine, uint64_t line, unsigned sectors, bool writes)
{
    if (sectors)
        hd_l2_touch(machine->slices.items[hd_slice_of(&machine->map, line)], line, sectors, writes);
}

void hd_machine_warm(const void *machine, const hd_access *access)
{
    uint64_t line = 0;
    unsigned sectors = 0;
    HD_EACH_BIT(lane, access->lanes & ~access->local_lanes) {
        uint64_t address = access->address[lane];
        if (address - line >= HD_LINE) {
            touch_line(machine, line, sectors, access->kind != HD_LOAD);
            line = address - address % HD_LINE;
            sectors = 0;
        }
        sectors |= 1U << (address - line) / HD_SECTOR;
    }
    touch_line(machine, line, sectors, access->kind != HD_LOAD);
}
