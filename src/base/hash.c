// Hashing for tables and caches.
#include "base/hash.h"

// A permutation in which every bit of the result depends on every bit given.
static uint64_t scramble(uint64_t word) {
  const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  word = (word ^ word >> 32) * golden_ratio;
  word = (word ^ word >> 29) * golden_ratio;
  return word ^ word >> 32;
}

// For a given word this permutes the states, so no earlier difference is ever lost.
void hash_add_word(Hash *hash, uint64_t word) {
  hash->low = scramble(hash->low + word + 1) ^ hash->high;
  hash->high = scramble(hash->high + hash->low);
}

void hash_add_bytes(Hash *hash, const void *data, size_t size) {
  const unsigned char *bytes = data;
  uint64_t word;
  size_t done = 0;
  for (; size - done >= sizeof word; done += sizeof word) {
    memcpy(&word, bytes + done, sizeof word);
    hash_add_word(hash, word);
  }
  for (word = (uint8_t)size; done < size; done++) word = word << 8 | bytes[done];
  hash_add_word(hash, word);
}
