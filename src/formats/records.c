// Reads and writes TFRecord files.
#include "formats/records.h"

#include "base/file.h"
#include "base/pace.h"
#include "formats/crc32c.h"
#include "formats/gzip.h"
#include "formats/varint.h"

static uint32_t checksum(Bytes bytes) {
  return crc32c_mask(crc32c_extend(0, bytes.data, bytes.size));
}

// Gives what is wrong, or NULL.
static const char *take_checked(Bytes *rest, uint64_t size, Bytes *taken) {
  Bytes stored;
  if (!take_bytes(rest, size, taken) || !take_bytes(rest, sizeof(uint32_t), &stored))
    return "is truncated";
  return crc32c_agree(fixed32_at(stored.data), checksum(*taken)) ? NULL : "has a wrong checksum";
}

static const char *take_length(Bytes *rest, uint64_t *length) {
  Bytes bytes;
  const char *problem = take_checked(rest, sizeof *length, &bytes);
  if (!problem) memcpy(length, bytes.data, sizeof *length);
  return problem;
}

static bool starts_with_record(Bytes contents) {
  uint64_t length;
  return !contents.size || !take_length(&contents, &length);
}

static bool parse(Bytes rest, Arena *arena, Records *records, Error *error) {
  // A record's length may look like a compressed file's start, but then its checksum fits.
  if (!starts_with_record(rest) && (looks_like_gzip(rest) || looks_like_zlib(rest)) &&
      !gzip_expand(rest, arena, &rest, error))
    return false;
  if (!starts_with_record(rest))
    return FAIL(error, CODE_DATA_LOSS, "this is not a TFRecord file, or its start is corrupt");
  Pace pace = {0};
  for (int number = 0; rest.size; number++) {
    uint64_t length = 0;
    Bytes record;
    const char *problem = take_length(&rest, &length);
    if (!problem) problem = take_checked(&rest, length, &record);
    if (problem) return FAIL(error, CODE_DATA_LOSS, "record %d %s", number, problem);
    if (!ARRAY_PUSH(arena, records, record)) return out_of_memory(error);
    if (!may_go_on_after(&pace, 100 + (int64_t)length, error)) return false;
  }
  return true;
}

bool records_load(const char *path, Arena *arena, Records *records, Error *error) {
  Bytes contents;
  if (!file_read_all(path, arena, &contents, error)) return false;
  if (parse(contents, arena, records, error)) return true;
  error_add_context(error, "'%s'", path);
  return false;
}

static void append_checked(Text *file, Bytes bytes) {
  text_append(file, bytes);
  put_fixed32(file, checksum(bytes));
}

void record_append(Text *file, Bytes record) {
  const uint64_t length = record.size;
  append_checked(file, (Bytes){(const char *)&length, sizeof length});
  append_checked(file, record);
}
