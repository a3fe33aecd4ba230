// CRC-32C, with the processor's instruction where there is one.
//
// A checksum is a polynomial over GF(2) with x^0 in its top bit. Appending n bytes multiplies it by
// x^(8n), which is how the checksums of separate runs are joined.
#include "formats/crc32c.h"

#include <string.h>

#include "base/cpu.h"
#include "base/sync.h"

#if defined(__x86_64__)
#include <nmmintrin.h>
#define WITH_CRC_INSTRUCTION __attribute__((target("sse4.2")))
#define ADD_WORD(state, word) ((uint32_t)_mm_crc32_u64(state, word))
#elif defined(__aarch64__)
#include <arm_acle.h>
#define WITH_CRC_INSTRUCTION __attribute__((target("+crc")))
#define ADD_WORD(state, word) __crc32cd(state, word)
#endif

static uint32_t byte_table[256];
static uint32_t shifts[64];  // shifts[k] is x^(8 * 2^k).
static Once tables_once = ONCE_INITIALIZER;

static uint32_t times_x(uint32_t value) { return value >> 1 ^ (0x82f63b78U & -(value & 1)); }

static uint32_t multiply(uint32_t a, uint32_t b) {
  uint32_t product = 0;
  for (; a; a <<= 1, b = times_x(b)) product ^= b & -(a >> 31);
  return product;
}

static void fill_tables(void) {
  for (uint32_t byte = 0; byte < 256; byte++) {
    byte_table[byte] = byte;
    for (int bit = 0; bit < 8; bit++) byte_table[byte] = times_x(byte_table[byte]);
  }
  shifts[0] = 0x80000000U >> 8;
  for (int k = 1; k < 64; k++) shifts[k] = multiply(shifts[k - 1], shifts[k - 1]);
}

uint32_t crc32c_join(uint32_t first, uint32_t second, size_t second_size) {
  run_once(&tables_once, fill_tables);
  for (int k = 0; second_size && first; k++, second_size >>= 1) {
    if (second_size & 1) first = multiply(first, shifts[k]);
  }
  return first ^ second;
}

#ifdef ADD_WORD
static uint64_t word_at(const uint8_t *bytes) {
  uint64_t word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

// The instruction takes three cycles but starts on each, so three streams run in the time of one.
WITH_CRC_INSTRUCTION static uint32_t add_words(uint32_t state, const uint8_t *bytes, size_t size) {
  enum { STREAM = 8192, ROUND = 3 * STREAM };
  for (; size >= ROUND; bytes += ROUND, size -= ROUND) {
    uint32_t second = 0, third = 0;
    for (size_t i = 0; i < STREAM; i += 8) {
      state = ADD_WORD(state, word_at(bytes + i));
      second = ADD_WORD(second, word_at(bytes + STREAM + i));
      third = ADD_WORD(third, word_at(bytes + ROUND - STREAM + i));
    }
    state = crc32c_join(crc32c_join(state, second, STREAM), third, STREAM);
  }
  for (size_t i = 0; i < size; i += 8) state = ADD_WORD(state, word_at(bytes + i));
  return state;
}
#endif

uint32_t crc32c_extend(uint32_t crc, const void *data, size_t size) {
  run_once(&tables_once, fill_tables);
  const uint8_t *bytes = data;
  uint32_t state = ~crc;
  size_t done = 0;
#ifdef ADD_WORD
  if (cpu_has_crc32c()) {
    done = size & ~(size_t)7;
    state = add_words(state, bytes, done);
  }
#endif
  for (; done < size; done++) state = state >> 8 ^ byte_table[(state ^ bytes[done]) & 0xff];
  return ~state;
}

bool crc32c_agree(uint32_t stored, uint32_t computed) { return stored == computed; }
