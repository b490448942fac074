/* The messages that a plugin's component handles. Heddle keeps each and only lends it, so it can
 * refuse a wrong one before it does harm, name a lost one, and show the host the data in it. A
 * request that is sent on stays here until its response comes, with its number as the tag. */
#include "platforms/gpu/plugins/part.h"

#include <inttypes.h>

enum {
    CAPACITY = 16384,
    FOR_RESPONSES = 1024, /* of that: requests must not use up the room for what ends them */
    PATIENCE = 1000000,   /* cycles for which a part may hold one message */
};

struct hd_lent_message {
    hd_message lent; /* first, so that the plugin's pointer is ours */
    hd_packet packet;
    hd_cycle since;
    uint16_t older, newer;
    bool is_held, is_own;
    bool goes_nowhere; /* the response to a request whose sender expects none */
};

bool hd_messages_init(hd_part_state *s, hd_arena *arena)
{
    s->messages = hd_pool_init(&s->pool, CAPACITY, sizeof *s->messages, arena);
    return s->messages;
}

/* ---- Kinds */

static bool is_response(unsigned kind)
{
    return kind == HD_PACKET_DATA || kind == HD_PACKET_OLD_VALUES || kind == HD_PACKET_DONE;
}

static hd_message_kind kind_to_show(unsigned request)
{
    switch (request) {
    case HD_PACKET_READ:
        return HD_MESSAGE_READ;
    case HD_PACKET_WRITE:
        return HD_MESSAGE_WRITE;
    case HD_PACKET_ATOMIC:
    case HD_PACKET_REDUCE:
        return HD_MESSAGE_ATOMIC;
    default:
        return HD_MESSAGE_FLUSH;
    }
}

static bool faces_dram(const hd_part_state *s)
{
    return s->setup.plugin->place >= HD_PLACE_L2;
}

/* DRAM acknowledges no write, and an SM's cache no invalidation. */
static bool is_answered(unsigned request, bool by_dram)
{
    return request != HD_PACKET_INVALIDATE && request != HD_PACKET_NEW_KERNEL &&
           !(request == HD_PACKET_WRITE && by_dram);
}

/* Whether what lies beyond the part can serve such a request. */
static bool can_pass_on(const hd_part_state *s, unsigned request)
{
    hd_place place = s->setup.plugin->place;
    if (faces_dram(s))
        return place != HD_PLACE_DRAM && (request == HD_PACKET_READ || request == HD_PACKET_WRITE);
    return is_answered(request, false) || (place != HD_PLACE_L1 && place != HD_PLACE_CONSTANT);
}

static const char *name_of(hd_message_kind kind)
{
    static const char *const names[] = {"a read", "a write", "an atomic", "a flush"};
    return names[kind % HD_COUNT(names)];
}

/* Always false. */
static bool blame(hd_part_state *s, hd_status status, const char *deed, const hd_lent_message *m,
                  const char *remedy)
{
    return hd_part_blame(s, status,
                         "%s %s%s of 0x%" PRIx64 ", which it has had since cycle %" PRIu64 "; %s",
                         deed, is_response(m->packet.header.kind) ? "the response to " : "",
                         name_of(m->lent.kind), m->packet.header.address, m->since, remedy);
}

/* ---- Lending */

static uint16_t number_of(const hd_part_state *s, const hd_lent_message *m)
{
    return (uint16_t)(m - s->messages);
}

static void charge(hd_part_state *s, hd_account account)
{
    if (s->setup.plugin->counters.count)
        hd_charge(&s->component, account);
    s->component.account = account;
}

static hd_message *lend(hd_part_state *s, hd_lent_message *m, hd_message_kind kind, uint64_t note)
{
    const hd_header *header = &m->packet.header;
    m->lent = (hd_message){
        .address = header->address,
        .sectors = header->sectors,
        .kind = kind,
        .direction = is_response(header->kind) ? HD_UP : HD_DOWN,
        .is_own = m->is_own,
        .is_coherent = header->flags & HD_PAST_L1,
        .id = header->id,
        .note = note,
        .data = kind == HD_MESSAGE_READ || kind == HD_MESSAGE_WRITE ? m->packet.data : NULL,
        .written = header->kind == HD_PACKET_WRITE ? m->packet.written : NULL,
    };
    m->is_held = true;
    m->since = s->part.now;
    m->older = s->newest;
    m->newer = 0;
    *(s->newest ? &s->messages[s->newest].newer : &s->oldest) = number_of(s, m);
    s->newest = number_of(s, m);
    s->part.held++;
    s->moved = true;
    charge(s, header->account);
    return &m->lent;
}

