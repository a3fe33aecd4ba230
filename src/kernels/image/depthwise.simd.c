// Depthwise convolution over vectors of channels.
//
// A tile is a few outputs of one row, summed in registers. Each input is loaded once for each row
// of the filter, and serves all the outputs that it reaches. Columns that lie in the padding are
// jumped over, so the edges cost no more than the middle. Tiles go down the image in strips, a
// block of channels at a time, so that the rows that they share stay in the first-level cache.
#include "base/pace.h"
#include "kernels/image/depthwise_simd.h"
#include "kernels/simd/lanes.h"
#include "kernels/simd/vec_math.h"

enum { TILE = VEC_REGISTERS / 2, MAX_TAPS = 7, GROUP = 4, BLOCK_BYTES = 24 * 1024 };

#define UNROLLED _Pragma("GCC unroll 64")

// `count` columns of the output, `spacing` apart.
typedef struct {
  int64_t first, spacing, count;
  ChannelStrides strides;
} Strip;

// Constant in each build of the tile. It takes `taps` columns of the filter at once, for outputs
// that are `stride` of its loads apart. With one tap it serves any filter, column by column.
typedef struct {
  int taps, stride;
  bool is_narrow;  // There are fewer channels than lanes.
} TileForm;

ALWAYS_INLINE Vec load_channels(const float *source, int64_t channels, TileForm form) {
  return form.is_narrow ? vec_load_first(source, channels) : vec_load(source);
}

// Adds one row of the filter. Load i is at `input + offset + i * step`, if it is in `inside`.
ALWAYS_INLINE void add_taps(Vec *sums, const float *filter, int64_t tap_step, const float *input,
                            int64_t offset, int64_t step, Span inside, int64_t channels,
                            TileForm form) {
  Vec weights[MAX_TAPS];
  UNROLLED for (int tap = 0; tap < form.taps; tap++) {
    weights[tap] = load_channels(filter + tap * tap_step, channels, form);
  }
  const int loads = (TILE - 1) * form.stride + form.taps;
  UNROLLED for (int i = 0; i < loads; i++, offset += step) {
    if (__builtin_expect(i >= inside.end, 0)) break;
    __asm__("" : "+r"(offset));  // Or the compiler keeps every load's offset, and spills them.
    const bool may_be_padding = form.taps == 1 || i < form.taps - 1;
    if (may_be_padding && __builtin_expect(i < inside.begin, 0)) continue;
    const Vec value = load_channels(input + offset, channels, form);
    UNROLLED for (int tap = 0; tap < form.taps; tap++) {
      const int output = (i - tap) / form.stride;
      if (i >= tap && (i - tap) % form.stride == 0 && output < TILE) {
        sums[output] = vec_fma(value, weights[tap], sums[output]);
      }
    }
  }
}

// The activations that are cheap enough to apply in registers.
static bool is_clamp(ActivationKind kind) {
  return kind == ACTIVATION_RELU || kind == ACTIVATION_RELU6;
}

// Each sum is stored while the next is clamped.
ALWAYS_INLINE void store_sums(float *output, int64_t step, int64_t count, const Vec *sums,
                              ActivationKind clamp, int64_t channels, TileForm form) {
  UNROLLED for (int i = 0; i < TILE; i++) {
    if (__builtin_expect(i >= count, 0)) break;
    const Vec result = vec_activate(sums[i], (Activation){.kind = clamp});
    vec_store_some(output + i * step, result, form.is_narrow ? channels : LANES);
  }
}

ALWAYS_INLINE void store_tile(float *output, int64_t step, int64_t count, const Vec *sums,
                              ActivationKind activation, int64_t channels, TileForm form) {
  if (activation == ACTIVATION_RELU6) {
    store_sums(output, step, count, sums, ACTIVATION_RELU6, channels, form);
  } else if (activation == ACTIVATION_RELU) {
    store_sums(output, step, count, sums, ACTIVATION_RELU, channels, form);
  } else {
    store_sums(output, step, count, sums, ACTIVATION_NONE, channels, form);
  }
}

