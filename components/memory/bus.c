#include "components/memory/bus.h"

/* How much of the window the allocations take, from its start. */
static uint64_t heap_size(const hd_bus *bus)
{
    size_t count = bus->bounds->count;
    while (count && !hd_is_device_memory(bus->bounds->ranges[count - 1].start))
        count--;
    const hd_range *ranges = bus->bounds->ranges;
    return count ? ranges[count - 1].start + ranges[count - 1].size - bus->origin : 0;
}

bool hd_bus_place(const hd_bus *bus, uint64_t line, uint64_t *address)
{
    if (bus->wraps) {
        *address = bus->base + (line - bus->origin) % bus->size;
        return true;
    }
    if (line < HD_LOCAL_BASE) {
        *address = bus->base + (line - bus->origin);
        return line - bus->origin < bus->size;
    }
    uint64_t depth = line - HD_LOCAL_BASE + HD_LINE;
    *address = bus->base + bus->size - depth;
    return heap_size(bus) + depth <= bus->size;
}

bool hd_bus_is_mirrored(hd_bus *bus)
{
    if (HD_UNLIKELY(bus->back_door == HD_BUS_UNTRIED)) {
        uint8_t data[HD_LINE];
        hd_bus_port *port = bus->ports[0];
        bus->back_door = port->debug(port, false, bus->base, data, bus->max_length)
                             ? HD_BUS_DEBUGS
                             : HD_BUS_MIRRORED;
    }
    return bus->back_door == HD_BUS_MIRRORED;
}

static bool patch_line(const hd_bus *bus, const hd_patch *patch, uint64_t line, uint64_t *refused)
{
    uint64_t address = 0;
    if (!hd_bus_place(bus, line, &address))
        return true; /* a kernel that goes there faults */
    hd_bus_port *port = bus->ports[0];
    for (hd_bytes bytes = hd_bytes_in(patch->range, line); bytes;) {
        hd_range run = hd_bytes_take(&bytes, bus->max_length);
        uint64_t at = line + run.start - patch->range.start;
        uint8_t written[HD_LINE] = {0};
        if (patch->write_from)
            memcpy(written, patch->write_from + at, run.size);
        *refused = address + run.start;
        if (!port->debug(port, !patch->read_into, *refused,
                         patch->read_into ? patch->read_into + at : written, run.size))
            return false;
    }
    return true;
}

bool hd_bus_patch(hd_bus *bus, const hd_patch *patch, uint64_t *refused)
{
    if (!hd_is_device_memory(patch->range.start) || hd_bus_is_mirrored(bus)) {
        hd_storage_patch(bus->storage, patch);
        return true;
    }
    uint64_t end = patch->range.start + patch->range.size;
    for (uint64_t line = patch->range.start / HD_LINE * HD_LINE; line < end; line += HD_LINE)
        if (!patch_line(bus, patch, line, refused))
            return false;
    return true;
}

hd_bytes hd_bytes_of_sectors(unsigned sectors)
{
    hd_bytes bytes = 0;
    HD_EACH_BIT(sector, sectors)
        bytes |= hd_bytes_at(sector * HD_SECTOR, HD_SECTOR);
    return bytes;
}

hd_bytes hd_bytes_in(hd_range range, uint64_t line)
{
    uint64_t start = hd_max(line, range.start),
             end = hd_min(line + HD_LINE, range.start + range.size);
    return start < end ? hd_bytes_at(start - line, end - start) : 0;
}

hd_bytes hd_bytes_widened(hd_bytes bytes, size_t granule)
{
    for (size_t offset = 0; granule > 1 && offset < HD_LINE; offset += granule)
        if (bytes & hd_bytes_at(offset, granule))
            bytes |= hd_bytes_at(offset, granule);
    return bytes;
}

hd_range hd_bytes_take(hd_bytes *bytes, size_t most)
{
    uint64_t low = (uint64_t)*bytes;
    size_t offset = low ? hd_lowest_bit(low) : 64 + hd_lowest_bit((uint64_t)(*bytes >> 64));
    size_t length = hd_bit(hd_lowest_bit(offset | most));
    while (~*bytes & hd_bytes_at(offset, length))
        length /= 2;
    *bytes &= ~hd_bytes_at(offset, length);
    return (hd_range){offset, length};
}
