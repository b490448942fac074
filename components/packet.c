#include "components/packet.h"

HD_DEFINE_MESSAGE(hd_packet);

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
