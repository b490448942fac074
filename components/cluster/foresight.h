/* For warming the host's cache only: the answers that a cluster is about to get. They wait at its
 * crossbar output a window ahead, and reach L1 and the SM with a cycle's notice. */
#pragma once

#include "components/packet.h"

/* A packet keeps the SM's tag in its low bits all the way, and L1 adds its own above. */
enum { HD_SM_TAG_BITS = 16, HD_MOST_FORESEEN = 32 };

/* The last input of the component that feeds `in`, if that is in the same partition and takes
 * packets. Otherwise NULL, as it is for NULL. */
static inline const hd_in *hd_port_before(const hd_in *in)
{
    if (!in || in->far.remote || in->sender_count != 1)
        return NULL;
    const hd_component *sender = ((const hd_out *)in->senders[0].port)->owner;
    if (!sender->input_count)
        return NULL;
    const hd_in *before =
        (const hd_in *)((const char *)sender + sender->inputs[sender->input_count - 1]);
    return before->type == &hd_packet_type ? before : NULL;
}

static inline size_t hd_foreseen(const hd_in *in)
{
    return in ? hd_min(hd_in_count(in), HD_MOST_FORESEEN) : 0;
}
