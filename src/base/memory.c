// The allocator: the C library's as it is, or else counted, within a budget, or the host's.
#include "base/memory.h"

#include <malloc.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "base/memory_control.h"

enum { HUGE_PAGE = 2 << 20, USUAL_ALIGNMENT = alignof(max_align_t) };

// Nothing larger can be had, and sanitizers treat the request itself as a fault.
static const size_t largest_block = (size_t)1 << 39;

// Bits of `usage`. With IS_STARTED alone, the C library is called directly.
enum { IS_STARTED = 1, IS_COUNTED = 2 };

static atomic_int usage;
static Allocator host;
static _Atomic size_t budget;
static struct { alignas(CACHE_LINE) _Atomic int64_t in_use; } meter;

static bool is_direct(void) {
  return atomic_load_explicit(&usage, memory_order_relaxed) == IS_STARTED;
}

// Lies before each block from the host's allocator.
typedef struct {
  void *start;
  size_t size;  // From `start` on.
} Header;

static Header *header_of(void *block) { return (Header *)block - 1; }

static void *allocate_from_host(size_t size, size_t alignment) {
  size += MAX(alignment, sizeof(Header));
  char *start = host.allocate(host.context, size);
  if (!start) return NULL;
  char *block = start + sizeof(Header);
  block += -(uintptr_t)block & (alignment - 1);
  *header_of(block) = (Header){start, size};
  return block;
}

static void *allocate_from_library(size_t size, size_t alignment) {
  if (alignment == USUAL_ALIGNMENT) return malloc(size);
  void *block;
  if (posix_memalign(&block, size >= HUGE_PAGE ? HUGE_PAGE : alignment, size)) return NULL;
  // The last, partial page stays small, so that no more memory is resident than was asked for.
  if (size >= HUGE_PAGE) madvise(block, size - size % HUGE_PAGE, MADV_HUGEPAGE);
  return block;
}

static size_t usable_size(void *block) {
  if (!host.allocate) return malloc_usable_size(block);
  return header_of(block)->size - (size_t)((char *)block - (char *)header_of(block)->start);
}

// The size is counted beforehand, so that threads cannot pass the budget together.
static void *allocate_counted(size_t size, size_t alignment) {
  const size_t most = budget;
  const int64_t total = atomic_fetch_add(&meter.in_use, (int64_t)size) + (int64_t)size;
  void *block = most && total > 0 && (size_t)total > most ? NULL
                : host.allocate                           ? allocate_from_host(size, alignment)
                                                          : allocate_from_library(size, alignment);
  meter.in_use += (int64_t)(block ? usable_size(block) : 0) - (int64_t)size;
  return block;
}

static void *allocate(size_t size, size_t alignment) {
  if (size >= largest_block) return NULL;
  if (!is_direct() && atomic_fetch_or(&usage, IS_STARTED) & IS_COUNTED) {
    return allocate_counted(size ? size : 1, alignment);
  }
  return allocate_from_library(size ? size : 1, alignment);
}

void *mem_alloc(size_t size) { return allocate(size, USUAL_ALIGNMENT); }

void *mem_alloc_aligned(size_t size) { return allocate(size, CACHE_LINE); }

void *mem_alloc_zeroed(size_t count, size_t size) {
  size_t total;
  if (__builtin_mul_overflow(count, size, &total) || total >= largest_block) return NULL;
  if (is_direct()) return calloc(total ? total : 1, 1);
  void *block = mem_alloc(total);
  return block ? memset(block, 0, total) : NULL;
}

void *mem_resize(void *block, size_t size) {
  if (is_direct()) return size < largest_block ? realloc(block, size ? size : 1) : NULL;
  void *moved = mem_alloc(size);
  if (!moved || !block) return moved;
  const size_t old_size = usable_size(block);
  memcpy(moved, block, MIN(size, old_size));
  mem_free(block);
  return moved;
}

void mem_free(void *block) {
  if (!is_direct() && block) {
    meter.in_use -= (int64_t)usable_size(block);
    if (host.allocate) {
      host.free(host.context, header_of(block)->start, header_of(block)->size);
      return;
    }
  }
  free(block);
}

bool mem_set_allocator(const Allocator *allocator) {
  int seen = usage;
  do {
    if (seen & IS_STARTED) return false;
  } while (!atomic_compare_exchange_weak(&usage, &seen, seen | IS_COUNTED));
  host = *allocator;
  return true;
}

void mem_set_budget(size_t bytes) {
  budget = bytes;
  usage |= IS_COUNTED;
}

size_t mem_budget(void) { return budget; }

int64_t mem_in_use(void) { return meter.in_use; }
