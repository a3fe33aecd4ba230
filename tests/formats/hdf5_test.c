// HDF5 files as h5py writes them: see tests/fixtures/make_hdf5.py.
#include "support/files.h"

#include "base/macros.h"
#include "formats/hdf5_file.h"

static Error error;
static const char *const forms[] = {"earliest", "latest"};

static Bytes fixture(const char *name) {
  return read_whole(arena_format(test_arena(), FIXTURES "/hdf5/%s.h5", name));
}

static Hdf5File *open_fixture(const char *name) {
  Hdf5File *file = hdf5_open(fixture(name), test_arena(), &error);
  assert_ok(file, &error);
  return file;
}

static const Tensor *floats_at(Hdf5File *file, const char *path, Shape shape) {
  const Tensor *tensor = random_tensor(DT_FLOAT, shape);
  return hdf5_read_floats(file, path, tensor, &error) ? tensor : NULL;
}

static void every_type_and_layout_gives_the_numbers(void **state) {
  const Tensor *ramp = random_tensor(DT_FLOAT, SHAPE(2, 3, 5));
  for (int i = 0; i < 30; i++) tensor_set_real(ramp, i, i);
  for (int f = 0; f < COUNT_OF(forms); f++) {
    Hdf5File *file = open_fixture(forms[f]);
    int ramps = 0, links = 0;
    for (int i = 0; i < hdf5_paths(file)->count; i++) {
      const char *path = hdf5_paths(file)->items[i];
      const bool is_ramp = strstr(path, "ramps/") == path, is_link = strstr(path, "many/link");
      if (!is_ramp && !is_link) continue;
      const Tensor *values = floats_at(file, path, is_ramp ? ramp->shape : SCALAR);
      assert_ok(values, &error);
      assert_tensor_equal(values, is_ramp ? ramp : FLOATS(SCALAR, -3));
      ramps += is_ramp;
      links += is_link;
    }
    assert_int_equal(ramps, f ? 8 : 10);
    assert_int_equal(links, 70);
    assert_ok(floats_at(file, "empty", SHAPE(0, 2)), &error);
    assert_fails(floats_at(file, "scalar", SHAPE(1)), &error, CODE_INVALID_ARGUMENT, "shape []");
  }
}

static void texts_of_fixed_and_varying_length_are_read(void **state) {
  for (int f = 0; f < COUNT_OF(forms); f++) {
    Hdf5File *file = open_fixture(forms[f]);
    Texts texts = {0};
    static const char *const names[] = {"varying", "absent", "fixed", "long"};
    for (int i = 0; i < COUNT_OF(names); i++)
      assert_ok(hdf5_read_texts(file, ".", names[i], &texts, &error), &error);
    static const char *const expected[] = {"größe", "", "b", "a", "bcd"};
    assert_int_equal(texts.count, 6);
    for (int i = 0; i < COUNT_OF(expected); i++) assert_string_equal(texts.items[i], expected[i]);
    assert_int_equal(strspn(texts.items[5], "x"), 5000);
  }
}

static void what_lies_elsewhere_is_refused(void **state) {
  assert_fails(hdf5_open(fixture("soft"), test_arena(), &error), &error, CODE_INVALID_ARGUMENT,
               "'alias' in the HDF5 file is a link");
  const Shape shape = SHAPE(2, 3, 5);
  for (int f = 0; f < COUNT_OF(forms); f++) {
    Hdf5File *file = open_fixture(forms[f]);
    assert_fails(floats_at(file, "external", shape), &error, CODE_INVALID_ARGUMENT, "other files");
    assert_fails(floats_at(file, "unwritten", shape), &error, CODE_DATA_LOSS, "'unwritten'");
    assert_fails(floats_at(file, "checked", shape), &error, CODE_UNIMPLEMENTED, "h5repack");
  }
  assert_fails(floats_at(open_fixture("latest"), "virtual", shape), &error, CODE_INVALID_ARGUMENT,
               "other files");
}

static void a_header_that_continues_in_itself_is_refused(void **state) {
  enum { ROOT_ADDRESS = 64, HEADER_SIZE = 16 };
  const Bytes contents = fixture("earliest");
  uint64_t root;
  memcpy(&root, contents.data + ROOT_ADDRESS, sizeof root);
  const uint64_t circle[] = {0x10 | 16 << 16, root + HEADER_SIZE, 3 * sizeof root};
  memcpy((char *)contents.data + root + HEADER_SIZE, circle, sizeof circle);
  assert_fails(hdf5_open(contents, test_arena(), &error), &error, CODE_DATA_LOSS, "over and over");
}

static void a_cut_file_is_refused(void **state) {
  for (int f = 0; f < COUNT_OF(forms); f++) {
    Bytes contents = fixture(forms[f]);
    for (contents.size--; contents.size; contents.size /= 2)
      assert_fails(hdf5_open(contents, test_arena(), &error), &error, CODE_DATA_LOSS, "cut short");
  }
}

TEST_MAIN(cmocka_unit_test(every_type_and_layout_gives_the_numbers),
          cmocka_unit_test(texts_of_fixed_and_varying_length_are_read),
          cmocka_unit_test(what_lies_elsewhere_is_refused),
          cmocka_unit_test(a_header_that_continues_in_itself_is_refused),
          cmocka_unit_test(a_cut_file_is_refused))
