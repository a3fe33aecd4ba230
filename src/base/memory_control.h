// What the host may settle about memory.h: where the memory comes from, and how much of it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  void *(*allocate)(void *context, size_t size);  // Aligned as malloc aligns.
  void (*free)(void *context, void *block, size_t size);
  void *context;
} Allocator;

// Fails once anything has been allocated.
bool mem_set_allocator(const Allocator *allocator);

// 0 stands for none. Bytes are counted from the first call of this function or the one above.
void mem_set_budget(size_t bytes);
size_t mem_budget(void);
int64_t mem_in_use(void);
