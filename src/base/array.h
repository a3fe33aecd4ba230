// A growing array in an arena. A zeroed one is empty.
#pragma once

#include "base/arena.h"

#define Array(Type)          \
  struct {                   \
    __typeof__(Type) *items; \
    int count, capacity;     \
  }

// False when memory runs out. Evaluates `array` more than once.
#define ARRAY_PUSH(arena, array, ...)                                                  \
  (((array)->count < (array)->capacity ||                                              \
    array_grow(arena, &(array)->items, &(array)->capacity, sizeof *(array)->items)) && \
   ((array)->items[(array)->count] = (__VA_ARGS__), (array)->count++, true))

bool array_grow(Arena *arena, void *items_address, int *capacity, size_t item_size);
