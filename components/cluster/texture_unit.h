/* What the load/store unit asks of the texture unit, which is set up by the SM's first fetch. */
#pragma once

#include "components/cluster/sm_state.h"
#include "isa/texture/texture.h"

bool hd_texture_has_room(sm_state *s);
/* Plans the fetch for `s->lsu.flight`, and returns how many texels it needs from memory. */
uint16_t hd_texture_begin(sm_state *s, const sm_queued *entry);
/* Fills in the line and sectors of that fetch's next request. Returns whether more will follow. */
bool hd_texture_request(sm_state *s, hd_header *request);
/* Returns how many texels the response brought. */
unsigned hd_texture_unpack(const sm_state *s, uint32_t flight, const hd_packet *response);
/* Once all have come: puts the results in that flight, and returns when they can be read. */
hd_cycle hd_texture_filter(sm_state *s, uint32_t number);
void hd_texture_release(sm_state *s);
