// Counts allocations, and fails a chosen one. In a program whose name ends in "allocation_test",
// the linker sends the library's calls of the allocator here.
#pragma once

#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>

static atomic_long allocations, bytes_in_use;
static long doomed = -1;  // The allocation that fails.

static bool may_allocate(void) { return allocations++ != doomed; }

static void *counted(void *block) {
  bytes_in_use += (long)malloc_usable_size(block);
  return block;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
int __real_posix_memalign(void **block, size_t alignment, size_t size);
void __real_free(void *block);

void *__wrap_malloc(size_t size) { return may_allocate() ? counted(__real_malloc(size)) : NULL; }

void *__wrap_calloc(size_t count, size_t size) {
  return may_allocate() ? counted(__real_calloc(count, size)) : NULL;
}

void *__wrap_realloc(void *block, size_t size) {
  if (!may_allocate()) return NULL;
  bytes_in_use -= (long)malloc_usable_size(block);
  return counted(__real_realloc(block, size));
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t size) {
  if (!may_allocate() || __real_posix_memalign(block, alignment, size)) return ENOMEM;
  counted(*block);
  return 0;
}

void __wrap_free(void *block) {
  bytes_in_use -= (long)malloc_usable_size(block);
  __real_free(block);
}
// NOLINTEND(bugprone-reserved-identifier)
