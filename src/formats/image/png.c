// PNG files, through libpng. It reports errors by longjmp, so each job keeps its state in a Job.
#include <png.h>

#include "base/shared_library.h"
#include "formats/image/codec.h"

// clang-format off
#define FUNCTIONS(X) \
  X(png_create_read_struct) X(png_create_write_struct) X(png_create_info_struct) \
  X(png_destroy_read_struct) X(png_destroy_write_struct) X(png_get_error_ptr) X(png_error) \
  X(png_set_read_fn) X(png_set_write_fn) X(png_set_user_limits) X(png_read_info) \
  X(png_read_update_info) X(png_read_row) X(png_get_IHDR) X(png_get_valid) X(png_get_channels) \
  X(png_set_expand) X(png_set_add_alpha) X(png_set_strip_alpha) X(png_set_strip_16) \
  X(png_set_swap) X(png_set_gray_to_rgb) X(png_set_rgb_to_gray_fixed) \
  X(png_set_interlace_handling) X(png_set_IHDR) X(png_set_compression_level) X(png_write_info) \
  X(png_write_row) X(png_write_end)
// clang-format on
SHARED_LIBRARY("libpng16.so.16", FUNCTIONS)

typedef struct {
  png_structp png;
  png_infop info;
  Bytes unread;
  Text *written;
  Error *error;
  Pace pace;
  jmp_buf escape;
} Job;

static void fail(png_structp png, const char *message) {
  Job *job = lib.png_get_error_ptr(png);
  error_set(job->error, CODE_INVALID_ARGUMENT, "the PNG image is not valid: %s", message);
  longjmp(job->escape, 1);
}

static void ignore_warning(png_structp png, const char *message) {
  (void)png;
  (void)message;
}

// A byte can expand to a thousand.
static void read_bytes(png_structp png, png_bytep target, size_t size) {
  Job *job = lib.png_get_error_ptr(png);
  Bytes *unread = &job->unread;
  if (!may_go_on_after(&job->pace, 1000 * (int64_t)size, job->error)) longjmp(job->escape, 1);
  if (size > unread->size) lib.png_error(png, "the file is cut short");
  memcpy(target, unread->data, size);
  *unread = (Bytes){unread->data + size, unread->size - size};
}

// Sets up the conversions, and gives the channels that they lead to.
static int choose_channels(const Job *job, int color, int channels) {
  const bool has_clear_color = lib.png_get_valid(job->png, job->info, PNG_INFO_tRNS);
  if (channels == 0) {
    channels = color == PNG_COLOR_TYPE_PALETTE ? 3 + has_clear_color
                                               : lib.png_get_channels(job->png, job->info);
  }
  lib.png_set_expand(job->png);
  if (channels % 2 == 1) {
    lib.png_set_strip_alpha(job->png);
  } else if (!has_clear_color && !(color & PNG_COLOR_MASK_ALPHA)) {
    lib.png_set_add_alpha(job->png, UINT16_MAX, PNG_FILLER_AFTER);
  }
  const bool has_color = color & PNG_COLOR_MASK_COLOR;
  if (channels < 3 && has_color)
    lib.png_set_rgb_to_gray_fixed(job->png, PNG_ERROR_ACTION_NONE, 29900, 58700);
  if (channels >= 3 && !has_color) lib.png_set_gray_to_rgb(job->png);
  return channels;
}

