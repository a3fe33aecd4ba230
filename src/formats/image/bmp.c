// Uncompressed BMP files: with a palette, or with 24 or 32 bits for each pixel.
#include <stdlib.h>

#include "base/macros.h"
#include "formats/image/codec.h"
#include "formats/varint.h"

enum { FILE_HEADER = 14, INFO_HEADER = 40, PLAIN = 0, MASKED = 3 };

typedef struct {
  int64_t width, height;  // The rows go upwards unless the height is negative.
  int64_t bits, row_size;
  int channels;
  const uint8_t *rows;
  uint8_t palette[256][4];  // Blue, green, red.
} Bitmap;

// Without one, bytes are shades of gray.
static void read_palette(Bytes contents, size_t end, Bitmap *bitmap) {
  const size_t begin = FILE_HEADER + (size_t)little_endian(contents.data + FILE_HEADER, 4);
  const size_t count = begin < end ? MIN((end - begin) / 4, (size_t)1 << bitmap->bits) : 0;
  bitmap->channels = 1;
  for (size_t i = 0; i < 256; i++) {
    uint8_t *color = memset(bitmap->palette[i], (int)i, 4);
    if (i < count) memcpy(color, contents.data + begin + 4 * i, 3);
    if (color[0] != color[1] || color[0] != color[2]) bitmap->channels = 3;
  }
}

static bool has_usual_masks(Bytes contents) {
  static const char masks[12] = "\0\0\xff\0\0\xff\0\0\xff\0\0";
  return contents.size >= FILE_HEADER + INFO_HEADER + sizeof masks &&
         !memcmp(contents.data + FILE_HEADER + INFO_HEADER, masks, sizeof masks);
}

static bool read_header(Bytes contents, Bitmap *bitmap, Error *error) {
  if (contents.size < FILE_HEADER + INFO_HEADER)
    return BAD_IMAGE(error, "the BMP image is cut short");
  const size_t offset = little_endian(contents.data + 10, 4);
  const int64_t bits = bitmap->bits = little_endian(contents.data + 28, 2);
  const uint32_t encoding = little_endian(contents.data + 30, 4);
  bitmap->width = (int32_t)little_endian(contents.data + 18, 4);
  bitmap->height = (int32_t)little_endian(contents.data + 22, 4);
  if ((bits != 1 && bits != 4 && bits != 8 && bits != 24 && bits != 32) ||
      (encoding != PLAIN && (encoding != MASKED || bits != 32 || !has_usual_masks(contents)))) {
    return BAD_IMAGE(error,
                     "the BMP image has %" PRId64
                     " bits a pixel and compression %u; save it with 24 bits and none",
                     bits, encoding);
  }
  if (!check_image_size(1, llabs(bitmap->height), bitmap->width, error)) return false;
  bitmap->row_size = 4 * divide_up(bitmap->width * bits, 32);
  const int64_t size =
      (llabs(bitmap->height) - 1) * bitmap->row_size + divide_up(bitmap->width * bits, 8);
  if (offset + (size_t)size > contents.size) return BAD_IMAGE(error, "the BMP image is cut short");
  bitmap->rows = (const uint8_t *)contents.data + offset;
  bitmap->channels = (int)bits / 8;
  if (bits <= 8) read_palette(contents, offset, bitmap);
  return true;
}

static const uint8_t *color_at(const Bitmap *bitmap, const uint8_t *row, int64_t x) {
  const int64_t bits = bitmap->bits;
  const uint8_t *first = row + x * bits / 8;
  return bits > 8 ? first
                  : bitmap->palette[*first >> (8 - bits - x * bits % 8) & ((1 << bits) - 1)];
}

bool bmp_decode(Bytes contents, const DecodeOptions *options, Tensor *image, Error *error) {
  Bitmap bitmap;
  if (!read_header(contents, &bitmap, error)) return false;
  const int64_t height = llabs(bitmap.height),
                channels = options->channels ? options->channels : bitmap.channels;
  if (channels == 1 && bitmap.channels > 1)
    return BAD_IMAGE(error, "a BMP image in color decodes to 3 or 4 channels");
  if (!tensor_create(image, DT_UINT8, &SHAPE(height, bitmap.width, channels), error)) return false;
  uint8_t *target = image->data;
  Pace pace = {0};
  for (int64_t y = 0; y < height; y++) {
    if (!may_go_on_after(&pace, 10 * bitmap.width, error)) return false;
    const uint8_t *row = bitmap.rows + (bitmap.height < 0 ? y : height - 1 - y) * bitmap.row_size;
    for (int64_t x = 0; x < bitmap.width; x++) {
      const uint8_t *color = color_at(&bitmap, row, x);
      for (int c = 0; c < MIN(channels, 3); c++) *target++ = color[2 - c];
      if (channels == 4) *target++ = bitmap.channels == 4 ? color[3] : UINT8_MAX;
    }
  }
  return true;
}
