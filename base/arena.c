/* A huge page costs as much as 40 page faults, and saves up to 512 of them and as many TLB entries.
 * So once an arena is large it keeps all but worst-case sizes in huge pages. */
#include "base/arena.h"

#include "base/bits.h"
#include "base/pages.h"

#include <sanitizer/asan_interface.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    CHUNK_BYTES = 32 << 20,
    /* Small things are mostly touched when they are made. Kept apart, they share a page or two. */
    SMALL = 3 << 10,
    SMALL_IF_DENSE = 32 << 10,
    SPARSE = 48 << 10, /* from here on, a size is taken for a worst case */
};

#ifdef __SANITIZE_ADDRESS__
enum { RED_ZONE = 32 };
#else
enum { RED_ZONE = 0 };
#endif

typedef enum { BY_SIZE, MOSTLY, HARDLY } usage;

struct hd_arena_chunk {
    struct hd_arena_chunk *next;
    char *memory;
    size_t bytes;
};

static bool grow(hd_arena *arena, hd_arena_space *space, size_t wanted)
{
    bool huge = space == &arena->small || space == &arena->dense;
    size_t alignment = huge ? HD_HUGE_PAGE : 1;
    size_t bytes = hd_max(space == &arena->young ? HD_HUGE_PAGE : CHUNK_BYTES, wanted + alignment);
    struct hd_arena_chunk *chunk = malloc(sizeof *chunk);
    char *memory = chunk ? mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                         : MAP_FAILED;
    if (memory == MAP_FAILED) {
        free(chunk);
        return false;
    }
    madvise(memory, bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    ASAN_POISON_MEMORY_REGION(memory, bytes);
    *chunk = (struct hd_arena_chunk){arena->chunks, memory, bytes};
    arena->chunks = chunk;
    size_t padding = -(uintptr_t)memory & (alignment - 1);
    *space = (hd_arena_space){.next = memory + padding, .left = bytes - padding};
    return true;
}

static hd_arena_space *space_for(hd_arena *arena, size_t bytes, usage use)
{
    const bool dense = use == MOSTLY;
    if (use == HARDLY)
        return &arena->sparse;
    if (arena->taken + bytes < HD_HUGE_PAGE)
        return &arena->young;
    if (bytes < (dense ? SMALL_IF_DENSE : SMALL))
        return &arena->small;
    return dense || bytes < SPARSE ? &arena->dense : &arena->sparse;
}

static void *carve(hd_arena *arena, size_t count, size_t size, usage use)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        return NULL;
    size_t alignment = bytes >= HD_HOST_LINE ? HD_HOST_LINE : alignof(max_align_t);
    hd_arena_space *space = space_for(arena, bytes, use);
    size_t most = bytes + alignment + RED_ZONE;
    if (most > space->left && !grow(arena, space, most))
        return NULL;
    size_t padding = -(uintptr_t)space->next & (alignment - 1);
    char *memory = space->next + padding;
    space->next += padding + bytes + RED_ZONE;
    space->left -= padding + bytes + RED_ZONE;
    arena->taken += bytes;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

static void *take(hd_arena *arena, size_t count, size_t size, usage use)
{
    pthread_mutex_lock(&arena->lock);
    void *memory = carve(arena, count, size, use);
    pthread_mutex_unlock(&arena->lock);
    return memory;
}

void *hd_arena_alloc(hd_arena *arena, size_t count, size_t size)
{
    return take(arena, count, size, BY_SIZE);
}

void *hd_arena_alloc_dense(hd_arena *arena, size_t count, size_t size)
{
    return take(arena, count, size, MOSTLY);
}

void *hd_arena_alloc_sparse(hd_arena *arena, size_t count, size_t size)
{
    return take(arena, count, size, HARDLY);
}

char *hd_arena_text(hd_arena *arena, const char *text, size_t length)
{
    char *copy = hd_arena_alloc(arena, length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

void hd_arena_free(hd_arena *arena)
{
    for (struct hd_arena_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        ASAN_UNPOISON_MEMORY_REGION(chunk->memory, chunk->bytes);
        munmap(chunk->memory, chunk->bytes);
        free(chunk);
    }
    *arena = (hd_arena){0};
}
