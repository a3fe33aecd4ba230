// Bottlenecks and gated products against their definition, cut up for many numbers of threads.
#include "kernels/image/bottleneck.h"

#include "kernels/image/excite.h"
#include "kernels/products.h"

static const int thread_counts[] = {1, 2, 3, 8, 40};

// A 1x1 convolution, whose weights are small enough to keep its results near 1.
typedef struct {
  int64_t depth, units;
  float *weights, *packed, *bias;
} Mix;

static Mix new_mix(int64_t depth, int64_t units) {
  const Mix mix = {depth, units, noise(depth * units), noise(depth * packed_columns(units)),
                   noise(units)};
  for (int64_t i = 0; i < depth * units; i++) mix.weights[i] /= sqrtf((float)depth);
  pack_matrix(mix.packed, &(Matrix){mix.weights, depth, units, units, .column_stride = 1}, 1);
  return mix;
}

static void free_all(float *const *arrays, int count) {
  for (int i = 0; i < count; i++) mem_free(arrays[i]);
}
#define FREE_ALL(...) \
  free_all((float *[]){__VA_ARGS__}, sizeof((float *[]){__VA_ARGS__}) / sizeof(float *))

static float *mixed(const Mix *mix, const float *input, int64_t pixels, Epilogue epilogue) {
  float *output = noise(pixels * mix->units);
  for (int64_t i = 0; i < pixels * mix->units; i++) {
    const float *pixel = input + i / mix->units * mix->depth;
    const int64_t unit = i % mix->units;
    double sum = 0;
    for (int64_t k = 0; k < mix->depth; k++) sum += pixel[k] * mix->weights[k * mix->units + unit];
    output[i] = (float)finish(sum, epilogue, unit, i);
  }
  return output;
}

static float *filtered(const Depthwise *layer, const float *input) {
  const WindowAxis axis = layer->window.height;
  const int64_t channels = layer->window.channels;
  const int64_t count = window_output_pixels(&layer->window) * channels;
  float *output = noise(count);
  for (int64_t i = 0; i < count; i++) {
    const int64_t row = i / channels / axis.output, channel = i % channels;
    const int64_t top = row % axis.output * axis.stride - axis.padding;
    const int64_t left = i / channels % axis.output * axis.stride - axis.padding;
    const float *image = input + row / axis.output * axis.input * axis.input * channels + channel;
    double sum = 0;
    for (int64_t y = MAX(top, 0); y < MIN(top + axis.size, axis.input); y++) {
      for (int64_t x = MAX(left, 0); x < MIN(left + axis.size, axis.input); x++) {
        sum += image[(y * axis.input + x) * channels] *
               layer->filter[((y - top) * axis.size + x - left) * channels + channel];
      }
    }
    output[i] = (float)finish(sum, (Epilogue){layer->bias, NULL, layer->activation}, channel, i);
  }
  return output;
}

static float *means_of_rows(const float *image, int64_t rows, int64_t width, int64_t channels) {
  float *means = noise(rows * channels);
  for (int64_t i = 0; i < rows * channels; i++) {
    double sum = 0;
    for (int64_t x = 0; x < width; x++) {
      sum += image[(i / channels * width + x) * channels + i % channels];
    }
    means[i] = (float)(sum / (double)width);
  }
  return means;
}

// Spoils the result afterwards, so that the next run has to write all of it.
static void check_result(float *actual, const float *expected, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    assert_sum(actual[i], expected[i], 1, i);
    actual[i] = NAN;
  }
}

// Images and filters are square. A depth or units of 0 leave that layer out.
typedef struct {
  int64_t batch, side, size, stride, depth, channels, units;
} Case;

