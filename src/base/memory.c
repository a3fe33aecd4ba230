// The allocator.
#include "base/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

// Nothing larger can be had, and sanitizers treat the request itself as a fault.
static const size_t largest_block = (size_t)1 << 39;

void *mem_alloc(size_t size) { return size < largest_block ? malloc(size ? size : 1) : NULL; }

void *mem_alloc_zeroed(size_t count, size_t size) {
  size_t total;
  if (__builtin_mul_overflow(count, size, &total) || total >= largest_block) return NULL;
  return calloc(total ? total : 1, 1);
}

void *mem_alloc_aligned(size_t size) {
  const size_t alignment = size >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE;
  void *block;
  if (size >= largest_block || posix_memalign(&block, alignment, size ? size : 1)) return NULL;
  // The last, partial page stays small, so that no more memory is resident than was asked for.
  if (size >= HUGE_PAGE) madvise(block, size - size % HUGE_PAGE, MADV_HUGEPAGE);
  return block;
}

void *mem_resize(void *block, size_t size) {
  return size < largest_block ? realloc(block, size ? size : 1) : NULL;
}

void mem_free(void *block) { free(block); }
