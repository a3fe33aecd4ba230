// Expands gzip files and zlib streams.
#include "formats/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/interrupt.h"
#include "base/macros.h"
#include "base/memory.h"
#include "base/shared_library.h"
#include "formats/expansion.h"

bool looks_like_gzip(Bytes bytes) {
  return bytes.size >= 3 && memcmp(bytes.data, "\x1f\x8b\x08", 3) == 0;
}

bool looks_like_zlib(Bytes bytes) {
  const uint8_t *head = (const uint8_t *)bytes.data;
  return bytes.size >= 2 && (head[0] & 0x8f) == Z_DEFLATED && (head[0] << 8 | head[1]) % 31 == 0;
}

typedef struct {
  __typeof__(inflateInit2_) *start;
  __typeof__(inflate) *step;
  __typeof__(inflateReset) *restart;
  z_stream stream;
  char *output;
  size_t size, capacity;
} Inflater;

static bool find(const char *function, void *address, Error *error) {
  return shared_library_find("libz.so.1", function, address, error);
}

// zlib's state lives in an arena, so the stream needs no ending.
static void *allocate(void *arena, unsigned count, unsigned size) {
  return arena_alloc_raw(arena, (size_t)count * size);
}

static void keep(void *arena, void *block) { (void)arena, (void)block; }

static bool inflate_all(Inflater *inflater, Bytes rest, Error *error) {
  enum { PIECE_SIZE = 1 << 20 };  // Between looks at the interrupt.
  z_stream *stream = &inflater->stream;
  for (uint64_t allowance = expansion_allowance(rest.size);;) {
    if (inflater->size == inflater->capacity) {
      const size_t doubled = 2 * MAX(inflater->capacity, rest.size) + 4096;
      inflater->capacity = MIN(doubled, inflater->size + allowance + 1);
      char *larger = mem_resize(inflater->output, inflater->capacity);
      if (!larger) return out_of_memory(error);
      inflater->output = larger;
    }
    stream->next_in = (const Bytef *)rest.data;
    stream->avail_in = (uInt)MIN(rest.size, PIECE_SIZE);
    stream->next_out = (Bytef *)inflater->output + inflater->size;
    stream->avail_out = (uInt)MIN(inflater->capacity - inflater->size, PIECE_SIZE);
    const int status = inflater->step(stream, Z_NO_FLUSH);
    const size_t used = (size_t)((const char *)stream->next_in - rest.data);
    rest = (Bytes){rest.data + used, rest.size - used};
    const size_t made = (size_t)((char *)stream->next_out - inflater->output) - inflater->size;
    inflater->size += made;
    if (!expansion_spend(&allowance, made, error)) return false;
    if (status == Z_STREAM_END && !rest.size) return true;
    if (!may_go_on(error)) return false;
    if (status == Z_STREAM_END) inflater->restart(stream);
    if (status == Z_MEM_ERROR) return out_of_memory(error);
    if (status != Z_OK && status != Z_STREAM_END) {
      return FAIL(error, CODE_DATA_LOSS, "the compressed data is %s",
                  status == Z_BUF_ERROR ? "truncated" : "corrupt");
    }
  }
}

bool gzip_expand(Bytes packed, Arena *arena, Bytes *expanded, Error *error) {
  enum { EITHER_HEADER = 32 };
  Inflater inflater = {.stream = {.zalloc = allocate, .zfree = keep, .opaque = arena}};
  if (!find("inflateInit2_", (void *)&inflater.start, error) ||
      !find("inflate", (void *)&inflater.step, error) ||
      !find("inflateReset", (void *)&inflater.restart, error)) {
    return false;
  }
  if (inflater.start(&inflater.stream, MAX_WBITS + EITHER_HEADER, ZLIB_VERSION,
                     (int)sizeof(z_stream)) != Z_OK) {
    return out_of_memory(error);
  }
  const bool ok = inflate_all(&inflater, packed, error);
  *expanded = (Bytes){inflater.output, inflater.size};
  return (arena_defer(arena, mem_free, inflater.output) || out_of_memory(error)) && ok;
}