static void take_back(hd_part_state *s, hd_lent_message *m)
{
    *(m->older ? &s->messages[m->older].newer : &s->oldest) = m->newer;
    *(m->newer ? &s->messages[m->newer].older : &s->newest) = m->older;
    m->is_held = false;
    s->part.held--;
    s->moved = true;
    charge(s, m->packet.header.account);
}

/* NULL unless the plugin holds `message`, and has changed only what it may. */
static hd_lent_message *check_held(hd_part_state *s, hd_message *message, const char *call)
{
    size_t offset = (uintptr_t)message - (uintptr_t)s->messages;
    size_t number = offset / sizeof *s->messages;
    if (!number || number > s->pool.issued || offset % sizeof *s->messages ||
        !s->messages[number].is_held) {
        hd_part_blame(s, HD_ERROR_TRAP,
                      "it gave %s a message that it does not hold; one that is sent or released "
                      "is gone",
                      call);
        return NULL;
    }
    hd_lent_message *m = &s->messages[number];
    if (message->address == m->packet.header.address &&
        message->sectors == m->packet.header.sectors)
        return m;
    blame(s, HD_ERROR_TRAP, "it changed the address or sectors of", m,
          "use hd_part_request to ask for other data");
    return NULL;
}

/* A packet without a payload may have come without room for one. */
static void copy_packet(hd_packet *to, const hd_packet *from)
{
    if (from->header.kind == HD_PACKET_READ || from->header.kind == HD_PACKET_DONE)
        to->header = from->header;
    else
        *to = *from;
}

static hd_lent_message *new_message(hd_part_state *s, bool is_own)
{
    hd_lent_message *m = &s->messages[hd_pool_take(&s->pool)];
    m->is_own = is_own;
    m->goes_nowhere = false;
    return m;
}

static bool has_room_for_request(const hd_part_state *s)
{
    return hd_pool_in_use(&s->pool) < CAPACITY - FOR_RESPONSES;
}

static void keep_to_sectors(hd_packet *write)
{
    for (unsigned sector = 0; sector < HD_SECTORS; sector++)
        write->written[sector] = write->header.sectors >> sector & 1 ? write->written[sector] : 0;
}

/* ---- Taking */

static hd_message *take_request(hd_part_state *s)
{
    const hd_packet *packet = hd_peek(&s->request);
    if (!packet || !has_room_for_request(s))
        return NULL;
    hd_lent_message *m = new_message(s, false);
    copy_packet(&m->packet, packet);
    hd_take(&s->request);
    if (m->packet.header.kind == HD_PACKET_WRITE)
        keep_to_sectors(&m->packet);
    return lend(s, m, kind_to_show(m->packet.header.kind), 0);
}

/* An SM's cache may answer a read a few sectors at a time. */
static hd_message *take_response(hd_part_state *s)
{
    const hd_packet *packet = s->away ? hd_peek(&s->fill) : NULL;
    if (!packet || !hd_pool_has_room(&s->pool))
        return NULL;
    hd_lent_message *request = &s->messages[packet->header.tag];
    hd_header *asked = &request->packet.header;
    hd_lent_message *m = new_message(s, request->is_own);
    copy_packet(&m->packet, packet);
    hd_take(&s->fill);
    m->packet.header.tag = asked->tag;
    m->packet.header.account = asked->account;
    m->packet.header.endpoint = asked->endpoint;
    m->packet.header.client = asked->client;
    asked->sectors &= (uint8_t)~m->packet.header.sectors;
    if (asked->kind != HD_PACKET_READ || !asked->sectors) {
        hd_pool_give(&s->pool, number_of(s, request));
        s->away--;
    }
    return lend(s, m, kind_to_show(asked->kind), request->lent.note);
}

static bool check_direction(hd_part_state *s, hd_direction direction)
{
    if (s->setup.plugin->role != HD_ROLE_COMPONENT)
        return hd_part_blame(s, HD_ERROR_TRAP, "a policy has no ports, and so no messages");
    return direction == HD_DOWN || direction == HD_UP ||
           hd_part_blame(s, HD_ERROR_TRAP, "there is no direction %u; use HD_DOWN or HD_UP",
                         direction);
}

hd_message *hd_messages_take(hd_part *part, hd_direction direction)
{
    hd_part_state *s = hd_state_of_part(part);
    if (!check_direction(s, direction) || hd_part_has_failed(s))
        return NULL;
    return direction == HD_DOWN ? take_request(s) : take_response(s);
}

