// WAV files. Audio is float32 of shape [samples, channels], from -1 to 1.
#pragma once

#include "base/text.h"
#include "tensor/tensor.h"

bool looks_like_wav(Bytes contents);

// Reads integer samples of 8 to 32 bits, and floats of 32 and 64.
bool wav_decode(Bytes contents, Tensor *audio, int32_t *sample_rate, Error *error);

// Appends a file of 16-bit samples. Louder ones are clipped.
bool wav_encode(const Tensor *audio, int32_t sample_rate, Text *contents, Error *error);
