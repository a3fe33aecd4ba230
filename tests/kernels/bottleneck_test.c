// Bottlenecks against their definition, cut up for many numbers of threads.
#include "kernels/image/bottleneck.h"

#include "kernels/matmul.h"
#include "kernels/products.h"

static const int thread_counts[] = {1, 2, 3, 8, 40};

// A 1x1 convolution, whose weights are small enough to keep its results near 1.
typedef struct {
  int64_t depth, units;
  float *weights, *packed, *bias;
} Mix;

enum { EXPANSION, SQUEEZE, EXCITATION, PROJECTION };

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

static void excite(const Bottleneck *block, const Mix *mixes, float *images) {
  const int64_t batch = block->middle.window.batch, channels = block->middle.window.channels;
  const int64_t pixels = window_output_pixels(&block->middle.window) / batch;
  float *means = noise(batch * channels);
  for (int64_t i = 0; i < batch * channels; i++) {
    double sum = 0;
    for (int64_t p = 0; p < pixels; p++) {
      sum += images[(i / channels * pixels + p) * channels + i % channels];
    }
    means[i] = (float)(sum / (double)pixels);
  }
  float *hidden = mixed(&mixes[SQUEEZE], means, batch, block->squeeze.epilogue);
  float *gates = mixed(&mixes[EXCITATION], hidden, batch, block->excitation.epilogue);
  for (int64_t i = 0; i < batch * pixels * channels; i++) {
    images[i] *= gates[i / channels / pixels * channels + i % channels];
  }
  FREE_ALL(means, hidden, gates);
}

// Images and filters are square. A depth, hidden size or units of 0 leave those layers out.
typedef struct {
  int64_t batch, side, size, stride, depth, channels, hidden, units;
} Case;

static ChannelMix channel_mix(int64_t outer_channels, const Mix *mix, ActivationKind kind) {
  return (ChannelMix){outer_channels, mix->packed, {mix->bias, NULL, {kind, 0.25F}}, true};
}

// A bit for each kind of plan.
enum { WHOLE = 1, BY_ROWS = 2, BY_SLICES = 4, BY_BOTH = 8, GATED_WEIGHTS = 16 };

// Gives the plans that it met.
static unsigned check_block(Case c) {
  const WindowAxis axis = {c.side, divide_up(c.side, c.stride), c.size, c.stride, 1, c.size / 2};
  const int64_t inputs = c.batch * c.side * c.side, pixels = c.batch * axis.output * axis.output;
  const int64_t count = pixels * (c.units ? c.units : c.channels);
  const Mix mixes[] = {new_mix(c.depth, c.channels), new_mix(c.channels, c.hidden),
                       new_mix(c.hidden, c.channels), new_mix(c.channels, c.units)};
  float *input = noise(inputs * (c.depth ? c.depth : c.channels)), *residual = noise(count);
  float *filter = noise(c.size * c.size * c.channels), *bias = noise(c.channels);
  float *output = noise(count);
  const Activation activation = {c.hidden ? ACTIVATION_LEAKY_RELU : ACTIVATION_RELU6, 0.25F};
  Bottleneck block = {
      channel_mix(c.depth, &mixes[EXPANSION], activation.kind),
      {{c.batch, c.channels, UNIT_AXIS, axis, axis}, input, filter, bias, output, activation},
      channel_mix(c.hidden, &mixes[SQUEEZE], ACTIVATION_RELU),
      channel_mix(c.hidden, &mixes[EXCITATION], ACTIVATION_NONE),
      .projection = channel_mix(c.units, &mixes[PROJECTION], ACTIVATION_LEAKY_RELU)};
  block.projection.epilogue.residual = residual;

  float *expanded = mixed(&mixes[EXPANSION], input, inputs, block.expansion.epilogue);
  float *inner = filtered(&block.middle, c.depth ? expanded : input);
  if (c.hidden) excite(&block, mixes, inner);
  float *projected = mixed(&mixes[PROJECTION], inner, pixels, block.projection.epilogue);
  unsigned plans = 0;
  for (int t = 0; t < COUNT_OF(thread_counts); t++) {
    void *scratch = exact_memory(bottleneck_plan(&block, thread_counts[t]));
    const BottleneckPlan *plan = &block.plan;
    plans |= 1U << ((plan->row_parts > 1) + 2 * (plan->slices > 1));
    if (plan->gates_weights) plans |= GATED_WEIGHTS;
    for (int64_t i = 0; i < count; i++) output[i] = NAN;
    bottleneck(&block, scratch);
    for (int64_t i = 0; i < count; i++)
      assert_sum(output[i], (c.units ? projected : inner)[i], 1, i);
    mem_free(scratch);
  }
  for (int i = 0; i < COUNT_OF(mixes); i++)
    FREE_ALL(mixes[i].weights, mixes[i].packed, mixes[i].bias);
  FREE_ALL(input, residual, filter, bias, output, expanded, inner, projected);
  return plans;
}

static void every_way_to_cut_a_block_gives_its_result(void **state) {
  static const Case cases[] = {
      {1, 30, 3, 2, 5, 150, 0, 9},   {3, 11, 5, 1, 12, 70, 0, 0},  {1, 7, 5, 1, 40, 403, 0, 65},
      {1, 9, 5, 2, 70, 323, 10, 48}, {1, 3, 3, 1, 0, 515, 0, 130}, {2, 21, 7, 1, 0, 3, 2, 5},
      {1, 9, 7, 1, 20, 640, 5, 3},   {3, 12, 3, 1, 9, 50, 3, 21},  {23, 3, 3, 2, 8, 40, 6, 17},
      {17, 2, 3, 1, 0, 19, 0, 70},   {5, 5, 3, 3, 4, 33, 0, 0}};
  unsigned plans = 0;
  for (int i = 0; i < COUNT_OF(cases); i++) plans |= check_block(cases[i]);
  assert_int_equal(plans, WHOLE | BY_ROWS | BY_SLICES | BY_BOTH | GATED_WEIGHTS);
}

TEST_MAIN(cmocka_unit_test(every_way_to_cut_a_block_gives_its_result))
