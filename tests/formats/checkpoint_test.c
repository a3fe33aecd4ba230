// Checkpoints, their tables and their checksums.
#include "formats/checkpoint.h"

#include <fcntl.h>
#include <unistd.h>

#include "formats/checkpoint/index.h"
#include "formats/crc32c.h"
#include "formats/table.h"
#include "formats/varint.h"
#include "support/files.h"

#define SHARDED FIXTURES "/checkpoint/sharded"

static Error error;

static CheckpointKey key(const char *name, const char *part) {
  return (CheckpointKey){bytes_of(name), bytes_of(part)};
}

static const Tensor *try_read(const FileSet *files, const char *prefix, CheckpointKey wanted) {
  Tensor tensor = {0};
  return checkpoint_read(files, prefix, &wanted, &tensor, 1, 2, &error) ? test_adopt(tensor) : NULL;
}

static const Tensor *read_one(const char *prefix, const char *name, const char *part) {
  const Tensor *tensor = try_read(NULL, prefix, key(name, part));
  assert_ok(tensor, &error);
  return tensor;
}

static const char *write_two(const char *name, const Tensor *a, const Tensor *b) {
  const CheckpointKey keys[] = {key("a", ""), key("b", "")};
  assert_ok(checkpoint_write(scratch_path(name), keys, TENSORS(a, b).items, 2, &error), &error);
  return scratch_path(name);
}

static const Tensor *matrix_rows(int first, int count) {
  const Tensor *rows = random_tensor(DT_INT16, SHAPE(count, 3));
  for (int i = 0; i < 3 * count; i++) tensor_set_real(rows, i, 3 * first + i);
  return rows;
}

static const Tensor *words(void) {
  char many[201] = "";
  return STRINGS(SHAPE(3), "", "größe", memset(many, 'x', 200));
}

static uint32_t crc_bit_by_bit(const uint8_t *bytes, size_t size) {
  uint32_t crc = ~0U;
  for (size_t i = 0; i < 8 * size; i++) {
    crc = crc >> 1 ^ ((crc ^ bytes[i / 8] >> i % 8) & 1 ? 0x82f63b78 : 0);
  }
  return ~crc;
}

static void checksums_match_the_definition(void **state) {
  assert_int_equal(crc32c_extend(0, "123456789", 9), 0xe3069283);
  const uint8_t *bytes = random_tensor(DT_FLOAT, SHAPE(20000))->data;
  for (size_t size = 0; size < 79000; size = size * 2 + 1 + size % 3) {
    const uint32_t expected = crc_bit_by_bit(bytes + 1, size);
    const size_t cut = size / 3;
    const uint32_t first = crc32c_extend(0, bytes + 1, cut);
    assert_int_equal(crc32c_extend(first, bytes + 1 + cut, size - cut), expected);
    assert_int_equal(crc32c_join(first, crc32c_extend(0, bytes + 1 + cut, size - cut), size - cut),
                     expected);
  }
}

static void tables_of_many_blocks_come_back_sorted(void **state) {
  enum { COUNT = 30000 };
  TableRows rows = {0}, read = {0};
  for (int i = COUNT - 1; i >= 0; i--) {
    const Bytes name = bytes_of(arena_format(test_arena(), "row %06d", i));
    assert_true(ARRAY_PUSH(test_arena(), &rows, (TableRow){name, name}));
  }
  Text text = {0};
  assert_ok(table_serialize(&rows, &text, &error) &&
                table_parse((Bytes){text.data, text.size}, test_arena(), &read, &error),
            &error);
  assert_int_equal(read.count, COUNT);
  for (int i = 0; i < COUNT; i++) {
    assert_string_equal(read.items[i].key.data, arena_format(test_arena(), "row %06d", i));
    assert_true(bytes_equal(read.items[i].key, read.items[i].value));
  }
  text_free(&text);
}

// The block's last byte says how it is compressed.
static void append_block(Text *text, const char *block, size_t size) {
  text_append(text, (Bytes){block, size});
  put_fixed32(text, crc32c_mask(crc32c_extend(0, block, size)));
}

static void reads_snappy_blocks(void **state) {
  // 20 bytes: "\0\1\10kv" as they are, "v" seven more times, and then the restarts.
  static const char data[] = "\24\20\0\1\10kv\15\1\34\0\0\0\0\1\0\0\0\1";
  static const char index[] = "\0\1\2k\0\22\0\0\0\0\1\0\0\0\0";
  static const char footer[48] = {[2] = 23, 14, [40] = 0x57, -5, -128, -117, 0x24, 0x75, 0x47, -37};
  Text text = {0};
  append_block(&text, data, sizeof data - 1);
  append_block(&text, index, sizeof index - 1);
  text_append(&text, (Bytes){footer, sizeof footer});
  TableRows rows = {0};
  assert_ok(table_parse((Bytes){text.data, text.size}, test_arena(), &rows, &error), &error);
  assert_int_equal(rows.count, 1);
  assert_true(bytes_equal(rows.items[0].value, bytes_of("vvvvvvvv")));
  text_free(&text);
}