// Gives a bit for each kind of plan that it met: 1 for parts of rows, plus 2 for slices.
static unsigned check_block(Case c) {
  const WindowAxis axis = {c.side, divide_up(c.side, c.stride), c.size, c.stride, 1, c.size / 2};
  const int64_t inputs = c.batch * c.side * c.side, rows = c.batch * axis.output;
  const int64_t pixels = rows * axis.output, count = pixels * (c.units ? c.units : c.channels);
  const Mix expansion = new_mix(c.depth, c.channels), projection = new_mix(c.channels, c.units);
  float *input = noise(inputs * (c.depth ? c.depth : c.channels)), *residual = noise(count);
  float *filter = noise(c.size * c.size * c.channels), *bias = noise(c.channels);
  const Activation activation = {c.units ? ACTIVATION_RELU6 : ACTIVATION_LEAKY_RELU, 0.25F};
  Bottleneck block = {
      {c.depth, expansion.packed, {expansion.bias, NULL, activation}, true},
      {{c.batch, c.channels, UNIT_AXIS, axis, axis}, input, filter, bias, noise(count), activation},
      {c.units, projection.packed, {projection.bias, residual, {0}}, true},
      .row_means = noise(rows * c.channels)};

  float *expanded = mixed(&expansion, input, inputs, block.expansion.epilogue);
  float *inner = filtered(&block.middle, c.depth ? expanded : input);
  float *projected = mixed(&projection, inner, pixels, block.projection.epilogue);
  float *means = means_of_rows(inner, rows, axis.output, c.channels);
  unsigned plans = 0;
  for (int i = 0; i < COUNT_OF(thread_counts); i++) {
    void *scratch = exact_memory(bottleneck_plan(&block, thread_counts[i]));
    plans |= 1U << ((block.plan.row_parts > 1) + 2 * (block.plan.slices > 1));
    bottleneck(&block, scratch);
    check_result(block.middle.output, c.units ? projected : inner, count);
    check_result(block.row_means, means, rows * c.channels);
    mem_free(scratch);
  }
  FREE_ALL(expansion.weights, expansion.packed, expansion.bias, projection.weights,
           projection.packed, projection.bias, input, residual, filter, bias, block.middle.output,
           block.row_means, expanded, inner, projected, means);
  return plans;
}

static void blocks_are_cut_by_rows_and_by_channels(void **state) {
  static const Case cases[] = {{1, 30, 3, 2, 5, 150, 9},  {3, 11, 5, 1, 12, 70, 0},
                               {1, 7, 5, 1, 40, 403, 65}, {1, 9, 5, 2, 70, 323, 0},
                               {1, 3, 3, 1, 0, 515, 130}, {2, 21, 7, 1, 0, 3, 0}};
  unsigned plans = 0;
  for (int i = 0; i < COUNT_OF(cases); i++) plans |= check_block(cases[i]);
  assert_int_equal(plans, 15);
}

static void check_gated(int64_t batch, int64_t pixels, int64_t depth, int64_t units) {
  const Mix mix = new_mix(depth, units);
  const int64_t size = pixels * depth, count = batch * pixels * units;
  float *input = noise(batch * size), *gates = noise(batch * depth), *weighed = noise(batch * size);
  for (int64_t i = 0; i < batch * size; i++) {
    weighed[i] = input[i] * gates[i / size * depth + i % depth];
  }
  float *residual = noise(count), *output = noise(count);
  const Epilogue epilogue = {mix.bias, residual, {ACTIVATION_RELU, 0}};
  float *expected = mixed(&mix, weighed, batch * pixels, epilogue);
  const GatedProduct gated = {
      {pixels, depth, units, input, depth, mix.packed, 0, output, units, .epilogue = epilogue},
      batch,
      gates};
  for (int i = 0; i < COUNT_OF(thread_counts); i++) {
    void *scratch = exact_memory(gated_product_scratch_size(&gated, thread_counts[i]));
    gated_product(&gated, scratch, thread_counts[i]);
    check_result(output, expected, count);
    mem_free(scratch);
  }
  FREE_ALL(mix.weights, mix.packed, mix.bias, input, gates, weighed, residual, output, expected);
}

static void each_image_has_its_own_gates(void **state) {
  check_gated(1, 20, 250, 83);
  check_gated(6, 30, 17, 5);
  check_gated(17, 3, 1, 24);
}

TEST_MAIN(cmocka_unit_test(blocks_are_cut_by_rows_and_by_channels),
          cmocka_unit_test(each_image_has_its_own_gates))
