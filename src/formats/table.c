// A table is data blocks, an index block whose values locate them, and a footer that locates the
// index. A block is rows, each key stored as its difference from the last, then the offsets of the
// rows with whole keys. A compression byte and a checksum follow it.
#include "formats/table.h"

#include <snappy-c.h>
#include <stdlib.h>

#include "base/macros.h"
#include "base/pace.h"
#include "base/shared_library.h"
#include "formats/crc32c.h"
#include "formats/expansion.h"
#include "formats/varint.h"

enum { FOOTER_SIZE = 48, TRAILER_SIZE = 5, BLOCK_SIZE = 1 << 18 };
enum { PRICE_OF_A_ROW = 256 };  // About what it takes in memory, with the entry that it describes.
enum { UNCOMPRESSED, SNAPPY };
static const char magic[8] = {'\x57', '\xfb', '\x80', '\x8b', '\x24', '\x75', '\x47', '\xdb'};

static bool corrupt(const char *what, Error *error) {
  return FAIL(error, CODE_DATA_LOSS, "the file is corrupt: %s", what);
}

static bool uncompress(Bytes *block, Arena *arena, Error *error) {
  // Snappy's densest code spends 3 bytes on 64.
  enum { BEST_RATIO = 22 };
  __typeof__(snappy_uncompress) *expand;
  if (!shared_library_find("libsnappy.so.1", "snappy_uncompress", (void *)&expand, error)) {
    return false;
  }
  Bytes header = *block;
  uint64_t stated_size;
  if (!take_varint(&header, &stated_size) || stated_size / BEST_RATIO > block->size) {
    return corrupt("a compressed block has an impossible size", error);
  }
  size_t size = stated_size;
  char *expanded = arena_alloc_raw(arena, size + 1);
  if (!expanded) return out_of_memory(error);
  if (expand(block->data, block->size, expanded, &size) != SNAPPY_OK) {
    return corrupt("a compressed block is malformed", error);
  }
  *block = (Bytes){expanded, size};
  return true;
}

// Keys share their starts, and the index may name one block again and again.
static bool parse_rows(Bytes block, Arena *arena, uint64_t *allowance, TableRows *rows,
                       Error *error) {
  if (!may_go_on(error) || !expansion_spend(allowance, block.size, error)) return false;
  const size_t restarts = block.size < 4 ? 0 : fixed32_at(block.data + block.size - 4);
  if (restarts >= block.size / 4) return corrupt("a block is malformed", error);
  Bytes rest = {block.data, block.size - 4 * (restarts + 1)}, key = bytes_of("");
  for (Pace pace = {0}; rest.size;) {
    uint64_t shared, added, value_size;
    Bytes ending, value;
    if (!take_varint(&rest, &shared) || !take_varint(&rest, &added) ||
        !take_varint(&rest, &value_size) || !take_bytes(&rest, added, &ending) ||
        !take_bytes(&rest, value_size, &value) || shared > key.size) {
      return corrupt("a row is malformed", error);
    }
    if (!expansion_spend(allowance, shared + PRICE_OF_A_ROW, error) ||
        !may_go_on_after(&pace, (int64_t)shared + PRICE_OF_A_ROW, error))
      return false;
    char *whole = arena_alloc(arena, shared + added + 1, 1);
    if (!whole) return out_of_memory(error);
    memcpy(whole, key.data, shared);
    memcpy(whole + shared, ending.data, added);
    key = (Bytes){whole, shared + added};
    if (!ARRAY_PUSH(arena, rows, (TableRow){key, value})) return out_of_memory(error);
  }
  return true;
}

// `handle` starts with the block's offset and size.
static bool parse_block(Bytes contents, Bytes handle, Arena *arena, uint64_t *allowance,
                        TableRows *rows, Error *error) {
  uint64_t offset, size;
  Bytes before, block, trailer;
  if (!take_varint(&handle, &offset) || !take_varint(&handle, &size) ||
      !take_bytes(&contents, offset, &before) || !take_bytes(&contents, size, &block) ||
      !take_bytes(&contents, TRAILER_SIZE, &trailer)) {
    return corrupt("a block lies past its end", error);
  }
  if (!crc32c_agree(fixed32_at(trailer.data + 1),
                    crc32c_mask(crc32c_extend(0, block.data, size + 1)))) {
    return corrupt("a block does not match its checksum", error);
  }
  if (*trailer.data != UNCOMPRESSED && *trailer.data != SNAPPY) {
    return corrupt("a block has an unknown compression", error);
  }
  return (*trailer.data == UNCOMPRESSED || uncompress(&block, arena, error)) &&
         parse_rows(block, arena, allowance, rows, error);
}