hd_message *hd_messages_request(hd_part *part, hd_message_kind kind, uint64_t address,
                                uint32_t sectors)
{
    hd_part_state *s = hd_state_of_part(part);
    if (!check_direction(s, HD_DOWN))
        return NULL;
    if (kind > HD_MESSAGE_WRITE || address % HD_LINE || !sectors || sectors >> HD_SECTORS) {
        hd_part_blame(s, HD_ERROR_TRAP,
                      "hd_part_request makes a read or a write of one to four sectors of a line, "
                      "not %s of the sectors 0x%x at 0x%" PRIx64,
                      name_of(kind), sectors, address);
        return NULL;
    }
    if (!has_room_for_request(s) || !hd_part_can_reach(s, address))
        return NULL;
    hd_lent_message *m = new_message(s, true);
    m->packet = (hd_packet){
        .header = {.address = address,
                   .kind = kind == HD_MESSAGE_READ ? HD_PACKET_READ : HD_PACKET_WRITE,
                   .sectors = (uint8_t)sectors,
                   .account = s->component.account},
        .written = {UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX},
    };
    keep_to_sectors(&m->packet);
    return lend(s, m, kind, 0);
}

/* ---- Answering */

static void apply_atomics(hd_packet *packet, uint8_t *line)
{
    const hd_header *header = &packet->header;
    uint8_t old[HD_LINE];
    for (size_t i = 0; i < header->count; i++)
        hd_atomic_apply(header->atomic, header->size, line + packet->offsets[i],
                        packet->data + i * header->size * header->operands, old + i * header->size);
    memcpy(packet->data, old, (size_t)header->count * header->size);
}

void hd_messages_answer(hd_part *part, hd_message *request, uint8_t *line)
{
    hd_part_state *s = hd_state_of_part(part);
    hd_lent_message *m = check_held(s, request, "hd_part_answer");
    if (!m)
        return;
    hd_header *header = &m->packet.header;
    hd_message_kind kind = kind_to_show(header->kind);
    if (is_response(header->kind) || m->is_own || (!line && kind != HD_MESSAGE_FLUSH)) {
        blame(s, HD_ERROR_TRAP, "it tried to answer", m,
              "hd_part_answer takes a request from above, and a line");
        return;
    }
    if (kind == HD_MESSAGE_READ)
        hd_copy_sectors(m->packet.data, line, header->sectors);
    else if (kind == HD_MESSAGE_WRITE)
        hd_write_line(line, &m->packet);
    else if (kind == HD_MESSAGE_ATOMIC)
        apply_atomics(&m->packet, line);
    m->goes_nowhere = !is_answered(header->kind, s->setup.plugin->place > HD_PLACE_L2);
    header->kind = kind == HD_MESSAGE_READ            ? HD_PACKET_DATA
                   : header->kind == HD_PACKET_ATOMIC ? HD_PACKET_OLD_VALUES
                                                      : HD_PACKET_DONE;
    request->direction = HD_UP;
    request->written = NULL;
}

/* ---- Sending */

bool hd_messages_can_send(hd_part *part, hd_direction direction)
{
    hd_part_state *s = hd_state_of_part(part);
    if (!check_direction(s, direction))
        return false;
    if (direction == HD_UP)
        return hd_can_send(&s->response);
    return s->setup.plugin->place != HD_PLACE_DRAM && hd_can_send(&s->miss);
}

static bool send_request(hd_part_state *s, hd_lent_message *m)
{
    const hd_header *header = &m->packet.header;
    if (!can_pass_on(s, header->kind))
        return blame(s, HD_ERROR_TRAP, "it sent on", m,
                     "nothing beyond it serves that, so use hd_part_answer first");
    if (!hd_can_send(&s->miss))
        return false;
    if (header->kind == HD_PACKET_WRITE)
        keep_to_sectors(&m->packet);
    hd_packet *packet = hd_send_packet(&s->miss, 0, header->kind);
    copy_packet(packet, &m->packet);
    packet->header.tag = number_of(s, m);
    packet->header.endpoint = s->path.endpoint;
    packet->header.client = s->path.client;
    take_back(s, m);
    if (is_answered(header->kind, faces_dram(s)))
        s->away++;
    else
        hd_pool_give(&s->pool, number_of(s, m));
    return true;
}

