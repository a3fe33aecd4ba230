// Ops that copy out what a sliding window covers.
#include "base/parallel.h"
#include "kernels/strided.h"
#include "ops/array/operands.h"
#include "ops/family.h"
#include "ops/window.h"

// The variant is the number of spatial axes.
static bool infer_patches(OpCall *call) {
  const int axes = op_variant(call);
  const Attr *list = op_attr(call, "ksizes");
  Window *window = NEW_PARAMS(call, Window);
  Shape image;
  int64_t sizes[3];
  if (!input_of_rank(call, 0, axes + 2, &image) ||
      !window_list(call, "ksizes", list->integers, list->count, axes, sizes) ||
      !infer_window(call, &image, sizes, window)) {
    return false;
  }
  int64_t channels = window->channels;
  for (int i = 0; i < axes; i++) channels = dims_multiply(channels, sizes[i]);
  call->outputs[0].shape = window_output_shape(call, window, axes, channels);
  return true;
}

// Copies one row of taps for each patch of an output row.
static void copy_taps(char *target, const char *row, const WindowAxis *width, int64_t pixel_size,
                      int64_t patch_size) {
  for (int64_t x = 0; x < width->output; x++, target += patch_size) {
    const Span taps = row ? window_taps(width, x) : (Span){0, 0};
    if (taps.end - taps.begin < width->size) memset(target, 0, (size_t)(width->size * pixel_size));
    const int64_t run = width->dilation == 1 ? taps.end - taps.begin : 1;
    for (int64_t tap = taps.begin; tap < taps.end; tap += run) {
      move_bytes(target + tap * pixel_size,
                 row + (window_origin(width, x) + tap * width->dilation) * pixel_size,
                 run * pixel_size);
    }
  }
}

static void copy_patches(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const OpCall *call = context;
  const Window *window = call->params;
  const WindowAxis *depth = &window->depth, *height = &window->height, *width = &window->width;
  const int64_t pixel_size = window->channels * (int64_t)dtype_size(call->outputs[0].type);
  const int64_t tap_rows = depth->size * height->size, taps_size = width->size * pixel_size;
  for (int64_t row = begin; row < end; row++) {
    const int64_t plane = row / height->output, image = plane / depth->output;
    char *target = (char *)call->outputs[0].data + row * width->output * tap_rows * taps_size;
    for (int64_t i = 0; i < tap_rows; i++) {
      const int64_t z =
          window_origin(depth, plane % depth->output) + i / height->size * depth->dilation;
      const int64_t y =
          window_origin(height, row % height->output) + i % height->size * height->dilation;
      const char *source = NULL;
      if (z >= 0 && z < depth->input && y >= 0 && y < height->input) {
        source = (const char *)call->inputs[0]->data +
                 ((image * depth->input + z) * height->input + y) * width->input * pixel_size;
      }
      copy_taps(target + i * taps_size, source, width, pixel_size, tap_rows * taps_size);
    }
  }
}

static bool run_patches(OpCall *call) {
  const Window *window = call->params;
  const int64_t count = tensor_count(call->outputs);
  if (count == 0) return true;
  const int64_t rows = window_output_pixels(window) / window->width.output;
  parallel_ranges(call->threads, rows, count / rows, copy_patches, call);
  return true;
}

#define PADDING "; padding: {'SAME', 'VALID'}"

static const Op ops[] = {
    {"ExtractImagePatches(images: T) -> (patches: T)",
     "ksizes: list(int) >= 4; strides: list(int) >= 4; rates: list(int) >= 4; "
     "T: {floats, integers, complex64, complex128, bool}" PADDING,
     "Lays out each window of a batch of images along the channels.", .infer = infer_patches,
     .run = run_patches, .flags = OP_ANY_RANK, .variant = 2},
    {"ExtractVolumePatches(input: T) -> (patches: T)",
     "ksizes: list(int) >= 5; strides: list(int) >= 5; T: realnumbertype" PADDING,
     "Lays out each window of a batch of volumes along the channels.", .infer = infer_patches,
     .run = run_patches, .flags = OP_ANY_RANK, .variant = 3},
};

OP_FAMILY(patches, ops);
