#include "base/arena.h"

#include "base/bits.h"

#include <sanitizer/asan_interface.h>
#include <stdalign.h>
#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, CHUNK_BYTES = 1 << 20 };

#ifdef __SANITIZE_ADDRESS__
enum { RED_ZONE = 32 };
#else
enum { RED_ZONE = 0 };
#endif

struct hd_arena_chunk {
    alignas(CACHE_LINE) struct hd_arena_chunk *next;
    size_t bytes;
};

static int grow(hd_arena *arena, size_t wanted)
{
    size_t bytes = hd_max(CHUNK_BYTES, wanted + sizeof(struct hd_arena_chunk));
    struct hd_arena_chunk *chunk = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (chunk == MAP_FAILED)
        return 0;
    *chunk = (struct hd_arena_chunk){.next = arena->chunks, .bytes = bytes};
    *arena =
        (hd_arena){.chunks = chunk, .next = (char *)(chunk + 1), .left = bytes - sizeof *chunk};
    ASAN_POISON_MEMORY_REGION(arena->next, arena->left);
    return 1;
}

void *hd_arena_alloc(hd_arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        return NULL;
    size_t alignment = bytes >= CACHE_LINE ? CACHE_LINE : alignof(max_align_t);
    size_t most = bytes + alignment + RED_ZONE;
    if (most > arena->left && !grow(arena, most))
        return NULL;
    size_t padding = -(uintptr_t)arena->next & (alignment - 1);
    char *memory = arena->next + padding;
    arena->next += padding + bytes + RED_ZONE;
    arena->left -= padding + bytes + RED_ZONE;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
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
