// The allocator. All of Beck's heap memory comes from here. NULL means out of memory.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { CACHE_LINE = 64 };

void *mem_alloc(size_t size);
void *mem_alloc_zeroed(size_t count, size_t size);
// For bulk data: aligned to CACHE_LINE, and backed by huge pages when it is large.
void *mem_alloc_aligned(size_t size);
void *mem_resize(void *block, size_t size);
void mem_free(void *block);

#define MEM_NEW(Type, count) ((Type *)mem_alloc_zeroed((size_t)(count), sizeof(Type)))

static inline size_t align_to_cache_line(size_t size) {
  return (size + CACHE_LINE - 1) & ~(size_t)(CACHE_LINE - 1);
}