bool table_parse(Bytes contents, Arena *arena, TableRows *rows, Error *error) {
  if (contents.size < FOOTER_SIZE ||
      memcmp(contents.data + contents.size - sizeof magic, magic, sizeof magic) != 0) {
    return FAIL(error, CODE_DATA_LOSS,
                "the file is truncated or of another kind: its %zu bytes lack a table's footer",
                contents.size);
  }
  Bytes footer = {contents.data + contents.size - FOOTER_SIZE, FOOTER_SIZE};
  uint64_t meta_offset, meta_size;
  if (!take_varint(&footer, &meta_offset) || !take_varint(&footer, &meta_size)) {
    return corrupt("the footer is malformed", error);
  }
  TableRows blocks = {0};
  uint64_t allowance = expansion_allowance(contents.size);
  if (!parse_block(contents, footer, arena, &allowance, &blocks, error)) return false;
  for (int i = 0; i < blocks.count; i++) {
    if (!parse_block(contents, blocks.items[i].value, arena, &allowance, rows, error)) return false;
  }
  return true;
}

// Stores every key whole, so that each row is a point that a search can start from.
typedef struct {
  Text rows, restarts;
} BlockBuilder;

static void add_row(BlockBuilder *block, Bytes key, Bytes value) {
  put_fixed32(&block->restarts, (uint32_t)block->rows.size);
  put_varint(&block->rows, 0);
  put_varint(&block->rows, key.size);
  put_varint(&block->rows, value.size);
  text_append(&block->rows, key);
  text_append(&block->rows, value);
}

// Appends the block to `contents` and its location to `handle`, and leaves the builder empty.
static void finish_block(BlockBuilder *block, Text *contents, Text *handle) {
  if (!block->restarts.size) put_fixed32(&block->restarts, 0);
  Text *bytes = &block->rows;
  text_append(bytes, (Bytes){block->restarts.data, block->restarts.size});
  put_fixed32(bytes, (uint32_t)(block->restarts.size / 4));
  put_varint(handle, contents->size);
  put_varint(handle, bytes->size);
  text_append(bytes, (Bytes){(const char[]){UNCOMPRESSED}, 1});
  put_fixed32(bytes, crc32c_mask(crc32c_extend(0, bytes->data, bytes->size)));
  text_append(contents, (Bytes){bytes->data, bytes->size});
  contents->failed |= bytes->failed || block->restarts.failed || handle->failed;
  text_free(bytes);
  text_free(&block->restarts);
  *block = (BlockBuilder){0};
}

static int compare_rows(const void *left, const void *right) {
  const Bytes a = ((const TableRow *)left)->key, b = ((const TableRow *)right)->key;
  const int order = memcmp(a.data, b.data, MIN(a.size, b.size));
  return order ? order : (a.size > b.size) - (a.size < b.size);
}

bool table_serialize(TableRows *rows, Text *contents, Error *error) {
  if (rows->count) qsort(rows->items, (size_t)rows->count, sizeof(TableRow), compare_rows);
  BlockBuilder data = {0}, index = {0};
  for (int i = 0; i < rows->count; i++) {
    add_row(&data, rows->items[i].key, rows->items[i].value);
    if (data.rows.size < BLOCK_SIZE && i + 1 < rows->count) continue;
    Text handle = {0};
    finish_block(&data, contents, &handle);
    add_row(&index, rows->items[i].key, (Bytes){handle.data, handle.size});
    text_free(&handle);
  }
  Text footer = {0};
  finish_block(&data, contents, &footer);  // The index of filters, which is empty.
  finish_block(&index, contents, &footer);
  static const char padding[FOOTER_SIZE];
  text_append(contents, (Bytes){footer.data, footer.size});
  text_append(contents, (Bytes){padding, FOOTER_SIZE - sizeof magic - footer.size});
  text_append(contents, (Bytes){magic, sizeof magic});
  text_free(&footer);
  return !contents->failed || out_of_memory(error);
}
