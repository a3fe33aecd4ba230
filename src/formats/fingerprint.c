// The hash functions that trained models depend on.
#include "formats/fingerprint.h"

#include "base/shared_library.h"
#include "base/sync.h"
#include "formats/varint.h"

#define MURMUR_FACTOR UINT64_C(0xc6a4a7935bd1e995)

Fingerprint farmhash_load(Error *error) {
  static _Atomic Fingerprint loaded;
  Fingerprint function = loaded;
  // This is util::Fingerprint64(const char *, size_t). The library needs no C++ runtime.
  if (!function && shared_library_find("libfarmhash.so.0", "_ZN4util13Fingerprint64EPKcm",
                                       (void *)&function, error)) {
    loaded = function;
  }
  return function;
}

// Up to eight bytes from `start` on.
static inline uint64_t word_at(Bytes bytes, size_t start) {
  uint64_t word = 0;
  if (bytes.size - start >= sizeof word) {
    memcpy(&word, bytes.data + start, sizeof word);
    return word;
  }
  // Reads that overlap spare a loop, whose length a processor cannot guess.
  const char *tail = bytes.data + start;
  const size_t size = bytes.size - start;
  if (size >= 4) return fixed32_at(tail) | (uint64_t)fixed32_at(tail + size - 4) << 8 * (size - 4);
  for (size_t i = 0; size && i < 3; i++) {
    const size_t at = MIN(i, size - 1);
    word |= (uint64_t)(uint8_t)tail[at] << 8 * at;
  }
  return word;
}

static uint64_t fold_high_bits(uint64_t word) { return word ^ word >> 47; }

static uint64_t murmur_add(uint64_t hash, uint64_t word) {
  return (hash ^ fold_high_bits(word * MURMUR_FACTOR) * MURMUR_FACTOR) * MURMUR_FACTOR;
}

static uint64_t murmur_finish(uint64_t hash) {
  return fold_high_bits(fold_high_bits(hash) * MURMUR_FACTOR);
}

uint64_t fingerprint_join(uint64_t first, uint64_t second) {
  return murmur_finish(murmur_add(first ^ MURMUR_FACTOR, second));
}

uint64_t murmur_hash(Bytes bytes) {
  uint64_t hash = UINT64_C(0xdecafcaffe) ^ bytes.size * MURMUR_FACTOR;
  size_t at = 0;
  for (; at + 8 <= bytes.size; at += 8) hash = murmur_add(hash, word_at(bytes, at));
  if (at < bytes.size) hash = (hash ^ word_at(bytes, at)) * MURMUR_FACTOR;
  return murmur_finish(hash);
}

static inline uint64_t rotate(uint64_t word, int bits) {
  return word << bits | word >> (64 - bits);
}

static inline void sip_rounds(uint64_t state[4], int count) {
  for (int i = 0; i < count; i++) {
    const uint64_t low = state[0] + state[1], high = state[2] + state[3];
    state[1] = rotate(state[1], 13) ^ low;
    state[3] = rotate(state[3], 16) ^ high;
    state[0] = rotate(low, 32) + state[3];
    state[3] = rotate(state[3], 21) ^ state[0];
    state[2] = rotate(high + state[1], 32);
    state[1] = rotate(state[1], 17) ^ (high + state[1]);
  }
}

uint64_t sip_hash(const int64_t key[2], Bytes bytes) {
  uint64_t state[4] = {0x736f6d6570736575, 0x646f72616e646f6d, 0x6c7967656e657261,
                       0x7465646279746573};
  for (int i = 0; i < 4; i++) state[i] ^= (uint64_t)key[i % 2];
  for (size_t at = 0; at <= bytes.size; at += 8) {
    const uint64_t word = word_at(bytes, at) | (at + 8 > bytes.size ? bytes.size << 56 : 0);
    state[3] ^= word;
    sip_rounds(state, 2);
    state[0] ^= word;
  }
  state[2] ^= 0xff;
  sip_rounds(state, 4);
  return state[0] ^ state[1] ^ state[2] ^ state[3];
}
