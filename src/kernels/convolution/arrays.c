// Convolutions and their gradients on arrays as ops have them.
#include "base/memory.h"
#include "base/parallel.h"
#include "kernels/convolution.h"
#include "kernels/convolution/patches.h"
#include "kernels/matmul/generic.h"
#include "kernels/strided.h"

static int64_t filter_count(const Convolution *conv) {
  return convolution_taps(conv) * (conv->window.channels / conv->groups) * conv->filters;
}

// The gradient of a float32 filter is the product of the transposed patches and the output's
// gradient, summed over chunks of pixels. A task takes some of the patches' elements.
typedef struct {
  const Convolution *conv;
  const ConvArrays *arrays;
  int64_t chunk_pixels, depth, columns;
  Blocking blocking;
  size_t patches_size, packed_size, worker_size;

  Pieces pieces;  // These belong to the present chunk and group.
  int64_t pixels, group;
  bool is_first;
  float *packed;
  char *workers;
} FilterJob;

static FilterJob plan_filter_gradient(const Convolution *conv, int threads) {
  FilterJob job = {.conv = conv,
                   .chunk_pixels = MIN(PASS_DEPTH, window_output_pixels(&conv->window)),
                   .depth = filter_count(conv) / conv->filters,
                   .columns = conv->filters / conv->groups};
  const int64_t rows = cached_rows(PASS_DEPTH);
  job.blocking = plan_blocks(job.depth, job.chunk_pixels, job.columns, rows, threads);
  job.patches_size = patches_size(conv, job.chunk_pixels);
  job.packed_size = align_to_cache_line((size_t)job.chunk_pixels *
                                        (size_t)packed_columns(job.columns) * sizeof(float));
  job.worker_size =
      2 * align_to_cache_line((size_t)(job.chunk_pixels * MIN(rows, job.depth)) * sizeof(float));
  return job;
}

static void add_filter_block(void *context, int64_t index, int worker) {
  const FilterJob *job = context;
  const Pieces *pieces = &job->pieces;
  const Block block = block_at(&job->blocking, index);
  const int64_t rows = block.rows.end - block.rows.begin;
  float *patches = (float *)(job->workers + (size_t)worker * job->worker_size);
  float *transposed = patches + job->worker_size / 2 / sizeof(float);
  for (int64_t row = block.rows.begin, count; row < block.rows.end; row += count) {
    const float *const *starts = pieces->starts + row / pieces->length * job->pixels;
    const int64_t inside = row % pieces->length;
    count = MIN(pieces->length - inside, block.rows.end - row);
    for (int64_t pixel = 0; pixel < job->pixels; pixel++) {
      move_bytes((char *)(patches + pixel * rows + row - block.rows.begin),
                 (const char *)(starts[pixel] + pieces->skip + inside),
                 count * (int64_t)sizeof(float));
    }
  }
  transpose_matrix(transposed, patches, sizeof(float), job->pixels, rows, 1);
  const int64_t filters = job->conv->filters;
  float *sums =
      (float *)job->arrays->filter + block.rows.begin * filters + job->group * job->columns;
  const Matmul product = {rows,
                          job->pixels,
                          job->columns,
                          transposed,
                          job->pixels,
                          job->packed,
                          0,
                          sums,
                          filters,
                          {.residual = job->is_first ? NULL : sums}};
  block_kernels()->multiply(&product, block.columns);
}

static void find_filter_gradient(const Convolution *conv, const ConvArrays *arrays, char *scratch,
                                 int threads) {
  FilterJob job = plan_filter_gradient(conv, threads);
  job.arrays = arrays;
  job.packed = (float *)(scratch + job.patches_size);
  job.workers = scratch + job.patches_size + job.packed_size;
  const Sweep sweep = sweep_at(conv, 0);
  for (int64_t first = 0; first < window_output_pixels(&sweep.window); first += job.pixels) {
    job.pixels = MIN(job.chunk_pixels, window_output_pixels(&sweep.window) - first);
    job.pieces = find_patches(&sweep, arrays->input, (Span){first, first + job.pixels}, scratch);
    job.is_first = first == 0;
    for (job.group = 0; job.group < conv->groups; job.group++) {
      const float *gradient = arrays->output;
      const Matrix matrix = {gradient + first * conv->filters + job.group * job.columns, job.pixels,
                             job.columns, conv->filters, .column_stride = 1};
      pack_matrix(job.packed, &matrix, threads);
      job.pieces.skip = job.group * sweep.group_channels;
      parallel_for(job.blocking.threads, block_count(&job.blocking), add_filter_block, &job);
    }
  }
}

// The other types add one small product for each tap and line of the output.
typedef struct {
  const Convolution *conv;
  ConvArrays arrays;  // For a transposed convolution, the filter's last two axes are swapped.
} GenericJob;

