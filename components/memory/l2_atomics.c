/* An L2 slice's atomic unit. It takes a sector at a time, and each word of it once. It keeps the
 * line that it changed last, and must read any other from the cache and write it back. Doubles go
 * at half the rate. */
#include "components/memory/l2_state.h"
#include "isa/atomic.h"

enum { CYCLE = 100 };

typedef struct {
    uint64_t passes; /* of a sector through the unit */
    uint64_t turns;  /* of the word that most lanes want */
} atomic_work;

static atomic_work work_of(const hd_packet *request)
{
    uint8_t turns[HD_LINE / sizeof(uint32_t)] = {0}, passes[HD_SECTORS] = {0};
    for (size_t i = 0; i < request->header.count; i++) {
        size_t offset = request->offsets[i];
        uint8_t *most = &passes[offset / HD_SECTOR];
        *most = (uint8_t)hd_max(*most, ++turns[offset / sizeof(uint32_t)]);
    }
    atomic_work work = {0};
    for (size_t sector = 0; sector < HD_SECTORS; sector++)
        work = (atomic_work){work.passes + passes[sector], hd_max(work.turns, passes[sector])};
    return work;
}

static uint64_t duration_of(const l2_state *s, const hd_packet *request)
{
    const hd_header *header = &request->header;
    hd_atomic_numbers numbers = hd_atomic_numbers_of(header->atomic);
    bool is_kept = header->address == s->atomics_line;
    atomic_work work = work_of(request);
    uint64_t pass = numbers == HD_ON_DOUBLES ? 2 * CYCLE : CYCLE;
    uint64_t loading = is_kept ? 0 : hd_count_bits(header->sectors) * s->param.atomic_interval;
    uint64_t turn = numbers == HD_ON_INTEGERS ? s->param.atomic_turn : s->param.float_atomic_turn;
    return hd_max(hd_max(loading, work.passes * pass), (work.turns - !is_kept) * turn);
}

void hd_l2_apply_atomics(l2_state *s, uint8_t *data, const hd_packet *request, uint8_t *old)
{
    const hd_header *header = &request->header;
    s->atomics_end = hd_max(s->atomics_end, s->component.now * CYCLE) + duration_of(s, request);
    s->free_at = s->atomics_end / CYCLE;
    s->atomics_line = header->address;
    for (size_t i = 0; i < header->count; i++)
        hd_atomic_apply(header->atomic, header->size, data + request->offsets[i],
                        request->data + i * header->size * header->operands,
                        old + i * header->size);
}