// The tiles of one row of a strip, for a block of channels.
ALWAYS_INLINE void convolve_tiles(const Depthwise *convolution, const Strip *strip, int64_t row,
                                  Span block, TileForm form) {
  const Depthwise conv = *convolution;
  const WindowAxis height = conv.window.height, width = conv.window.width;
  const int64_t channels = conv.window.channels, count = strip->count;
  const int64_t left = window_origin(&width, strip->first), top = window_origin(&height, row);
  const int64_t spacing = form.taps == 1 ? width.stride : width.dilation;
  const int64_t loads = (count - 1) * form.stride + form.taps;
  const int64_t passes = form.taps == 1 ? width.size : 1;
  const Span rows = window_taps(&height, row);
  const Span columns = span_inside(left, spacing, loads, width.input);
  const ChannelStrides strides = strip->strides;
  const int64_t output_step = strip->spacing * channels;
  float *output = conv.output + (row * width.output + strip->first) * channels;

  for (int64_t next = block.begin; next < block.end; next += LANES) {
    // The last vector backs up to be whole, and so works out a few channels again.
    const int64_t channel = form.is_narrow ? 0 : MIN(next, channels - LANES);
    const Vec bias = conv.bias ? load_channels(conv.bias + channel, channels, form) : vec_splat(0);
    Vec sums[TILE];
    UNROLLED for (int i = 0; i < TILE; i++) sums[i] = bias;
    for (int64_t pass = 0; pass < passes; pass++) {
      const int64_t x = left + pass * width.dilation;
      const Span inside = pass == 0 ? columns : span_inside(x, spacing, loads, width.input);
      for (int64_t tap = rows.begin; tap < rows.end; tap++) {
        const int64_t y = top + tap * height.dilation;
        add_taps(sums, conv.filter + (tap * width.size + pass) * strides.filter + channel,
                 strides.filter, conv.input, (y * width.input + x) * strides.input + channel,
                 spacing * strides.input, inside, channels, form);
      }
    }
    store_tile(output + channel, output_step, count, sums, conv.activation.kind, channels, form);
  }
}

typedef void TileRow(const Depthwise *convolution, const Strip *strip, int64_t row, Span block);

#define TILE_ROW(name, taps, stride, is_narrow)                                                 \
  static void name(const Depthwise *convolution, const Strip *strip, int64_t row, Span block) { \
    convolve_tiles(convolution, strip, row, block, (TileForm){taps, stride, is_narrow});        \
  }

TILE_ROW(tiles_narrow, 1, 1, true)
TILE_ROW(tiles_any, 1, 1, false)
TILE_ROW(tiles_3, 3, 1, false)
TILE_ROW(tiles_5, 5, 1, false)
TILE_ROW(tiles_7, 7, 1, false)
TILE_ROW(tiles_3_strided, 3, 2, false)
TILE_ROW(tiles_5_strided, 5, 2, false)
TILE_ROW(tiles_7_strided, 7, 2, false)

// NULL when no build takes the filter's whole width at once.
static TileRow *find_wide_tiles(const Window *window) {
  static TileRow *const by_size[MAX_TAPS + 1][2] = {[3] = {tiles_3, tiles_3_strided},
                                                    [5] = {tiles_5, tiles_5_strided},
                                                    [7] = {tiles_7, tiles_7_strided}};
  const WindowAxis *width = &window->width;
  const bool fits = window->channels >= LANES && width->size <= MAX_TAPS &&
                    width->padding <= (width->size - 1) * width->dilation &&
                    (width->stride == 1 || (width->stride == 2 && width->dilation == 1));
  return fits ? by_size[width->size][width->stride - 1] : NULL;
}

// As many whole cache lines of channels as let a tile's inputs and weights stay in the cache.
static int64_t channels_per_block(const Window *window) {
  const int64_t columns = TILE * MIN(window->width.stride, 2) + 2 * window->width.size;
  const int64_t fitting = BLOCK_BYTES / (int64_t)sizeof(float) / columns / window->height.size;
  return round_up(divide_up(window->channels, divide_up(window->channels, MAX(fitting, 1))), 16);
}

