// Reads and writes WAV files: a RIFF header, and chunks of which "fmt " and "data" matter.
#include "formats/wav.h"

#include <math.h>

#include "base/macros.h"
#include "formats/varint.h"

enum { INTEGERS = 1, FLOATS = 3, EXTENSIBLE = 0xfffe, RIFF_SIZE = 12, CHUNK_HEADER = 8 };

#define REFUSE(error, ...) FAIL(error, CODE_INVALID_ARGUMENT, __VA_ARGS__)

bool looks_like_wav(Bytes contents) {
  return contents.size >= RIFF_SIZE && !memcmp(contents.data, "RIFF", 4) &&
         !memcmp(contents.data + 8, "WAVE", 4);
}

static bool find_chunk(Bytes contents, const char *name, Bytes *chunk, Error *error) {
  for (size_t at = RIFF_SIZE; at + CHUNK_HEADER <= contents.size;) {
    const char *header = contents.data + at;
    const size_t size = little_endian(header + 4, 4), left = contents.size - at - CHUNK_HEADER;
    if (!memcmp(header, name, 4)) {
      // Programs that write to a pipe cannot go back to give the size, and put a huge one.
      const bool is_open_ended = size >= 0x7fff0000;
      *chunk = (Bytes){header + CHUNK_HEADER, MIN(size, left)};
      return size <= left || is_open_ended ||
             REFUSE(error, "the WAV file is cut short: its '%s' chunk has %zu of %zu bytes", name,
                    left, size);
    }
    at += CHUNK_HEADER + size + size % 2;
  }
  return REFUSE(error, "the WAV file has no '%s' chunk", name);
}

ALWAYS_INLINE void read_integers(float *samples, const char *data, int64_t count, int size) {
  const uint32_t bias = size == 1 ? 1U << 31 : 0;  // Only bytes are unsigned.
  for (int64_t i = 0; i < count; i++) {
    samples[i] =
        (float)(int32_t)(little_endian(data + i * size, size) << (32 - 8 * size) ^ bias) * 0x1p-31F;
  }
}

static void read_samples(const Tensor *audio, const char *data, bool is_float, int size) {
  float *samples = audio->data;
  const int64_t count = tensor_count(audio);
  if (!is_float && size == 2) {
    read_integers(samples, data, count, 2);
  } else if (!is_float) {
    read_integers(samples, data, count, size);
  } else if (size == 4) {
    memcpy(samples, data, tensor_size(audio));
  } else {
    for (int64_t i = 0; i < count; i++) {
      double sample;
      memcpy(&sample, data + i * size, sizeof sample);
      samples[i] = (float)sample;
    }
  }
}

bool wav_decode(Bytes contents, Tensor *audio, int32_t *sample_rate, Error *error) {
  Bytes format, data;
  if (!looks_like_wav(contents)) return REFUSE(error, "this is not a WAV file");
  if (!find_chunk(contents, "fmt ", &format, error) ||
      !find_chunk(contents, "data", &data, error)) {
    return false;
  }
  if (format.size < 16) return REFUSE(error, "the WAV file's 'fmt ' chunk is too short");
  uint32_t encoding = little_endian(format.data, 2);
  if (encoding == EXTENSIBLE && format.size >= 26) encoding = little_endian(format.data + 24, 2);
  const uint32_t channels = little_endian(format.data + 2, 2),
                 rate = little_endian(format.data + 4, 4);
  const uint32_t bits = little_endian(format.data + 14, 2), size = (bits + 7) / 8;
  if (encoding == FLOATS ? size != 4 && size != 8 : encoding != INTEGERS || size < 1 || size > 4) {
    return REFUSE(error, "the WAV file has encoding %u with %u bits; convert it to 16-bit PCM",
                  encoding, bits);
  }
  if (channels == 0 || rate > INT32_MAX || little_endian(format.data + 12, 2) != channels * size) {
    return REFUSE(error, "the WAV file's channels, sample rate or frame size are damaged");
  }
  *sample_rate = (int32_t)rate;
  if (!tensor_create(audio, DT_FLOAT, &SHAPE((int64_t)(data.size / size / channels), channels),
                     error))
    return false;
  read_samples(audio, data.data, encoding == FLOATS, (int)size);
  return true;
}

static void append_integer(Text *text, int64_t value, size_t size) {
  const uint32_t bits = (uint32_t)value;
  text_append(text, (Bytes){(const char *)&bits, size});
}

bool wav_encode(const Tensor *audio, int32_t sample_rate, Text *contents, Error *error) {
  enum { HEADERS = 36, TILE = 1024 };
  const int64_t channels = audio->shape.dims[1], count = tensor_count(audio);
  if (sample_rate <= 0 || channels < 1 || channels > INT16_MAX ||
      2 * count > UINT32_MAX - HEADERS) {
    return REFUSE(
        error,
        "a WAV file needs a positive sample rate, 1 to 32767 channels and less than 4 GB, "
        "but the rate is %d and the shape %s",
        sample_rate, shape_text(&audio->shape).text);
  }
  text_append(contents, bytes_of("RIFF"));
  append_integer(contents, HEADERS + 2 * count, 4);
  text_append(contents, bytes_of("WAVEfmt "));
  append_integer(contents, 16, 4);
  append_integer(contents, INTEGERS, 2);
  append_integer(contents, channels, 2);
  append_integer(contents, sample_rate, 4);
  append_integer(contents, 2 * channels * sample_rate, 4);
  append_integer(contents, 2 * channels, 2);
  append_integer(contents, 16, 2);
  text_append(contents, bytes_of("data"));
  append_integer(contents, 2 * count, 4);
  for (int64_t first = 0; first < count; first += TILE) {
    int16_t samples[TILE];
    const int64_t length = MIN(TILE, count - first);
    for (int64_t i = 0; i < length; i++) {
      const float level = roundf(((const float *)audio->data)[first + i] * 32768);
      samples[i] = (int16_t)(isnan(level) ? 0 : MIN(MAX(level, INT16_MIN), INT16_MAX));
    }
    text_append(contents, (Bytes){(const char *)samples, (size_t)length * sizeof *samples});
  }
  return !contents->failed || out_of_memory(error);
}
