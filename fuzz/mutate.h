// Changes an input a little, and keeps what structure it has.
#pragma once

#include <stdint.h>

#include "base/text.h"

// As LLVMFuzzerMutate: changes `size` bytes in place, and gives their new number.
typedef size_t (*ByteMutator)(uint8_t *data, size_t size, size_t capacity);

// Appends the changed input. In a protocol buffer one field changes, at any depth, and the lengths
// around it follow. In text one word does. `mutate_bytes` may be NULL.
void mutate(Bytes input, uint64_t seed, ByteMutator mutate_bytes, Text *output);
