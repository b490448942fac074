#include "base/arena.h"

#include "base/bits.h"

#include <sanitizer/asan_interface.h>
#include <stdalign.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

enum { FIRST_CHUNK_BYTES = 1 << 20, MOST_CHUNK_BYTES = 32 << 20, HEADER_PAGES = 64 << 10 };

#ifdef __SANITIZE_ADDRESS__
enum { RED_ZONE = 32 };
#else
enum { RED_ZONE = 0 };
#endif

struct hd_arena_chunk {
    alignas(HD_HOST_LINE) struct hd_arena_chunk *next;
    size_t bytes;
};

/* What is large is kept apart from what is small, since it is often a worst case that stays
 * untouched, and would spread the small things over many pages. */
enum { LARGE = 4096 };

static bool grow(hd_arena *arena, hd_arena_space *space, size_t wanted)
{
    size_t usual =
        arena->chunks ? hd_min(2 * arena->chunks->bytes, MOST_CHUNK_BYTES) : FIRST_CHUNK_BYTES;
    if (space == &arena->dense)
        usual = MOST_CHUNK_BYTES;
    size_t bytes = hd_max(usual, wanted + sizeof(struct hd_arena_chunk));
    struct hd_arena_chunk *chunk = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (chunk == MAP_FAILED)
        return false;
    if (space == &arena->dense) /* past the header, which alone must not cost a huge page */
        madvise((char *)chunk + HEADER_PAGES, bytes - HEADER_PAGES, MADV_HUGEPAGE);
    *chunk = (struct hd_arena_chunk){.next = arena->chunks, .bytes = bytes};
    arena->chunks = chunk;
    *space = (hd_arena_space){.next = (char *)(chunk + 1), .left = bytes - sizeof *chunk};
    ASAN_POISON_MEMORY_REGION(space->next, space->left);
    return true;
}

static void *take(hd_arena *arena, hd_arena_space *space, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        return NULL;
    size_t alignment = bytes >= HD_HOST_LINE ? HD_HOST_LINE : alignof(max_align_t);

    size_t most = bytes + alignment + RED_ZONE;
    if (most > space->left && !grow(arena, space, most))
        return NULL;
    size_t padding = -(uintptr_t)space->next & (alignment - 1);
    char *memory = space->next + padding;
    space->next += padding + bytes + RED_ZONE;
    space->left -= padding + bytes + RED_ZONE;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

void *hd_arena_alloc(hd_arena *arena, size_t count, size_t size)
{
    return take(arena, count * size >= LARGE ? &arena->large : &arena->small, count, size);
}

void *hd_arena_alloc_dense(hd_arena *arena, size_t count, size_t size)
{
    return take(arena, &arena->dense, count, size);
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
        ASAN_UNPOISON_MEMORY_REGION(chunk, chunk->bytes);
        munmap(chunk, chunk->bytes);
    }
    *arena = (hd_arena){0};
}