// `count` pixels of the output meet pixels of the input through one tap.
static void add_run(const GenericJob *job, int64_t input_pixel, int64_t tap, int64_t output_pixel,
                    int64_t count) {
  const Convolution *conv = job->conv;
  const int64_t size = (int64_t)dtype_size(job->arrays.type), all_filters = conv->filters;
  const int64_t channels = conv->window.channels / conv->groups,
                filters = all_filters / conv->groups;
  const int64_t step = count > 1 ? conv->window.width.stride * conv->window.channels : 0;
  const int64_t filter_step = conv->direction == CONV_TRANSPOSED ? filters * channels : filters;
  for (int64_t group = 0; group < conv->groups; group++) {
    char *input =
        (char *)job->arrays.input + (input_pixel * conv->groups + group) * channels * size;
    char *filter =
        (char *)job->arrays.filter + (tap * channels * all_filters + group * filter_step) * size;
    char *output =
        (char *)job->arrays.output + (output_pixel * all_filters + group * filters) * size;
    const GenericMatmul products[] = {
        [CONV_FORWARD] = {count, channels, filters, input, step, 1, filter, all_filters, output,
                          all_filters},
        [CONV_TRANSPOSED] = {count, filters, channels, output, all_filters, 1, filter, channels,
                             input, step},
        [CONV_FILTER_GRADIENT] = {channels, count, filters, input, 1, step, output, all_filters,
                                  filter, all_filters},
    };
    multiply_add(job->arrays.type, &products[conv->direction]);
  }
}

// The outputs for which a tap lies on the input.
static Span outputs_reached(const WindowAxis *axis, int64_t tap) {
  return span_inside(tap * axis->dilation - axis->padding, axis->stride, axis->output, axis->input);
}

static void add_tap(const GenericJob *job, int64_t image, int64_t tap) {
  const Window *window = &job->conv->window;
  const WindowAxis *depth = &window->depth, *height = &window->height, *width = &window->width;
  const int64_t i = tap / width->size / height->size, j = tap / width->size % height->size,
                k = tap % width->size;
  const Span deep = outputs_reached(depth, i), down = outputs_reached(height, j),
             across = outputs_reached(width, k);
  if (across.begin == across.end) return;
  for (int64_t z = deep.begin; z < deep.end; z++) {
    const int64_t plane = image * depth->input + window_origin(depth, z) + i * depth->dilation;
    for (int64_t y = down.begin; y < down.end; y++) {
      const int64_t line = plane * height->input + window_origin(height, y) + j * height->dilation;
      const int64_t output_line = (image * depth->output + z) * height->output + y;
      add_run(job, line * width->input + window_origin(width, across.begin) + k * width->dilation,
              tap, output_line * width->output + across.begin, across.end - across.begin);
    }
  }
}

// Threads take images, or taps for the filter's gradient, so that they write apart.
static void add_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const GenericJob *job = context;
  const bool by_tap = job->conv->direction == CONV_FILTER_GRADIENT;
  const Span images = by_tap ? (Span){0, job->conv->window.batch} : (Span){begin, end};
  const Span taps = by_tap ? (Span){begin, end} : (Span){0, convolution_taps(job->conv)};
  for (int64_t image = images.begin; image < images.end; image++) {
    for (int64_t tap = taps.begin; tap < taps.end; tap++) add_tap(job, image, tap);
  }
}

static void convolve_generic(const Convolution *conv, const ConvArrays *arrays, void *scratch,
                             int threads) {
  const Window *window = &conv->window;
  const size_t size = dtype_size(arrays->type);
  const int64_t taps = convolution_taps(conv), pixels = window_output_pixels(window);
  GenericJob job = {conv, *arrays};
  int64_t parts = window->batch;
  if (conv->direction == CONV_FORWARD) {
    memset(arrays->output, 0, (size_t)(pixels * conv->filters) * size);
  } else if (conv->direction == CONV_TRANSPOSED) {
    const int64_t image = window->depth.input * window->height.input * window->width.input;
    memset(arrays->input, 0, (size_t)(window->batch * image * window->channels) * size);
    StridedCopy copy;
    strided_transposition(&copy, size, 3,
                          (int64_t[]){taps, window->channels / conv->groups, conv->filters},
                          (int[]){0, 2, 1});
    strided_copy(&copy, scratch, arrays->filter, threads);
    job.arrays.filter = scratch;
  } else {
    memset(arrays->filter, 0, (size_t)filter_count(conv) * size);
    parts = taps;
  }
  const double cost = (double)pixels * (double)filter_count(conv) / (double)parts;
  parallel_ranges(threads, parts, (int64_t)MIN(cost, INT32_MAX), add_range, &job);
}

static size_t packed_filter_bytes(const Convolution *conv) {
  const FilterLayout layout = filter_layout(conv);
  return align_to_cache_line((size_t)packed_filter_size(&layout) * sizeof(float));
}

size_t convolve_arrays_scratch_size(const Convolution *conv, DType type, int threads) {
  if (type != DT_FLOAT) {
    return conv->direction == CONV_TRANSPOSED ? (size_t)filter_count(conv) * dtype_size(type) : 0;
  }
  if (conv->direction != CONV_FILTER_GRADIENT) {
    return packed_filter_bytes(conv) + convolve_scratch_size(conv, threads);
  }
  const FilterJob job = plan_filter_gradient(conv, threads);
  return job.patches_size + job.packed_size + job.worker_size * (size_t)job.blocking.threads;
}

void convolve_arrays(const Convolution *conv, const ConvArrays *arrays, void *scratch,
                     int threads) {
  if (arrays->type != DT_FLOAT) {
    convolve_generic(conv, arrays, scratch, threads);
  } else if (conv->direction == CONV_FILTER_GRADIENT) {
    find_filter_gradient(conv, arrays, scratch, threads);
  } else {
    const FilterLayout layout = filter_layout(conv);
    pack_filter(scratch, &layout, arrays->filter, NULL, threads);
    const ConvOperands operands = {layout.is_transposed ? arrays->input : arrays->output,
                                   layout.is_transposed ? arrays->output : arrays->input,
                                   .packed_filter = scratch};
    convolve(conv, &operands, (char *)scratch + packed_filter_bytes(conv), threads);
  }
}
