// What the image codecs share.
#pragma once

#include <inttypes.h>

#include "base/pace.h"
#include "formats/image.h"

#define BAD_IMAGE(error, ...) FAIL(error, CODE_INVALID_ARGUMENT, __VA_ARGS__)

// Gives uint8, or for a 16-bit PNG uint16 unless uint8 is asked for. `image` starts out as none,
// and is the caller's to release even on failure.
typedef bool Decoder(Bytes contents, const DecodeOptions *options, Tensor *image, Error *error);
Decoder png_decode, jpeg_decode, gif_decode, bmp_decode;

// Refuses an image with no pixels, or too many.
bool check_image_size(int64_t frames, int64_t height, int64_t width, Error *error);
