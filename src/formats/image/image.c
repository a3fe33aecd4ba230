// Picks the decoder for a file, and widens its pixels.
#include "base/macros.h"
#include "formats/image/codec.h"

static const struct {
  const char *magic;
  Decoder *decode;
} formats[] = {[IMAGE_PNG] = {"\x89PNG\r\n\x1a\n", png_decode},
               [IMAGE_JPEG] = {"\xff\xd8\xff", jpeg_decode},
               [IMAGE_GIF] = {"GIF8", gif_decode},
               [IMAGE_BMP] = {"BM", bmp_decode}};

ImageFormat image_format(Bytes contents) {
  for (int format = IMAGE_PNG; format < COUNT_OF(formats); format++) {
    const Bytes magic = bytes_of(formats[format].magic);
    if (bytes_equal(magic, (Bytes){contents.data, MIN(contents.size, magic.size)}))
      return (ImageFormat)format;
  }
  return IMAGE_UNKNOWN;
}

bool check_image_size(int64_t frames, int64_t height, int64_t width, Error *error) {
  return (height > 0 && width > 0 &&
          (double)frames * (double)height * (double)width <= IMAGE_MOST_PIXELS) ||
         BAD_IMAGE(error,
                   "an image must have 1 to %d pixels in all its frames, but this one is %" PRId64
                   " x %" PRId64,
                   IMAGE_MOST_PIXELS, width, height);
}

// As in TensorFlow, a PNG's bytes fill 16 bits, and those of other formats are only shifted.
static void widen(const Tensor *wide, const Tensor *pixels, bool is_png) {
  const uint8_t *bytes = pixels->data;
  const uint16_t *words = pixels->data, factor = is_png ? 257 : 256;
  const float scale = is_png ? 1.0F / UINT16_MAX : 1.0F / UINT8_MAX / 256;
  for (int64_t i = 0, count = tensor_count(pixels); i < count; i++) {
    const uint16_t level = pixels->type == DT_UINT8 ? (uint16_t)(bytes[i] * factor) : words[i];
    if (wide->type == DT_UINT16) {
      ((uint16_t *)wide->data)[i] = level;
    } else {
      ((float *)wide->data)[i] = (float)level * scale;
    }
  }
}

bool image_decode(Bytes contents, const DecodeOptions *options, Tensor *image, Error *error) {
  const ImageFormat format = image_format(contents);
  if (format == IMAGE_UNKNOWN) {
    return BAD_IMAGE(error, "these %zu bytes are not a PNG, JPEG, GIF or BMP image", contents.size);
  }
  DecodeOptions settled = *options;
  if (settled.type == DT_INVALID) settled.type = DT_UINT8;
  Tensor pixels = {0};
  bool ok = formats[format].decode(contents, &settled, &pixels, error);
  if (ok && pixels.type == settled.type) {
    *image = pixels;
    return true;
  }
  ok = ok && tensor_create(image, settled.type, &pixels.shape, error);
  if (ok) widen(image, &pixels, format == IMAGE_PNG);
  tensor_release(&pixels);
  return ok;
}
