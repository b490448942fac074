#include "components/packet.h"

#define PACKET_KINDS "read|write|atomic|reduce|flush|invalidate|new_kernel|data|old_values|done"

#define PACKET_PROBES(X) /* name, bits, unit, help */                 \
    X(kind, 0, PACKET_KINDS, "What the packet asks or answers")       \
    X(address, 48, "bits", "Of its line")                             \
    X(sectors, 4, "bits", "The sectors of the line that it is about") \
    X(id, 32, "bits", "The request that caused it: 12 bits of source, 20 of sequence")

typedef struct {
    PACKET_PROBES(HD_FIELD)
} packet_values;

static hd_cycle read_packet(void *self, hd_cycle now, void *values, size_t parts)
{
    (void)now, (void)parts;
    const hd_header *header = self;
    *(packet_values *)values = (packet_values){header->kind, header->address, header->sectors,
                                               header->id ? header->id : HD_NO_VALUE};
    return HD_NEVER;
}

static const hd_probe_set packet_probes = {HD_PROBES(PACKET_PROBES), .read = read_packet};
HD_DEFINE_PROBED_MESSAGE(hd_packet, &packet_probes);

void hd_copy_bytes(uint8_t *to, const uint8_t *from, size_t sector, uint32_t bytes)
{
    to += sector * HD_SECTOR;
    from += sector * HD_SECTOR;
    if (bytes == UINT32_MAX) {
        memcpy(to, from, HD_SECTOR);
        return;
    }
    HD_EACH_BIT(byte, bytes)
        to[byte] = from[byte];
}