static void convolve_image(const Depthwise *convolution, ChannelStrides strides) {
  const Window *window = &convolution->window;
  const int64_t channels = window->channels, width = window->width.output;
  const int64_t block_size = channels_per_block(window);
  TileRow *tiles = find_wide_tiles(window);
  // Outputs as far apart as a dilated filter's taps share their inputs as neighbours would.
  const int64_t spacing = tiles ? window->width.dilation : 1;
  if (!tiles) tiles = channels < LANES ? tiles_narrow : tiles_any;

  const int64_t block_cost = window_cost(window, window->height.output * block_size);
  Pace pace = {0};
  for (int64_t phase = 0; phase < MIN(spacing, width); phase++) {
    for (int64_t x = phase; x < width; x += TILE * spacing) {
      const Strip strip = {x, spacing, MIN(TILE, divide_up(width - x, spacing)), strides};
      for (int64_t channel = 0; channel < channels; channel += block_size) {
        if (!keeps_going(&pace, block_cost)) return;
        const Span block = {channel, MIN(channel + block_size, channels)};
        for (int64_t y = 0; y < window->height.output; y++) tiles(convolution, &strip, y, block);
      }
    }
  }
}

static void convolve_band(const Depthwise *band, ChannelStrides strides) {
  const Window *window = &band->window;
  const int64_t size = window->height.output * window->width.output * window->channels;
  Depthwise image = *band;
  for (int64_t i = 0; i < window->batch; i++) {
    image.input = band->input + i * window->height.input * window->width.input * strides.input;
    image.output = band->output + i * size;
    convolve_image(&image, strides);
    if (!is_clamp(band->activation.kind)) activation_apply(image.output, size, band->activation);
  }
}

// Takes `vectors` of channels at once, whose sums are independent. Only one may be narrow.
ALWAYS_INLINE void multiply_add_vectors(PixelRun sum, PixelRun a, PixelRun b, int64_t pixels,
                                        int64_t channel, int vectors, int64_t lanes) {
  const TileForm form = {.is_narrow = lanes < LANES};
  const int64_t depth = sum.pixel_stride == 0 ? pixels : 1;  // Products in each sum.
  for (int64_t first = 0; first < pixels; first += depth) {
    Vec totals[GROUP] = {0};
    for (int64_t p = first; p < first + depth; p++) {
      const float *left = (const float *)a.data + p * a.pixel_stride + channel;
      const float *right = (const float *)b.data + p * b.pixel_stride + channel;
      UNROLLED for (int64_t i = 0; i < vectors; i++) {
        totals[i] = vec_fma(load_channels(left + i * LANES, lanes, form),
                            load_channels(right + i * LANES, lanes, form), totals[i]);
      }
    }
    float *target = (float *)sum.data + first * sum.pixel_stride + channel;
    UNROLLED for (int64_t i = 0; i < vectors; i++, target += LANES) {
      vec_store_first(target, load_channels(target, lanes, form) + totals[i], lanes);
    }
  }
}

static void multiply_add(PixelRun sum, PixelRun a, PixelRun b, int64_t pixels, int64_t channels) {
  const int64_t group = (int64_t)GROUP * LANES;
  int64_t c = 0;
  for (; c + group <= channels; c += group)
    multiply_add_vectors(sum, a, b, pixels, c, GROUP, LANES);
  for (; c + LANES <= channels; c += LANES) multiply_add_vectors(sum, a, b, pixels, c, 1, LANES);
  if (c < channels) multiply_add_vectors(sum, a, b, pixels, c, 1, channels - c);
}

static void multiply_add_doubles(PixelRun sum, PixelRun a, PixelRun b, int64_t pixels,
                                 int64_t channels) {
  for (int64_t p = 0; p < pixels; p++) {
    double *sums = (double *)sum.data + p * sum.pixel_stride;
    const double *left = (const double *)a.data + p * a.pixel_stride;
    const double *right = (const double *)b.data + p * b.pixel_stride;
    FOR_EACH_LANE(channels) sums[i] += left[i] * right[i];
  }
}

const DepthwiseKernels SIMD_NAME(depthwise_kernels) = {convolve_band, multiply_add,
                                                       multiply_add_doubles};