static void reads_what_tensorflow_wrote(void **state) {
  assert_tensor_equal(read_one(SHARDED, "words", ""), words());
  assert_tensor_equal(read_one(SHARDED, "halves", ""), FLOATS(SHAPE(4), 0.5, 0.5, 0.5, 0.5));
  assert_tensor_equal(read_one(SHARDED, "matrix", ""), matrix_rows(0, 100));
  assert_tensor_equal(read_one(SHARDED, "matrix", "100 3 70,30:-"), matrix_rows(70, 30));
  assert_tensor_equal(read_one(SHARDED, "matrix", "100 3 69,2:1,2"),
                      TENSOR(DT_INT16, SHAPE(2, 2), 208, 209, 211, 212));
  assert_tensor_equal(read_one(SHARDED, "words", "3 1,1"), STRINGS(SHAPE(1), "größe"));
}

static void writes_the_shards_that_tensorflow_does(void **state) {
  const Tensor *halves = FLOATS(SHAPE(4), 0.5, 0.5, 0.5, 0.5);
  const char *prefixes[] = {scratch_path("parts/first"), scratch_path("parts/second")};
  const CheckpointKey first[] = {key("matrix", "100 3 0,70:-"), key("words", "")};
  const CheckpointKey second[] = {key("matrix", "100 3 70,30:-"), key("halves", ""),
                                  key("halves_again", "")};
  assert_ok(
      checkpoint_write(prefixes[0], first, TENSORS(matrix_rows(0, 70), words()).items, 2, &error) &&
          checkpoint_write(prefixes[1], second, TENSORS(matrix_rows(70, 30), halves, halves).items,
                           3, &error) &&
          checkpoint_merge(prefixes, 2, scratch_path("merged"), &error),
      &error);
  assert_true(bytes_equal(read_whole(scratch_path("merged.data-00000-of-00002")),
                          read_whole(SHARDED ".data-00000-of-00002")));
  TableRows ours = {0}, theirs = {0};
  assert_ok(table_parse(read_whole(scratch_path("merged.index")), test_arena(), &ours, &error) &&
                table_parse(read_whole(SHARDED ".index"), test_arena(), &theirs, &error),
            &error);
  assert_int_equal(ours.count, theirs.count);
  for (int i = 0; i < ours.count; i++) {
    assert_true(bytes_equal(ours.items[i].key, theirs.items[i].key));
    assert_true(bytes_equal(ours.items[i].value, theirs.items[i].value));
  }
  assert_int_equal(path_kind(scratch_path("parts/first.index")), PATH_MISSING);
}

static bool pair_shares_storage(const char *prefix, const Tensor *a, const Tensor *b) {
  Tensor tensors[2] = {0};
  const CheckpointKey keys[] = {key("a", ""), key("b", "")};
  assert_ok(checkpoint_read(NULL, prefix, keys, tensors, 2, 2, &error), &error);
  assert_tensor_equal(test_adopt(tensors[0]), a);
  assert_tensor_equal(test_adopt(tensors[1]), b);
  return tensors[0].storage == tensors[1].storage;
}

static void only_equal_tensors_share_storage(void **state) {
  const Tensor *large = random_tensor(DT_FLOAT, SHAPE(300001));
  assert_true(pair_shares_storage(write_two("equal", large, large), large, large));
  // Adding the checksum's own polynomial leaves the checksum as it is.
  const Tensor *a = TENSOR(DT_UINT8, SHAPE(5), 0, 0, 0, 0, 0);
  const Tensor *b = TENSOR(DT_UINT8, SHAPE(5), 0xf1, 0x76, 0xec, 0x05, 0x01);
  assert_int_equal(crc32c_extend(0, a->data, 5), crc32c_extend(0, b->data, 5));
  assert_false(pair_shares_storage(write_two("colliding", a, b), a, b));
}

static void reads_past_four_gigabytes(void **state) {
  const int64_t far = 5LL << 30;
  const Tensor *values = FLOATS(SHAPE(2), 1, 2);
  const char *prefix = write_two("far", values, FLOATS(SCALAR, 3));
  CheckpointIndex index = {0};
  Bytes contents;
  assert_ok(index_read(&index, NULL, prefix, &error), &error);
  index.rows.items[0].entry->offset = far;
  assert_ok(index_serialize(&index, &contents, &error), &error);
  write_whole(index_path(test_arena(), prefix), contents);
  arena_free(&index.arena);
  const int shard = open(shard_path(test_arena(), prefix, 0, 1), O_WRONLY);
  assert_int_equal(pwrite(shard, values->data, 8, far), 8);
  close(shard);
  assert_tensor_equal(read_one(prefix, "a", ""), values);
}

