/* Message slots, and the desks at which threads keep them. */
#include "ports/engine_state.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_WARMED = 256 }; /* bytes of a slot that comes from the store, and so is cold */

/* The slots that move between a stack and its store at once. A stack holds twice as many. */
static size_t batch_of(size_t size)
{
    enum { BATCH_BYTES = 8 << 10, MOST = 64 };
    return hd_min(hd_div_ceil(BATCH_BYTES, size), MOST);
}

static size_t half_of(const hd_slot_stack *stack)
{
    return (size_t)(stack->limit - stack->bottom) / 2;
}

void hd_slots_refill(hd_slot_stack *stack)
{
    hd_slot_store *store = stack->store;
    size_t batch = half_of(stack);
    pthread_mutex_lock(&store->lock);
    if (store->count) {
        store->count -= batch;
        memcpy(stack->bottom, store->spilled + store->count, batch * sizeof(void *));
    } else {
        for (size_t i = batch; i-- > 0; store->fresh += store->step)
            stack->bottom[i] = store->fresh;
    }
    pthread_mutex_unlock(&store->lock);
    stack->top += batch;
    for (size_t i = batch; i-- > 0;)
        hd_prefetch_bytes(stack->bottom[i], hd_min((size_t)labs(store->step), MOST_WARMED));
}

void hd_slots_spill(hd_slot_stack *stack)
{
    hd_slot_store *store = stack->store;
    size_t batch = half_of(stack);
    pthread_mutex_lock(&store->lock);
    memcpy(store->spilled + store->count, stack->bottom, batch * sizeof(void *));
    store->count += batch;
    pthread_mutex_unlock(&store->lock);
    stack->top -= batch;
    memcpy(stack->bottom, stack->top, batch * sizeof(void *));
}

/* Every message holds a credit, and a fresh slot is taken only when all others hold a message or
 * lie in a stack. */
static size_t most_slots(const hd_message_kind *kind, size_t size)
{
    return kind->credits + 2 * batch_of(size) * HD_MAX_THREADS;
}

static hd_slot_store *open_store(hd_engine *engine, size_t slots, char *first, ptrdiff_t step)
{
    hd_slot_store *store = hd_engine_alloc_lines(engine, 1, sizeof *store);
    void **spilled = hd_engine_alloc(engine, slots, sizeof(void *));
    if (store)
        *store = (hd_slot_store){PTHREAD_MUTEX_INITIALIZER, spilled, 0, first, step};
    return store;
}

static bool has_most_credits(const hd_engine *engine, const hd_message_kind *kind)
{
    for (size_t i = 0; i < engine->kinds.count; i++)
        if (engine->kinds.items[i].credits > kind->credits)
            return false;
    return true;
}

/* Brief and whole slots are used outward from where they meet. Those of the busiest kind would
 * otherwise spread over more pages than the host's TLB has entries. */
void hd_engine_open_stores(hd_engine *engine)
{
    for (size_t i = 0; i < engine->kinds.count; i++) {
        hd_message_kind *kind = &engine->kinds.items[i];
        size_t size = kind->type->size, wholes = most_slots(kind, size);
        size_t briefs = most_slots(kind, HD_BRIEF_BYTES);
        size_t brief_bytes = hd_round_up(briefs * HD_BRIEF_BYTES, HD_HOST_LINE);
        char *memory = (has_most_credits(engine, kind) ? hd_arena_alloc_dense : hd_arena_alloc)(
            &engine->arena, 1, brief_bytes + wholes * size);
        hd_engine_check_memory(engine, memory);
        if (!memory)
            return;
        kind->first_whole = memory + brief_bytes;
        kind->brief =
            open_store(engine, briefs, kind->first_whole - HD_BRIEF_BYTES, -HD_BRIEF_BYTES);
        kind->whole = open_store(engine, wholes, kind->first_whole, (ptrdiff_t)size);
    }
}

static bool open_stack(hd_engine *engine, hd_slot_stack *stack, hd_slot_store *store)
{
    size_t room = 2 * batch_of((size_t)labs(store->step));
    void **slots = hd_engine_alloc_lines(engine, room, sizeof(void *));
    if (slots)
        *stack = (hd_slot_stack){slots, slots, slots + room, store};
    return slots;
}

hd_desk *hd_engine_open_desk(hd_engine *engine)
{
    hd_desk *desk =
        hd_engine_alloc_lines(engine, 1, sizeof *desk + engine->kinds.count * sizeof *desk->slots);
    if (!desk)
        return NULL;
    for (size_t i = 0; i < engine->kinds.count; i++) {
        const hd_message_kind *kind = &engine->kinds.items[i];
        desk->slots[i].first_whole = kind->first_whole;
        if (!open_stack(engine, &desk->slots[i].brief, kind->brief) ||
            !open_stack(engine, &desk->slots[i].whole, kind->whole))
            return NULL;
    }
    hd_mail *messages = hd_engine_alloc(engine, engine->remote_credits, sizeof(hd_mail));
    hd_mail *credits = hd_engine_alloc(engine, engine->remote_credits, sizeof(hd_mail));
    desk->messages = (hd_letters){messages, messages};
    desk->credits = (hd_letters){credits, credits};
    return messages && credits ? desk : NULL;
}
