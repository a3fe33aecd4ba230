// Memory that is freed all at once.
#include "base/arena.h"

#include <stdarg.h>

#include "base/c_locale.h"
#include "base/macros.h"
#include "base/memory.h"

enum { ALIGNMENT = 8, FIRST_BLOCK = 4 << 10, LARGEST_BLOCK = 64 << 10 };

typedef struct ArenaBlock {
  struct ArenaBlock *previous;
  size_t next_size;
} ArenaBlock;

typedef struct ArenaCleanup {
  struct ArenaCleanup *previous;
  void (*function)(void *);
  void *object;
} ArenaCleanup;

void arena_clean_up_to(Arena *arena, const ArenaCleanup *mark) {
  while (arena->cleanups != mark) {
    const ArenaCleanup *cleanup = arena->cleanups;
    arena->cleanups = cleanup->previous;
    cleanup->function(cleanup->object);
  }
}

void arena_free(Arena *arena) {
  Arena owned = *arena;  // The arena may live inside one of its own blocks.
  *arena = (Arena){0};
  arena_clean_up_to(&owned, NULL);
  for (ArenaBlock *block = owned.blocks, *previous; block; block = previous) {
    previous = block->previous;
    mem_free(block);
  }
}

// A large request gets a block to itself, and the room left in the present one stays in use.
static void *alloc_in_new_block(Arena *arena, size_t size) {
  const size_t usual = arena->blocks ? arena->blocks->next_size : FIRST_BLOCK;
  const bool is_large = size > usual / 2;
  ArenaBlock *block = size > LARGEST_BLOCK ? mem_alloc_aligned(sizeof *block + size)
                                           : mem_alloc(sizeof *block + (is_large ? size : usual));
  if (!block) return NULL;
  *block = (ArenaBlock){arena->blocks, MIN(2 * usual, LARGEST_BLOCK)};
  arena->blocks = block;
  char *start = (char *)(block + 1);
  if (!is_large) {
    arena->next = start + size;
    arena->end = start + usual;
  }
  return start;
}

void *arena_alloc_raw(Arena *arena, size_t size) {
  if (size > SIZE_MAX / 2) return NULL;
  size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
  if (!arena->next || size > (size_t)(arena->end - arena->next)) {
    return alloc_in_new_block(arena, size);
  }
  void *start = arena->next;
  arena->next += size;
  return start;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
  size_t total;
  if (__builtin_mul_overflow(count, size, &total)) return NULL;
  void *start = arena_alloc_raw(arena, total);
  return start ? memset(start, 0, total) : NULL;
}

void *arena_copy(Arena *arena, const void *data, size_t size) {
  void *copy = arena_alloc_raw(arena, size);
  return copy && size ? memcpy(copy, data, size) : copy;
}

char *arena_text(Arena *arena, Bytes text) {
  char *copy = arena_alloc_raw(arena, text.size + 1);
  if (!copy) return NULL;
  if (text.size) memcpy(copy, text.data, text.size);
  copy[text.size] = '\0';
  return copy;
}

char *arena_format(Arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = c_format_list(NULL, 0, format, arguments);
  va_end(arguments);
  char *text = length < 0 ? NULL : arena_alloc_raw(arena, (size_t)length + 1);
  if (!text) return NULL;
  va_start(arguments, format);
  c_format_list(text, (size_t)length + 1, format, arguments);
  va_end(arguments);
  return text;
}

bool arena_defer(Arena *arena, void (*cleanup)(void *), void *object) {
  ArenaCleanup *entry = arena_alloc_raw(arena, sizeof *entry);
  if (!entry) {
    cleanup(object);
    return false;
  }
  *entry = (ArenaCleanup){arena->cleanups, cleanup, object};
  arena->cleanups = entry;
  return true;
}
