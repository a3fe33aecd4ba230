// Memory that is freed all at once. A zeroed Arena is empty and ready. Not thread-safe.
// Every function gives NULL or false when memory runs out.
#pragma once

#include "base/bytes.h"
#include "base/error.h"

typedef struct {
  char *next, *end;
  struct ArenaBlock *blocks;
  struct ArenaCleanup *cleanups;
} Arena;

// An arena that uses `buffer`, aligned to 8 bytes, before it turns to the heap.
static inline Arena arena_over(void *buffer, size_t size) {
  return (Arena){.next = buffer, .end = (char *)buffer + size};
}

// Runs the cleanups, last first, and leaves the arena empty.
void arena_free(Arena *arena);

// Zeroed and aligned to 8 bytes.
void *arena_alloc(Arena *arena, size_t count, size_t size);
#define ARENA_NEW(arena, Type, count) ((Type *)arena_alloc(arena, (size_t)(count), sizeof(Type)))

// Not zeroed.
void *arena_alloc_raw(Arena *arena, size_t size);

void *arena_copy(Arena *arena, const void *data, size_t size);
#define ARENA_COPY(arena, items, count) arena_copy(arena, items, (size_t)(count) * sizeof *(items))

// A copy with a NUL after it.
char *arena_text(Arena *arena, Bytes text);
PRINTF_LIKE(2) char *arena_format(Arena *arena, const char *format, ...);

// Has arena_free call `cleanup(object)`. On failure it is called at once.
bool arena_defer(Arena *arena, void (*cleanup)(void *), void *object);

// Runs, last first, the cleanups that were added since `arena->cleanups` was `mark`.
void arena_clean_up_to(Arena *arena, const struct ArenaCleanup *mark);
