// Image files, decoded to TensorFlow's pixels. Each codec's library loads on first use.
#pragma once

#include "base/text.h"
#include "tensor/tensor.h"

// Over all frames. A file that claims more is refused before it is decoded.
enum { IMAGE_MOST_PIXELS = 1 << 28 };

typedef enum { IMAGE_UNKNOWN, IMAGE_PNG, IMAGE_JPEG, IMAGE_GIF, IMAGE_BMP } ImageFormat;

// By the first bytes.
ImageFormat image_format(Bytes contents);

// Zeroed options are the usual ones.
typedef struct {
  DType type;         // uint8 (also for DT_INVALID), uint16, or float32 from 0 to 1.
  int channels;       // 1, 3, 4, or 0 for the file's own.
  bool keeps_frames;  // A GIF becomes [frames, height, width, 3], and not its first frame.

  // These are for JPEG.
  int shrink;           // Divides the height and the width: 0, 1, 2, 4 or 8.
  bool is_accurate;     // Uses the slower of the integer cosine transforms.
  bool repeats_chroma;  // Instead of interpolating it.
  bool accepts_cut_file;
  float lost_fraction;  // This much of the rows may be unreadable, and become black.
} DecodeOptions;

// Gives [height, width, channels].
bool image_decode(Bytes contents, const DecodeOptions *options, Tensor *image, Error *error);

// The same shape, with the channels as they are stored.
bool jpeg_read_shape(Bytes contents, Shape *shape, Error *error);

// Appends a uint8 or uint16 image with 1 to 4 channels. `compression` is zlib's, from -1 to 9.
bool png_encode(const Tensor *image, int compression, Text *contents, Error *error);

typedef struct {
  int quality;  // From 0 to 100.
  bool is_progressive, optimizes_size, halves_chroma, measures_in_cm;
  uint16_t x_density, y_density;
  Bytes xmp;  // Metadata, which may be empty.
} JpegOptions;

// Appends a uint8 image with 1 or 3 channels.
bool jpeg_encode(const Tensor *image, const JpegOptions *options, Text *contents, Error *error);
