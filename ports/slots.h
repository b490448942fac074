/* Where messages lie. Each thread has a short stack of free slots of each size, so that the slot
 * that it read last is written next, while it is still in its cache. A message may end on another
 * thread than it began on, so stacks spill into a common store and refill from it. */
#pragma once

#include "base/bits.h"

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

enum { HD_MAX_THREADS = 64 };

typedef struct {
    pthread_mutex_t lock;
    void **spilled;
    size_t count;
    char *fresh; /* the next slot that has never been used, nor its page touched */
    ptrdiff_t step;
} hd_slot_store;

typedef struct {
    void **top, **bottom, **limit;
    hd_slot_store *store;
} hd_slot_stack;

/* A brief message is the first bytes of its type, where that is all that the receiver will read. */
enum { HD_BRIEF_BYTES = 32 };

/* One thread's, for the messages of one type. */
typedef struct {
    hd_slot_stack brief, whole;
    const char *first_whole; /* brief slots lie before it */
} hd_slots;

void hd_slots_refill(hd_slot_stack *stack);
void hd_slots_spill(hd_slot_stack *stack);

static inline bool hd_is_brief(const hd_slots *slots, const void *message)
{
    return (const char *)message < slots->first_whole;
}

static inline void *hd_take_slot(hd_slot_stack *stack)
{
    if (HD_UNLIKELY(stack->top == stack->bottom))
        hd_slots_refill(stack);
    return *--stack->top;
}

static inline void hd_free_slot(hd_slots *slots, void *message)
{
    hd_slot_stack *stack = hd_is_brief(slots, message) ? &slots->brief : &slots->whole;
    *stack->top++ = message;
    if (HD_UNLIKELY(stack->top == stack->limit))
        hd_slots_spill(stack);
}
