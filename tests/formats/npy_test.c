// NumPy's files, written out by hand from the format's description.
#include "formats/npy.h"
#include "formats/tensor_file.h"

#include "support/files.h"
#include "tensor/string_element.h"

static Error error;

#define RAW(text) ((Bytes){text, sizeof(text) - 1})

static Bytes npy(int version, const char *header, Bytes elements) {
  Text text = {0};
  const uint32_t size = strlen(header);
  text_append(&text, RAW("\x93NUMPY"));
  text_append(&text, (Bytes){(const char[]){(char)version, 0}, 2});
  text_append(&text, (Bytes){(const char *)&size, version == 1 ? 2 : 4});
  text_append(&text, bytes_of(header));
  text_append(&text, elements);
  const Bytes kept = {arena_copy(test_arena(), text.data, text.size), text.size};
  text_free(&text);
  return kept;
}

static Bytes array(const char *type, const char *order, const char *shape, Bytes elements) {
  return npy(1,
             arena_format(test_arena(), "{'descr': %s, 'fortran_order': %s, 'shape': %s, }  \n",
                          type, order, shape),
             elements);
}

static const Tensor *parsed(Bytes contents) {
  Tensor tensor;
  assert_ok(npy_parse(contents, &tensor, &error), &error);
  return test_adopt(tensor);
}

static void assert_refused(Bytes contents, Code code, const char *part) {
  Tensor tensor;
  assert_fails(npy_parse(contents, &tensor, &error), &error, code, part);
}

static void reads_every_header_version(void **state) {
  for (int version = 1; version <= 3; version++) {
    const char *header = "{\"shape\":(2L,),\"fortran_order\":False,\"descr\":\"<i2\"}\n";
    assert_tensor_equal(parsed(npy(version, header, RAW("\1\0\xff\xff"))),
                        TENSOR(DT_INT16, SHAPE(2), 1, -1));
  }
}

static void reads_big_endian_numbers(void **state) {
  assert_tensor_equal(parsed(array("'>f4'", "False", "()", RAW("\x3f\xc0\0\0"))),
                      FLOATS(SCALAR, 1.5));
  const float *parts = parsed(array("'>c8'", "False", "()", RAW("\x3f\xc0\0\0\x40\0\0\0")))->data;
  assert_true(parts[0] == 1.5 && parts[1] == 2);
}

static void reads_fortran_order(void **state) {
  assert_tensor_equal(
      parsed(array("'|u1'", "True", "(2, 3, 2)", RAW("\0\6\2\10\4\12\1\7\3\11\5\13"))),
      TENSOR(DT_UINT8, SHAPE(2, 3, 2), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
}

static void reads_bytes_and_text(void **state) {
  assert_tensor_equal(parsed(array("'|S3'", "False", "(3,)", RAW("ab\0\0\0\0xyz"))),
                      STRINGS(SHAPE(3), "ab", "", "xyz"));
  const Bytes points = RAW("a\0\0\0\xf6\0\0\0\x21\x6a\0\0\0\xf6\1\0\0\0\0\0");
  assert_tensor_equal(parsed(array("'<U5'", "False", "()", points)), STRINGS(SCALAR, "aö模😀"));
  assert_tensor_equal(parsed(array("'>U1'", "False", "()", RAW("\0\0\0\xf6"))),
                      STRINGS(SCALAR, "ö"));
}

static void writes_what_numpy_would(void **state) {
  const char *path = scratch_path("written.npy");
  assert_ok(npy_save(path, TENSOR(DT_INT16, SHAPE(2), 1, 2), &error), &error);
  const char *header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  const char *padded = arena_format(test_arena(), "%-117s\n", header);
  assert_true(bytes_equal(read_whole(path), npy(1, padded, RAW("\1\0\2\0"))));
}

static void reads_back_what_it_writes(void **state) {
  const Tensors tensors =
      TENSORS(random_tensor(DT_HALF, SHAPE(3, 0, 2)), random_tensor(DT_DOUBLE, SCALAR),
              TENSOR(DT_BOOL, SHAPE(1, 2), 1, 0), STRINGS(SHAPE(2), "", "größe"));
  for (int i = 0; i < tensors.count; i++) {
    Tensor tensor;
    const char *path = scratch_path("again.npy");
    assert_ok(npy_save(path, tensors.items[i], &error) && tensor_file_load(path, &tensor, &error),
              &error);
    assert_tensor_equal(test_adopt(tensor), tensors.items[i]);
  }
}

static void refuses_to_write_what_would_be_lost(void **state) {
  const char *path = scratch_path("lost.npy");
  const Tensor *strings = STRINGS(SCALAR, "");
  assert_true(string_set(strings->data, RAW("a\0")));
  assert_fails(npy_save(path, strings, &error), &error, CODE_INVALID_ARGUMENT, "zero byte");
  assert_fails(npy_save(path, TENSOR(DT_BFLOAT16, SCALAR, 1), &error), &error,
               CODE_INVALID_ARGUMENT, "bfloat16");
  assert_int_equal(path_kind(path), PATH_MISSING);
}

static void names_what_is_wrong(void **state) {
  assert_refused(RAW("PK\3\4 an archive"), CODE_INVALID_ARGUMENT, ".npz");
  assert_refused(npy(4, "{}", RAW("")), CODE_UNIMPLEMENTED, "version 4");
  assert_refused(array("'|O'", "False", "()", RAW("")), CODE_INVALID_ARGUMENT, "'|O'");
  assert_refused(array("[('a', '<i4')]", "False", "()", RAW("")), CODE_INVALID_ARGUMENT,
                 "structured");
  assert_refused(array("'<f4'", "False", "(-1,)", RAW("")), CODE_DATA_LOSS, "malformed");
  assert_refused(array("'<f4'", "False", "(100000, 100000)", RAW("")), CODE_DATA_LOSS, "truncated");
  assert_refused(array("'<U1'", "False", "()", RAW("\0\xd8\0\0")), CODE_DATA_LOSS, "U+D800");
  const Bytes whole = array("'<i2'", "False", "(1,)", RAW("\1\0"));
  for (size_t size = 0; size < whole.size; size++) {
    assert_refused((Bytes){whole.data, size}, size < 8 ? CODE_INVALID_ARGUMENT : CODE_DATA_LOSS,
                   ".npy");
  }
}

TEST_MAIN(cmocka_unit_test(reads_every_header_version), cmocka_unit_test(reads_big_endian_numbers),
          cmocka_unit_test(reads_fortran_order), cmocka_unit_test(reads_bytes_and_text),
          cmocka_unit_test(writes_what_numpy_would), cmocka_unit_test(reads_back_what_it_writes),
          cmocka_unit_test(refuses_to_write_what_would_be_lost),
          cmocka_unit_test(names_what_is_wrong))
