// Reading and writing large files stop at a time-out, and work afterwards.
#include "support/files.h"

#include "base/macros.h"
#include "formats/checkpoint.h"
#include "formats/gzip.h"
#include "formats/hdf5_file.h"
#include "formats/image.h"
#include "formats/message_text.h"
#include "formats/npy.h"
#include "formats/table.h"
#include "formats/zip_archive.h"
#include "proto/graph.pb-c.h"
#include "support/interrupts.h"
#include "support/wire.h"

#define LITERAL(text) ((Bytes){text, sizeof(text) - 1})

static Error error;

static Bytes keep(Text *text) {
  const Bytes kept = {arena_copy(test_arena(), text->data, text->size), text->size};
  text_free(text);
  return kept;
}

static Bytes repeated(Bytes piece, int count) {
  Text text = {0};
  for (int i = 0; i < count; i++) text_append(&text, piece);
  return keep(&text);
}

static void messages_stop(void **state) {
  const Bytes nodes = repeated(MESSAGE(1, wire_text(1, "a")), 10000);
  assert_stops(message_unpack(&pb__graph_def__descriptor, nodes, test_arena(), &error), &error);
  const Bytes numbers = wire_bytes(7, repeated(bytes_of("\1"), 200000));
  assert_stops(message_unpack(&pb__tensor_proto__descriptor, numbers, test_arena(), &error),
               &error);
  const Bytes texts[] = {
      repeated(bytes_of("node { name: 'a' } "), 5000),
      JOIN(bytes_of("node { name: '"), repeated(bytes_of("\\101"), 50000), bytes_of("' }"))};
  for (int i = 0; i < COUNT_OF(texts); i++) {
    assert_stops(
        message_from_text(&pb__graph_def__descriptor, texts[i], test_arena(), &(Bytes){0}, &error),
        &error);
  }
}

static void archives_stop(void **state) {
  const Bytes streams = repeated(LITERAL("x\x9c\3\0\0\0\0\1"), 2);
  assert_stops(gzip_expand(streams, test_arena(), &(Bytes){0}, &error), &error);
  ZipArchive *archive =
      zip_archive_open(read_whole(FIXTURES "/keras_files/convnet_3.keras"), test_arena(), &error);
  assert_ok(archive, &error);
  assert_stops(zip_archive_read(archive, "config.json", test_arena(), &(Bytes){0}, &error), &error);
}

static void hdf5_stops(void **state) {
  Hdf5File *file = hdf5_open(read_whole(FIXTURES "/hdf5/earliest.h5"), test_arena(), &error);
  assert_ok(file, &error);
  const Tensor *ramp = random_tensor(DT_FLOAT, SHAPE(2, 3, 5));
  int stops = 0;
  for (int i = 0; i < hdf5_paths(file)->count; i++) {
    const char *path = hdf5_paths(file)->items[i];
    if (strstr(path, "ramps/") != path) continue;
    time_out_after(0);
    stops += !hdf5_read_floats(file, path, ramp, &error) && error.code == CODE_DEADLINE_EXCEEDED;
    never_time_out();
    assert_ok(hdf5_read_floats(file, path, ramp, &error), &error);
  }
  assert_true(stops > 0);  // Those in chunks.
}

static bool parses_npy(Bytes contents) {
  Tensor tensor;
  return npy_parse(contents, &tensor, &error) && test_adopt(tensor);
}

static void npy_stops(void **state) {
  const DType types[] = {DT_UINT8, DT_BOOL};
  for (int i = 0; i < COUNT_OF(types); i++) {
    Text text = {0};
    const Tensor ones = {types[i], (void *)repeated(bytes_of("\1"), 100000).data, NULL,
                         SHAPE(100000)};
    assert_ok(npy_serialize(&ones, &text, &error), &error);
    const Bytes contents = keep(&text);
    assert_stops(parses_npy(contents), &error);
  }
}

static bool decodes(Bytes contents) {
  Tensor image;
  const DecodeOptions forgiving = {.accepts_cut_file = true, .lost_fraction = 1};
  return image_decode(contents, &forgiving, &image, &error) && test_adopt(image);
}

static void images_stop(void **state) {
  const Tensor *image = random_tensor(DT_UINT8, SHAPE(100, 100, 3));
  Text png = {0}, jpeg = {0};
  assert_stops((png.size = 0, png_encode(image, 1, &png, &error)), &error);
  assert_stops((jpeg.size = 0, jpeg_encode(image, &(JpegOptions){.quality = 50}, &jpeg, &error)),
               &error);
  const Bytes files[] = {
      keep(&png), keep(&jpeg),
      LITERAL("GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\2\x44\1\0;"),
      // 512 by 512 pixels of one bit.
      JOIN(LITERAL("BM\0\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0\0\2\0\0\0\2\0\0\1\0\1\0"),
           repeated(LITERAL("\0"), 24 + 512 * 64))};
  for (int i = 0; i < COUNT_OF(files); i++) assert_stops(decodes(files[i]), &error);
}

static const CheckpointKey key = {{"a", 1}, {"", 0}};

static bool saves(const char *name, const Tensor *tensor) {
  return checkpoint_write(scratch_path(name), &key, &tensor, 1, &error);
}

static const Tensor *restored(const char *name) {
  Tensor tensor = {0};
  return checkpoint_read(NULL, scratch_path(name), &key, &tensor, 1, 1, &error) ? test_adopt(tensor)
                                                                                : NULL;
}

static void a_stopped_save_changes_nothing(void **state) {
  const Tensor *earlier = INTS(SHAPE(2), 1, 2), *later = random_tensor(DT_DOUBLE, SHAPE(300000));
  assert_ok(saves("saves/kept", earlier), &error);
  time_out_after(0);
  assert_fails(saves("saves/kept", later), &error, CODE_DEADLINE_EXCEEDED, "time-out");
  assert_fails(saves("saves/folder/new", later), &error, CODE_DEADLINE_EXCEEDED, "time-out");
  never_time_out();
  assert_int_equal(count_entries(scratch_path("saves")), 2);
  assert_tensor_equal(restored("saves/kept"), earlier);
  assert_ok(saves("saves/kept", later), &error);
  assert_tensor_equal(restored("saves/kept"), later);
  assert_stops(restored("saves/kept"), &error);
  const Bytes index = read_whole(scratch_path("saves/kept.index"));
  assert_stops(table_parse(index, test_arena(), &(TableRows){0}, &error), &error);
}

TEST_MAIN(cmocka_unit_test(messages_stop), cmocka_unit_test(archives_stop),
          cmocka_unit_test(hdf5_stops), cmocka_unit_test(npy_stops), cmocka_unit_test(images_stop),
          cmocka_unit_test(a_stopped_save_changes_nothing))
