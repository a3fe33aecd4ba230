// CRC-32C, the checksum of TensorFlow's checkpoints and records.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The checksum of what `crc` covers followed by these bytes. That of nothing is 0.
uint32_t crc32c_extend(uint32_t crc, const void *data, size_t size);

// The checksum of two runs of bytes in a row, from that of each.
uint32_t crc32c_join(uint32_t first, uint32_t second, size_t second_size);

// The form in which files store a checksum.
static inline uint32_t crc32c_mask(uint32_t crc) { return (crc >> 15 | crc << 17) + 0xa282ead8U; }

// Every reader compares checksums here, so that the fuzzer can let its damage through.
bool crc32c_agree(uint32_t stored, uint32_t computed);
