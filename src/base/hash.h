// Hashing for tables and caches. Not cryptographic, and not stable between releases.
#pragma once

#include <stdint.h>

#include "base/bytes.h"

// 128 bits, so that it can stand for what was hashed. Start from a zeroed one.
typedef struct {
  uint64_t low, high;
} Hash;

void hash_add_word(Hash *hash, uint64_t word);
void hash_add_bytes(Hash *hash, const void *data, size_t size);

static inline bool hash_equal(Hash a, Hash b) { return a.low == b.low && a.high == b.high; }

// One of 2^bits places for a word, in one multiplication.
static inline unsigned hash_to_place(uint64_t word, int bits) {
  return (unsigned)(word * 0x9e3779b97f4a7c15U >> (64 - bits));
}
