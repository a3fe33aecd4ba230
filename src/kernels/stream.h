// Writes that bypass the caches. An ordinary store first reads its line from memory, which is a
// third of a copy's traffic and of no use when the result is too large to stay cached.
// Arm's processors notice such runs of stores on their own.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

#include "base/memory.h"

// For a result of this many bytes. With its source, it would fill a usual last cache.
static inline bool worth_streaming(int64_t size) { return size >= 12 << 20; }

// Like memcpy. Other threads are sure to see the bytes only after stream_finish.
static inline void stream_bytes(char *target, const char *source, int64_t size) {
  int64_t done = 0;
#if defined(__x86_64__)
  const int64_t head = (int64_t)(-(uintptr_t)target % CACHE_LINE);
  if (head + CACHE_LINE <= size) {
    if (head) memcpy(target, source, (size_t)head);
    for (done = head; done + CACHE_LINE <= size; done += CACHE_LINE) {
#pragma GCC unroll 4
      for (int i = 0; i < CACHE_LINE; i += 16) {
        _mm_stream_si128((void *)(target + done + i),
                         _mm_loadu_si128((const void *)(source + done + i)));
      }
    }
  }
#endif
  if (done < size) memcpy(target + done, source + done, (size_t)(size - done));
}

static inline void stream_finish(void) {
#if defined(__x86_64__)
  _mm_sfence();
#endif
}