static bool read_image(Job *job, const DecodeOptions *options, Tensor *image) {
  job->png = lib.png_create_read_struct(PNG_LIBPNG_VER_STRING, job, fail, ignore_warning);
  job->info = lib.png_create_info_struct(job->png);
  if (!job->info) return out_of_memory(job->error);
  lib.png_set_read_fn(job->png, NULL, read_bytes);
  lib.png_set_user_limits(job->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  lib.png_read_info(job->png, job->info);
  png_uint_32 width, height;
  int depth, color;
  lib.png_get_IHDR(job->png, job->info, &width, &height, &depth, &color, NULL, NULL, NULL);
  if (!check_image_size(1, height, width, job->error)) return false;
  const int channels = choose_channels(job, color, options->channels);
  const DType type = depth == 16 && options->type != DT_UINT8 ? DT_UINT16 : DT_UINT8;
  (type == DT_UINT16 ? lib.png_set_swap : lib.png_set_strip_16)(job->png);
  const int passes = lib.png_set_interlace_handling(job->png);
  lib.png_read_update_info(job->png, job->info);
  if (lib.png_get_channels(job->png, job->info) != channels)
    lib.png_error(job->png, "its channels cannot be converted");
  if (!tensor_create(image, type, &SHAPE(height, width, channels), job->error)) return false;
  const size_t row_size = tensor_size(image) / height;
  for (int pass = 0; pass < passes; pass++) {
    for (size_t y = 0; y < height; y++) {
      if (!may_go_on_after(&job->pace, 10 * (int64_t)row_size, job->error)) return false;
      lib.png_read_row(job->png, (png_bytep)image->data + y * row_size, NULL);
    }
  }
  return true;
}

static bool try_reading(Job *job, const DecodeOptions *options, Tensor *image) {
  if (setjmp(job->escape)) return false;
  return read_image(job, options, image);
}

bool png_decode(Bytes contents, const DecodeOptions *options, Tensor *image, Error *error) {
  if (!lib_load(error)) return false;
  Job job = {.unread = contents, .error = error};
  const bool ok = try_reading(&job, options, image);
  lib.png_destroy_read_struct(&job.png, &job.info, NULL);
  return ok;
}

static void write_bytes(png_structp png, png_bytep bytes, size_t size) {
  text_append(((Job *)lib.png_get_error_ptr(png))->written, (Bytes){(const char *)bytes, size});
}

static void skip_flush(png_structp png) { (void)png; }

static bool write_image(Job *job, const Tensor *image, int compression) {
  static const int colors[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                               PNG_COLOR_TYPE_RGB_ALPHA};
  const int64_t *dims = image->shape.dims;
  job->png = lib.png_create_write_struct(PNG_LIBPNG_VER_STRING, job, fail, ignore_warning);
  job->info = lib.png_create_info_struct(job->png);
  if (!job->info) return out_of_memory(job->error);
  lib.png_set_write_fn(job->png, NULL, write_bytes, skip_flush);
  lib.png_set_user_limits(job->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  lib.png_set_compression_level(job->png, compression);
  lib.png_set_IHDR(job->png, job->info, (png_uint_32)dims[1], (png_uint_32)dims[0],
                   8 * (int)dtype_size(image->type), colors[dims[2] - 1], PNG_INTERLACE_NONE,
                   PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  lib.png_write_info(job->png, job->info);
  lib.png_set_swap(job->png);
  const size_t size = tensor_size(image), row_size = size / (size_t)dims[0];
  for (size_t at = 0; at < size; at += row_size) {
    if (!may_go_on_after(&job->pace, 100 * (int64_t)row_size, job->error)) return false;
    lib.png_write_row(job->png, (png_const_bytep)image->data + at);
  }
  lib.png_write_end(job->png, NULL);
  return !job->written->failed || out_of_memory(job->error);
}

static bool try_writing(Job *job, const Tensor *image, int compression) {
  if (setjmp(job->escape)) return false;
  return write_image(job, image, compression);
}

bool png_encode(const Tensor *image, int compression, Text *contents, Error *error) {
  const int64_t *dims = image->shape.dims;
  if (dims[2] < 1 || dims[2] > 4)
    return BAD_IMAGE(error, "a PNG image has 1 to 4 channels, but this one has %" PRId64, dims[2]);
  if (!check_image_size(1, dims[0], dims[1], error) || !lib_load(error)) return false;
  Job job = {.written = contents, .error = error};
  const bool ok = try_writing(&job, image, compression);
  lib.png_destroy_write_struct(&job.png, &job.info);
  return ok;
}