static bool reads_everything(const FileSet *files) {
  const CheckpointKey keys[] = {key("words", ""), key("matrix", ""), key("halves", ""),
                                key("halves_again", "")};
  Tensor tensors[4] = {0};
  if (!checkpoint_read(files, "c", keys, tensors, 4, 1, &error)) return false;
  assert_tensor_equal(&tensors[0], words());
  assert_tensor_equal(&tensors[1], matrix_rows(0, 100));
  assert_tensor_equal(&tensors[2], &tensors[3]);
  for (int i = 0; i < 4; i++) tensor_release(&tensors[i]);
  return true;
}

static void all_damage_is_noticed(void **state) {
  NamedFile named[] = {{"c.index", read_whole(SHARDED ".index")},
                       {"c.data-00000-of-00002", read_whole(SHARDED ".data-00000-of-00002")},
                       {"c.data-00001-of-00002", read_whole(SHARDED ".data-00001-of-00002")}};
  const FileSet files = {named, 3, NULL};
  assert_ok(reads_everything(&files), &error);
  for (NamedFile *file = named; file < named + 3; file++) {
    const size_t size = file->contents.size;
    for (size_t i = 0; i < size; i++) {
      ((char *)file->contents.data)[i] ^= 0x10;
      // An index has bytes that mean nothing, and the values are checked.
      if (file != named || !reads_everything(&files)) {
        assert_fails(reads_everything(&files), &error, CODE_DATA_LOSS, "'c");
      }
      ((char *)file->contents.data)[i] ^= 0x10;
      file->contents.size = i;
      assert_fails(reads_everything(&files), &error, CODE_DATA_LOSS, "truncated");
      file->contents.size = size;
    }
  }
  assert_fails(reads_everything(&(FileSet){named, 2, NULL}), &error, CODE_NOT_FOUND,
               "00001-of-00002");
}

static void names_what_would_be_right(void **state) {
  assert_fails(try_read(NULL, SHARDED, key("word", "")), &error, CODE_NOT_FOUND,
               "'matrix', 'words'");
  assert_fails(try_read(NULL, SHARDED ".index", key("words", "")), &error, CODE_NOT_FOUND,
               "without its .index");
  assert_fails(try_read(NULL, SHARDED, key("matrix", "99 3 -:-")), &error, CODE_INVALID_ARGUMENT,
               "[100,3]");
  assert_fails(try_read(NULL, SHARDED, key("matrix", "100 3 99,2:-")), &error,
               CODE_INVALID_ARGUMENT, "slice within");
  const CheckpointKey twice[] = {key("halves", ""), key("halves", "")};
  assert_fails(checkpoint_read(NULL, SHARDED, twice, &(Tensor){.type = DT_INT32}, 1, 1, &error),
               &error, CODE_INVALID_ARGUMENT, "float32, not int32");
  const Tensor *one = FLOATS(SCALAR, 1);
  const char *prefix = write_two("kept", one, one);
  assert_fails(checkpoint_write(prefix, twice, TENSORS(one, one).items, 2, &error), &error,
               CODE_INVALID_ARGUMENT, "two tensors are named 'halves'");
  assert_tensor_equal(read_one(prefix, "b", ""), one);
}

static void a_bool_is_0_or_1(void **state) {
  const Tensor odd = {DT_BOOL, (uint8_t[]){1, 2}, NULL, SHAPE(2)};
  const char *prefix = write_two("bools", TENSOR(DT_BOOL, SHAPE(2), 1, 0), &odd);
  assert_tensor_equal(read_one(prefix, "a", ""), TENSOR(DT_BOOL, SHAPE(2), 1, 0));
  assert_fails(try_read(NULL, prefix, key("b", "")), &error, CODE_DATA_LOSS, "neither 0 nor 1");
}

TEST_MAIN(cmocka_unit_test(a_bool_is_0_or_1), cmocka_unit_test(checksums_match_the_definition),
          cmocka_unit_test(tables_of_many_blocks_come_back_sorted),
          cmocka_unit_test(reads_snappy_blocks), cmocka_unit_test(reads_what_tensorflow_wrote),
          cmocka_unit_test(writes_the_shards_that_tensorflow_does),
          cmocka_unit_test(only_equal_tensors_share_storage),
          cmocka_unit_test(reads_past_four_gigabytes), cmocka_unit_test(all_damage_is_noticed),
          cmocka_unit_test(names_what_would_be_right))
