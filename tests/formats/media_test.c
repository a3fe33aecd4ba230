// Image and sound files: whole, cut short and too large.
#include "support/ops.h"

#include "formats/image.h"
#include "formats/wav.h"
#include "tensor/string_element.h"

#define RUN(op, ...) run_op(op, TENSORS(__VA_ARGS__), NO_ATTRS)
#define LITERAL(text) ((Bytes){text, sizeof(text) - 1})
#define BYTES(shape, ...) TENSOR(DT_UINT8, shape, __VA_ARGS__)

static const Tensor *decode(Bytes contents, DecodeOptions options) {
  Tensor image;
  Error error;
  assert_ok(image_decode(contents, &options, &image, &error), &error);
  return test_adopt(image);
}

static void assert_refused(Bytes contents, const char *part) {
  Tensor image;
  Error error;
  assert_fails(image_decode(contents, &(DecodeOptions){.keeps_frames = true}, &image, &error),
               &error, CODE_INVALID_ARGUMENT, part);
}

// `spare` bytes at the end hold no pixels.
static void assert_every_cut_refused(Bytes contents, size_t spare) {
  for (size_t size = 0; size + spare < contents.size; size++)
    assert_refused((Bytes){contents.data, size}, "image");
}

static void png_keeps_every_pixel(void **state) {
  (void)state;
  for (int64_t i = 0; i < 8; i++) {
    const Tensor *image = random_tensor(i < 4 ? DT_UINT8 : DT_UINT16, SHAPE(5, 7, i % 4 + 1));
    assert_tensor_equal(run_op("DecodePng", TENSORS(RUN("EncodePng", image)),
                               ATTRS(type_attr("dtype", image->type))),
                        image);
  }
  const Bytes gray = string_bytes(RUN("EncodePng", BYTES(SHAPE(1, 1, 1), 51))->data);
  assert_tensor_near(decode(gray, (DecodeOptions){.type = DT_FLOAT, .channels = 4}),
                     FLOATS(SHAPE(1, 1, 4), 0.2, 0.2, 0.2, 1), 1e-6);
  assert_every_cut_refused(gray, 12);
}

static void jpeg_keeps_a_flat_color(void **state) {
  (void)state;
  const Tensor *pixel = BYTES(SHAPE(1, 1, 3), 255, 0, 0),
               *image = RUN("Tile", pixel, INTS(SHAPE(3), 20, 30, 1));
  const Tensor *file = run_op("EncodeJpeg", TENSORS(image), ATTRS(int_attr("quality", 100)));
  const Bytes contents = string_bytes(file->data);
  assert_tensor_equal(RUN("ExtractJpegShape", file), INTS(SHAPE(3), 20, 30, 3));
  assert_tensor_equal(run_op("DecodeAndCropJpeg", TENSORS(file, INTS(SHAPE(4), 3, 4, 1, 2)),
                             ATTRS(int_attr("channels", 1))),
                      BYTES(SHAPE(1, 2, 1), 76, 76));
  assert_tensor_near(decode(contents, (DecodeOptions){.type = DT_FLOAT, .shrink = 8}),
                     RUN("Tile", FLOATS(SHAPE(1, 1, 3), 1, 0, 0), INTS(SHAPE(3), 3, 4, 1)),
                     2.0 / 255);
  assert_every_cut_refused(contents, 1);
  assert_int_equal(
      decode((Bytes){contents.data, contents.size - 8}, (DecodeOptions){.accepts_cut_file = true})
          ->shape.dims[0],
      20);
}

// After the size: a palette of black, red, green and blue. The first frame is red and green. The
// second is blue and clear.
#define GIF(size)                                 \
  LITERAL("GIF89a" size                           \
          "\x81\0\0"                              \
          "\0\0\0\xff\0\0\0\xff\0\0\0\xff"        \
          ",\0\0\0\0\2\0\1\0\0\7\4\x80\1\2\x81\0" \
          "!\xf9\4\1\0\0\0\0"                     \
          ",\0\0\0\0\2\0\1\0\0\7\4\x80\3\0\x81\0;")

static void gif_frames_build_on_each_other(void **state) {
  (void)state;
  assert_tensor_equal(decode(GIF("\2\0\1\0"), (DecodeOptions){.keeps_frames = true}),
                      BYTES(SHAPE(2, 1, 2, 3), 255, 0, 0, 0, 255, 0, 0, 0, 255, 0, 255, 0));
  assert_tensor_equal(decode(GIF("\2\0\1\0"), (DecodeOptions){0}),
                      BYTES(SHAPE(1, 2, 3), 255, 0, 0, 0, 255, 0));
  assert_every_cut_refused(GIF("\2\0\1\0"), 0);
  assert_refused(GIF("\xff\xff\xff\xff"), "65535 x 65535");
}

// One pixel wide and two high.
#define BMP(offset, bits, rest)                                                   \
  LITERAL("BM\0\0\0\0\0\0\0\0" offset "\0\0\0\x28\0\0\0\1\0\0\0\2\0\0\0\1\0" bits \
          "\0"                                                                    \
          "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0" rest)

static void bmp_rows_go_upwards(void **state) {
  (void)state;
  const Bytes plain = BMP("\x36", "\x18", "\1\2\3\0\4\5\6\0");
  const Tensor *expected = BYTES(SHAPE(2, 1, 3), 6, 5, 4, 3, 2, 1);
  assert_tensor_equal(decode(plain, (DecodeOptions){0}), expected);
  assert_tensor_equal(
      decode(BMP("\x3e", "\1", "\4\5\6\0\1\2\3\0\x80\0\0\0\0\0\0\0"), (DecodeOptions){0}),
      expected);
  assert_every_cut_refused(plain, 1);
}

// One channel at 8 kHz, with a chunk of odd size before the samples.
#define WAV(encoding, size, bits, data)                                                         \
  LITERAL("RIFF\0\0\0\0WAVEfmt \x10\0\0\0" encoding "\0\1\0\x40\x1f\0\0\0\0\0\0" size "\0" bits \
          "\0LIST\1\0\0\0x\0data" data)

static void wav_samples_have_many_sizes(void **state) {
  (void)state;
  const Bytes files[] = {WAV("\1", "\1", "\x08", "\2\0\0\0\xc0\0"),
                         WAV("\1", "\3", "\x18", "\6\0\0\0\0\0\x40\0\0\x80"),
                         WAV("\3", "\4", "\x20", "\xff\xff\xff\xff\0\0\0\x3f\0\0\x80\xbf")};
  Tensor audio;
  int32_t rate;
  Error error;
  for (int i = 0; i < 3; i++) {
    assert_ok(wav_decode(files[i], &audio, &rate, &error), &error);
    assert_tensor_equal(test_adopt(audio), FLOATS(SHAPE(2, 1), 0.5, -1));
    assert_int_equal(rate, 8000);
  }
  for (size_t size = 0; size < files[1].size; size++) {
    assert_fails(wav_decode((Bytes){files[1].data, size}, &audio, &rate, &error), &error,
                 CODE_INVALID_ARGUMENT, "WAV");
  }
  assert_fails(wav_decode(WAV("\7", "\1", "\x08", "\0\0\0\0"), &audio, &rate, &error), &error,
               CODE_INVALID_ARGUMENT, "convert it");
}

TEST_MAIN(cmocka_unit_test(png_keeps_every_pixel), cmocka_unit_test(jpeg_keeps_a_flat_color),
          cmocka_unit_test(gif_frames_build_on_each_other), cmocka_unit_test(bmp_rows_go_upwards),
          cmocka_unit_test(wav_samples_have_many_sizes))
