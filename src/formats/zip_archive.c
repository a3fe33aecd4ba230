// Zip archives in memory, through libzip.
#include "formats/zip_archive.h"

#include <zip.h>

#include "base/macros.h"
#include "base/pace.h"
#include "base/shared_library.h"
#include "formats/expansion.h"

#define ZIP_FUNCTIONS(X)      \
  X(zip_source_buffer_create) \
  X(zip_source_free)          \
  X(zip_open_from_source)     \
  X(zip_discard)              \
  X(zip_get_num_entries)      \
  X(zip_get_name)             \
  X(zip_stat)                 \
  X(zip_fopen_index)          \
  X(zip_fread)                \
  X(zip_fclose)               \
  X(zip_strerror)             \
  X(zip_error_init)           \
  X(zip_error_strerror)       \
  X(zip_error_fini)
SHARED_LIBRARY("libzip.so.4", ZIP_FUNCTIONS)

struct ZipArchive {
  zip_t *zip;
  uint64_t allowance;
};

bool looks_like_zip(Bytes contents) {
  return contents.size >= 4 &&
         (memcmp(contents.data, "PK\3\4", 4) == 0 || memcmp(contents.data, "PK\5\6", 4) == 0);
}

static void close_archive(void *archive) { lib.zip_discard(archive); }

ZipArchive *zip_archive_open(Bytes contents, Arena *arena, Error *error) {
  if (!lib_load(error)) return NULL;
  ZipArchive *archive = ARENA_NEW(arena, ZipArchive, 1);
  if (!archive) return out_of_memory(error), NULL;
  archive->allowance = expansion_allowance(contents.size);
  zip_error_t problem;
  lib.zip_error_init(&problem);
  zip_source_t *source = lib.zip_source_buffer_create(contents.data, contents.size, 0, &problem);
  archive->zip = source ? lib.zip_open_from_source(source, ZIP_RDONLY, &problem) : NULL;
  if (!archive->zip) {
    archive = NULL;
    lib.zip_source_free(source);
    error_set(error, CODE_DATA_LOSS, "the zip archive is damaged or cut short: %s",
              lib.zip_error_strerror(&problem));
  } else if (!arena_defer(arena, close_archive, archive->zip)) {
    archive = NULL;
    out_of_memory(error);
  }
  lib.zip_error_fini(&problem);
  return archive;
}

int64_t zip_archive_count(ZipArchive *archive) { return lib.zip_get_num_entries(archive->zip, 0); }

const char *zip_archive_name(ZipArchive *archive, int64_t index) {
  const char *name = lib.zip_get_name(archive->zip, (zip_uint64_t)index, 0);
  return name ? name : "";
}

// The checksum is verified by the read that finds the end.
static bool read_member(zip_file_t *file, const zip_stat_t *member, char *data, Error *error) {
  enum { PIECE_SIZE = 1 << 20 };
  bool is_whole = true;
  for (uint64_t done = 0; is_whole && done < member->size; done += PIECE_SIZE) {
    const uint64_t size = MIN(member->size - done, PIECE_SIZE);
    if (!may_go_on(error)) return false;
    is_whole = lib.zip_fread(file, data + done, size) == (zip_int64_t)size;
  }
  return (is_whole && lib.zip_fread(file, data + member->size, 1) == 0) ||
         FAIL(error, CODE_DATA_LOSS, "'%s' is damaged", member->name);
}

bool zip_archive_read(ZipArchive *archive, const char *name, Arena *arena, Bytes *contents,
                      Error *error) {
  zip_stat_t member;
  if (lib.zip_stat(archive->zip, name, 0, &member) != 0) {
    return FAIL(error, CODE_NOT_FOUND, "the archive has no '%s'", name);
  }
  if (!expansion_spend(&archive->allowance, member.size, error)) return false;
  char *data = arena_alloc_raw(arena, member.size + 1);
  if (!data) return out_of_memory(error);
  zip_file_t *file = lib.zip_fopen_index(archive->zip, member.index, 0);
  if (!file) {
    return FAIL(error, CODE_DATA_LOSS, "cannot read '%s': %s", name,
                lib.zip_strerror(archive->zip));
  }
  const bool ok = read_member(file, &member, data, error);
  lib.zip_fclose(file);
  data[member.size] = '\0';
  *contents = (Bytes){data, member.size};
  return ok;
}

// libzip tells no offsets, so the member's first piece is searched for, and the rest compared.
bool zip_archive_view(ZipArchive *archive, Bytes whole, const char *name, Bytes *contents) {
  zip_stat_t member;
  if (lib.zip_stat(archive->zip, name, 0, &member) != 0 || member.comp_method != ZIP_CM_STORE) {
    return false;
  }
  zip_file_t *file = lib.zip_fopen_index(archive->zip, member.index, 0);
  if (!file) return false;
  char piece[32 << 10];
  zip_int64_t size = lib.zip_fread(file, piece, sizeof piece);
  const char *start = size > 0 ? memmem(whole.data, whole.size, piece, (size_t)size) : NULL;
  const char *next = start, *end = whole.data + whole.size;
  while (start && size > 0 && size <= end - next && memcmp(next, piece, (size_t)size) == 0 &&
         !must_stop()) {
    next += size;
    size = lib.zip_fread(file, piece, sizeof piece);
  }
  lib.zip_fclose(file);
  if (start) *contents = (Bytes){start, (size_t)(next - start)};
  return start && size == 0;
}
