// Reads from an HDF5 file within its bounds and its allowance.
#include "formats/hdf5/structure.h"
#include "formats/varint.h"

bool hdf5_expect(Hdf5File *file, bool holds) {
  return holds ? !file->has_failed
               : HDF5_FAIL(file, CODE_DATA_LOSS, "the HDF5 file is damaged or cut short");
}

bool hdf5_allocated(Hdf5File *file, bool has_memory) {
  if (!has_memory && !file->has_failed) file->has_failed = !out_of_memory(file->error);
  return !file->has_failed;
}

bool hdf5_spend(Hdf5File *file, uint64_t bytes) {
  enum { CYCLES_FOR_A_BYTE = 4 };
  if (bytes > file->allowance) {
    return HDF5_FAIL(file, CODE_DATA_LOSS,
                     "the HDF5 file is damaged: it uses the same bytes over and over");
  }
  file->allowance -= bytes;
  if (!file->has_failed)
    file->has_failed =
        !may_go_on_after(&file->pace, CYCLES_FOR_A_BYTE * (int64_t)bytes, file->error);
  return !file->has_failed;
}

Cursor cursor_take(Cursor *cursor, uint64_t size) {
  Cursor taken = {cursor->file, bytes_of("")};
  if (!hdf5_expect(cursor->file, take_bytes(&cursor->rest, size, &taken.rest)))
    cursor->rest = taken.rest = bytes_of("");
  return taken;
}

uint64_t cursor_number(Cursor *cursor, uint64_t size) {
  uint64_t number = 0;
  hdf5_expect(cursor->file, size <= sizeof number);
  const Bytes bytes = cursor_take(cursor, size).rest;
  if (bytes.size) memcpy(&number, bytes.data, bytes.size);
  return number;
}

Cursor cursor_at(Hdf5File *file, uint64_t address, const char *signature) {
  enum { PRICE_OF_A_JUMP = 16 };
  Cursor cursor = {file, file->contents};
  hdf5_spend(file, PRICE_OF_A_JUMP);
  cursor_take(&cursor, address);
  hdf5_expect(file, bytes_equal(cursor_take(&cursor, strlen(signature)).rest, bytes_of(signature)));
  return cursor;
}

const char *hdf5_keep_text(Hdf5File *file, Bytes text) {
  if (!hdf5_spend(file, text.size + sizeof(char *))) return "";
  const char *kept = arena_text(file->arena, text);
  return hdf5_allocated(file, kept) ? kept : "";
}
