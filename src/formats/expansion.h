// How far compressed data may expand. Real data seldom shrinks to a tenth, but a crafted file of a
// few kilobytes can spell terabytes.
#pragma once

#include <stdint.h>

#include "base/error.h"

enum { FREE_EXPANSION = 256 << 20, MOST_EXPANSION_RATIO = 100 };

// The bytes that may come out of a file of this size.
static inline uint64_t expansion_allowance(uint64_t size) {
  return FREE_EXPANSION + MOST_EXPANSION_RATIO * size;
}

// Takes the bytes from the allowance, or fails.
static inline bool expansion_spend(uint64_t *allowance, uint64_t size, Error *error) {
  if (size > *allowance) {
    return FAIL(error, CODE_RESOURCE_EXHAUSTED,
                "the data expands past the limit of %d MiB and %d times its size: store it "
                "uncompressed",
                FREE_EXPANSION >> 20, MOST_EXPANSION_RATIO);
  }
  *allowance -= size;
  return true;
}