static bool send_response(hd_part_state *s, hd_lent_message *m)
{
    const hd_header *header = &m->packet.header;
    if (m->is_own)
        return blame(s, HD_ERROR_TRAP, "it sent on", m,
                     "nobody above asked for that, so use hd_part_release");
    if (!m->goes_nowhere) {
        if (!hd_can_send(&s->response))
            return false;
        size_t slice = s->setup.plugin->place == HD_PLACE_DRAM ? header->client : 0;
        copy_packet(hd_send_packet(&s->response, slice, header->kind), &m->packet);
    }
    take_back(s, m);
    hd_pool_give(&s->pool, number_of(s, m));
    return true;
}

bool hd_messages_send(hd_part *part, hd_message *message)
{
    hd_part_state *s = hd_state_of_part(part);
    hd_lent_message *m = check_held(s, message, "hd_part_send");
    if (!m)
        return false;
    return is_response(m->packet.header.kind) ? send_response(s, m) : send_request(s, m);
}

void hd_messages_release(hd_part *part, hd_message *message)
{
    hd_part_state *s = hd_state_of_part(part);
    hd_lent_message *m = check_held(s, message, "hd_part_release");
    if (!m)
        return;
    if (!m->is_own) {
        blame(s, HD_ERROR_TRAP, "it lost a message by releasing", m,
              "one that is not its own must be sent");
        return;
    }
    take_back(s, m);
    hd_pool_give(&s->pool, number_of(s, m));
}

/* ---- After a tick */

/* Asking again renews the port's promise to wake the part. */
static bool room_has_come(hd_out *out)
{
    return out->blocked && hd_can_send(out);
}

/* Nothing that the part waits for could wake it. */
static void check_sleep(hd_part_state *s)
{
    if (s->oldest)
        blame(s, HD_ERROR_DEADLOCK, "it lost a message: it went to sleep with",
              &s->messages[s->oldest], "send it, or return the cycle at which to do so");
    else if (hd_peek(&s->request))
        hd_part_blame(s, HD_ERROR_DEADLOCK,
                      "it went to sleep without taking a request that has arrived; take it, or "
                      "return the cycle at which to do so");
}

hd_cycle hd_messages_review(hd_part_state *s, hd_cycle wake)
{
    hd_cycle now = s->part.now;
    bool has_more = s->moved && (hd_peek(&s->request) || (s->away && hd_peek(&s->fill)));
    s->moved = false;
    if (room_has_come(&s->response) || room_has_come(&s->miss) || has_more)
        wake = now + 1;
    if (s->oldest && now - s->messages[s->oldest].since > PATIENCE)
        blame(s, HD_ERROR_DEADLOCK, "it lost a message: it still has", &s->messages[s->oldest],
              "no part may keep one for a million cycles");
    if (wake != HD_NEVER || s->response.blocked || s->miss.blocked)
        return wake;
    if (!s->away)
        check_sleep(s);
    else if (hd_peek(&s->fill))
        hd_part_blame(s, HD_ERROR_DEADLOCK,
                      "it went to sleep without taking a response that has arrived; a component "
                      "must pass on what goes HD_UP too");
    return wake;
}

/* ---- The back door */

/* The host reads from writes only, but must bring every copy up to date. */
static void patch_packet(const hd_patch *patch, hd_packet *packet)
{
    static const uint32_t nothing[HD_SECTORS];
    if (packet->header.kind == HD_PACKET_WRITE)
        hd_patch_line(patch, packet->header.address, packet->data, packet->written);
    else if (packet->header.kind == HD_PACKET_DATA)
        hd_patch_line(patch, packet->header.address, packet->data, nothing);
}

static void patch_held(hd_part_state *s, const hd_patch *patch, bool own)
{
    for (uint16_t number = s->oldest; number; number = s->messages[number].newer)
        if (s->messages[number].is_own == own)
            patch_packet(patch, &s->messages[number].packet);
}

static void patch_port(const hd_in *in, const hd_patch *patch)
{
    for (size_t i = 0; i < hd_in_count(in); i++)
        patch_packet(patch, hd_in_at(in, i));
}

/* A write-back is older than the line that the part keeps, and a write from above is newer. */
void hd_messages_patch(hd_part_state *s, const hd_patch *patch)
{
    patch_port(&s->fill, patch);
    patch_held(s, patch, true);
    if (s->setup.plugin->model->host_access) {
        s->patch = patch;
        s->setup.plugin->model->host_access(&s->part, patch->range.start, patch->range.size);
        s->patch = NULL;
    }
    patch_held(s, patch, false);
    patch_port(&s->request, patch);
}
