// String tensors in a shard: the lengths, a checksum of those, and then the bytes.
#pragma once

#include "base/text.h"
#include "tensor/tensor.h"

// Both give the checksum that the tensor's entry holds, masked. `stored` starts out empty.
uint32_t strings_encode(const Tensor *tensor, Text *stored);
bool strings_decode(Bytes stored, const Tensor *tensor, uint32_t *checksum, Error *error);
