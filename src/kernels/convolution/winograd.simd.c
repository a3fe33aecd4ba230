// The transforms of Winograd's method, around the matrix kernel.
//
// The points of evaluation are 0, +-A, +-B and infinity. These A and B round several times less
// than 1 and 2 do, and cost no more with fused multiply-adds. The interpolation's divisors are all
// in the output's transform, to keep the filter's cheap.
#include "kernels/convolution/winograd.h"

#include "kernels/matmul/panel.h"

#define A 0.625
#define B 1.5
#define FOR_0 (1 / (A * A * B * B))
#define FOR_A (1 / (2 * A * A * (A * A - B * B)))
#define FOR_B (1 / (2 * B * B * (B * B - A * A)))

enum { SIDE = WINOGRAD_INPUTS, OUTPUTS = WINOGRAD_OUTPUTS, TAPS = 3, INNER_POINTS = SIDE - 2 };

// factor * x + y. A factor is worked out in double, so that it is rounded only once.
ALWAYS_INLINE Vec scale_add(double factor, Vec x, Vec y) {
  return vec_fma(vec_splat((float)factor), x, y);
}

ALWAYS_INLINE void transform_inputs(Vec *to, const Vec *d) {
  const Vec even_a = scale_add(-B * B, d[2], d[4]), odd_a = scale_add(-B * B, d[1], d[3]);
  const Vec even_b = scale_add(-A * A, d[2], d[4]), odd_b = scale_add(-A * A, d[1], d[3]);
  to[0] = scale_add(-A * A, scale_add(-B * B, d[0], d[2]), even_a);
  to[1] = scale_add(A, odd_a, even_a);
  to[2] = scale_add(-A, odd_a, even_a);
  to[3] = scale_add(B, odd_b, even_b);
  to[4] = scale_add(-B, odd_b, even_b);
  to[5] = scale_add(-A * A, odd_a, scale_add(-B * B, d[3], d[5]));
}

// Takes three runs of `count` floats to the four finite points other than 0. At 0 and at infinity,
// the first and the last run serve as they are.
static void transform_taps(float *target, int64_t target_stride, const float *source,
                           int64_t source_stride, int64_t count) {
  for (int64_t i = 0; i < count; i += LANES) {
    const Vec first = vec_load(source + i), middle = vec_load(source + source_stride + i);
    const Vec last = vec_load(source + 2 * source_stride + i);
    const Vec even_a = scale_add(A * A, last, first), even_b = scale_add(B * B, last, first);
    vec_store(target + i, scale_add(A, middle, even_a));
    vec_store(target + target_stride + i, scale_add(-A, middle, even_a));
    vec_store(target + 2 * target_stride + i, scale_add(B, middle, even_b));
    vec_store(target + 3 * target_stride + i, scale_add(-B, middle, even_b));
  }
}

ALWAYS_INLINE void transform_sums(Vec *to, const Vec *m, Vec bias) {
  const Vec even_a = m[1] + m[2], odd_a = m[1] - m[2], even_b = m[3] + m[4], odd_b = m[3] - m[4];
  to[0] = scale_add(FOR_A, even_a, scale_add(FOR_B, even_b, scale_add(FOR_0, m[0], bias)));
  to[1] = scale_add(A * FOR_A, odd_a, scale_add(B * FOR_B, odd_b, bias));
  to[2] = scale_add(A * A * FOR_A, even_a, scale_add(B * B * FOR_B, even_b, bias));
  to[3] = scale_add(A * A * A * FOR_A, odd_a, scale_add(B * B * B * FOR_B, odd_b, m[5] + bias));
}

// A tile's image, and its first output.
typedef struct {
  int64_t image, y, x;
} Tile;

static Tile tile_at(const Winograd *plan, int64_t index) {
  const int64_t line = index / plan->tiles_across;
  return (Tile){line / plan->tiles_down, line % plan->tiles_down * OUTPUTS,
                index % plan->tiles_across * OUTPUTS};
}

static void next_tile(const Window *window, Tile *tile) {
  if ((tile->x += OUTPUTS) < window->width.output) return;
  tile->x = 0;
  if ((tile->y += OUTPUTS) < window->height.output) return;
  tile->y = 0;
  tile->image++;
}

// One vector of channels.
static void transform_patch(float *target, int64_t point_stride, const float *source,
                            int64_t line_stride, int64_t pixel_stride) {
  Vec lines[SIDE][SIDE], from[SIDE], to[SIDE];
  for (int y = 0; y < SIDE; y++, source += line_stride) {
    UNROLLED for (int x = 0; x < SIDE; x++) from[x] = vec_load(source + x * pixel_stride);
    transform_inputs(lines[y], from);
  }
  for (int x = 0; x < SIDE; x++, target += point_stride) {
    UNROLLED for (int y = 0; y < SIDE; y++) from[y] = lines[y][x];
    transform_inputs(to, from);
    UNROLLED for (int y = 0; y < SIDE; y++) vec_store(target + point_stride * SIDE * y, to[y]);
  }
}

// A patch at the border, or the last channels, are first copied over zeros.
static void transform_tile(const Winograd *plan, const float *source, Tile tile, float *target) {
  const Window *window = &plan->window;
  const int64_t channels = window->channels, line_stride = window->width.input * channels;
  const int64_t top = tile.y - window->height.padding, left = tile.x - window->width.padding;
  const Span down = span_inside(top, 1, SIDE, window->height.input);
  const Span across = span_inside(left, 1, SIDE, window->width.input);
  const bool is_interior = down.end - down.begin == SIDE && across.end - across.begin == SIDE;
  const float *image = source + tile.image * window->height.input * line_stride;
  Vec copy[SIDE][SIDE];
  if (!is_interior) memset(copy, 0, sizeof copy);
  for (int64_t channel = 0, inside = 0; channel < channels; channel += LANES, inside += LANES) {
    if (inside == plan->chunk_channels) {
      target += WINOGRAD_POINTS * plan->input_stride;
      inside = 0;
    }
    const int64_t lanes = MIN(LANES, channels - channel);
    if (is_interior && lanes == LANES) {
      transform_patch(target + inside, plan->input_stride,
                      image + top * line_stride + left * channels + channel, line_stride, channels);
      continue;
    }
    for (int64_t y = down.begin; y < down.end; y++) {
      const float *line = image + (top + y) * line_stride + channel;
      for (int64_t x = across.begin; x < across.end; x++) {
        copy[y][x] = load_lanes(line + (left + x) * channels, lanes);
      }
    }
    transform_patch(target + inside, plan->input_stride, (const float *)copy, WIDE(SIDE) * LANES,
                    LANES);
  }
}

typedef struct {
  const Winograd *plan;
  const ConvOperands *operands;
  int64_t tiles;
  float *inputs, *sums, *filter;
} Work;

// Part of a panel: `count` floats of each tap.
typedef struct {
  const float *taps, *upcoming;
  int64_t tap_stride, count;
} FilterChunk;

// The filter is transformed down its columns, and then along one line at a time. Each of the 36
// products also fetches a quarter of a tap of the next chunk.
static void multiply_chunk(const Work *work, FilterChunk chunk, Matmul *product, Pieces *pieces) {
  const int64_t stride = work->plan->filter_stride;
  float *lines = work->filter, *points = lines + stride * INNER_POINTS * TAPS;
  for (int64_t x = 0; x < TAPS; x++) {
    transform_taps(lines + x * stride, TAPS * stride, chunk.taps + x * chunk.tap_stride,
                   TAPS * chunk.tap_stride, chunk.count);
  }
  const bool is_first = !product->epilogue.residual;
  for (int64_t y = 0; y < SIDE; y++) {
    const bool is_edge = y == 0 || y == SIDE - 1;
    const int64_t step = is_edge ? chunk.tap_stride : stride;
    const float *line =
        is_edge ? chunk.taps + (y ? step * 2 * TAPS : 0) : lines + (y - 1) * TAPS * step;
    transform_taps(points, stride, line, step, chunk.count);
    for (int64_t x = 0; x < SIDE; x++) {
      const int64_t point = y * SIDE + x;
      product->b = x == 0 ? line : x == SIDE - 1 ? line + 2 * step : points + (x - 1) * stride;
      product->c = work->sums + point * work->plan->sum_stride;
      product->epilogue.residual = is_first ? NULL : product->c;
      pieces->upcoming =
          chunk.upcoming + point / 4 * chunk.tap_stride + point % 4 * (chunk.count / 4);
      SIMD_NAME(block_kernels).multiply_pieces(product, pieces, (Span){0, product->columns});
      pieces->skip += work->plan->input_stride;
    }
  }
}

static void multiply_panel(const Work *work, int64_t column, int64_t width) {
  const Winograd *plan = work->plan;
  const int64_t channels = plan->window.channels, padded = round_up(width, LANES);
  const float *panel = work->operands->packed_filter + column * TAPS * TAPS * channels;
  const bool has_next = column + 2 * WIDE(PANEL_WIDTH) <= plan->filters;
  Matmul product = {work->tiles,        .columns = padded,
                    .a = work->inputs,  .a_stride = plan->chunk_channels,
                    .b_stride = padded, .c_stride = padded};
  WholeRows rows;
  Pieces pieces = whole_rows_of(&product, &rows);
  for (int64_t channel = 0; channel < channels; channel += product.depth) {
    product.depth = pieces.length = MIN(plan->chunk_channels, channels - channel);
    product.epilogue.residual = channel > 0 ? work->sums : NULL;
    const float *taps = panel + channel * padded;
    FilterChunk chunk = {taps, taps, channels * padded, product.depth * padded};
    if (channel + product.depth < channels) {
      chunk.upcoming = taps + chunk.count;
    } else if (has_next) {
      chunk.upcoming = panel + chunk.tap_stride * TAPS * TAPS;
    }
    if (plan->flips_filter) {
      chunk.taps += (TAPS * TAPS - 1) * chunk.tap_stride;
      chunk.upcoming += (TAPS * TAPS - 1) * chunk.tap_stride;
      chunk.tap_stride = -chunk.tap_stride;
    }
    multiply_chunk(work, chunk, &product, &pieces);
  }
}

// Where one vector of a tile's outputs goes.
typedef struct {
  float *target;
  int64_t line_stride, pixel_stride;
  int64_t height, width, lanes;
  Epilogue epilogue;
} Destination;

static void finish_outputs(const Destination *to, Vec outputs[OUTPUTS][OUTPUTS]) {
  for (int64_t y = 0; to->epilogue.residual && y < to->height; y++) {
    for (int64_t x = 0; x < to->width; x++) {
      const int64_t offset = y * to->line_stride + x * to->pixel_stride;
      outputs[y][x] += load_lanes(to->epilogue.residual + offset, to->lanes);
    }
  }
  activation_apply((float *)outputs, to->height * OUTPUTS * LANES, to->epilogue.activation);
  for (int64_t y = 0; y < to->height; y++) {
    for (int64_t x = 0; x < to->width; x++) {
      vec_store_first(to->target + y * to->line_stride + x * to->pixel_stride, outputs[y][x],
                      to->lanes);
    }
  }
}

ALWAYS_INLINE void store_outputs(const Destination *to, const float *sums, int64_t point_stride) {
  Vec lines[SIDE][OUTPUTS], outputs[OUTPUTS][OUTPUTS], from[SIDE];
  for (int x = 0; x < SIDE; x++, sums += point_stride) {
    UNROLLED for (int y = 0; y < SIDE; y++) from[y] = vec_load(sums + point_stride * SIDE * y);
    transform_sums(lines[x], from, vec_splat(-0.0F));
  }
  const Vec bias = to->epilogue.bias ? load_lanes(to->epilogue.bias, to->lanes) : vec_splat(0);
  const ActivationKind activation = to->epilogue.activation.kind;
  const bool is_plain = to->width == OUTPUTS && to->lanes == LANES && !to->epilogue.residual &&
                        (activation == ACTIVATION_NONE || activation == ACTIVATION_RELU);
  const Vec low = vec_splat(activation == ACTIVATION_RELU ? 0 : -__builtin_inff());
  for (int64_t y = 0; y < to->height; y++) {
    UNROLLED for (int x = 0; x < SIDE; x++) from[x] = lines[x][y];
    Vec line[OUTPUTS];
    transform_sums(line, from, bias);
    if (is_plain) {
      float *target = to->target + y * to->line_stride;
      UNROLLED for (int x = 0; x < OUTPUTS; x++)
          vec_store(target + x * to->pixel_stride, vec_max(low, line[x]));
    } else {
      UNROLLED for (int x = 0; x < OUTPUTS; x++) outputs[y][x] = line[x];
    }
  }
  if (!is_plain) finish_outputs(to, outputs);
}

static void store_panel(const Work *work, Tile tile, int64_t column, int64_t width) {
  const Winograd *plan = work->plan;
  const Window *window = &plan->window;
  Destination to = {.line_stride = window->width.output * plan->filters,
                    .pixel_stride = plan->filters};
  for (int64_t t = 0; t < work->tiles; t++, next_tile(window, &tile)) {
    to.height = MIN(OUTPUTS, window->height.output - tile.y);
    to.width = MIN(OUTPUTS, window->width.output - tile.x);
    const int64_t first = (tile.image * window->height.output + tile.y) * to.line_stride +
                          tile.x * to.pixel_stride + column;
    for (int64_t i = 0; i < width; i += LANES) {
      to.target = work->operands->target + first + i;
      to.lanes = MIN(LANES, width - i);
      to.epilogue = epilogue_at(work->operands->epilogue, column + i, first + i);
      store_outputs(&to, work->sums + t * round_up(width, LANES) + i, plan->sum_stride);
    }
  }
}

void SIMD_NAME(winograd_block)(const Winograd *plan, const ConvOperands *operands, Block block,
                               float *scratch) {
  float *sums = scratch + plan->inputs_size;
  const Work work = {plan,    operands, block.rows.end - block.rows.begin,
                     scratch, sums,     sums + WINOGRAD_POINTS * plan->sum_stride};
  const Tile first = tile_at(plan, block.rows.begin);
  Tile tile = first;
  for (int64_t t = 0; t < work.tiles; t++, next_tile(&plan->window, &tile)) {
    transform_tile(plan, operands->source, tile, work.inputs + t * plan->chunk_channels);
  }
  for (int64_t column = block.columns.begin; column < block.columns.end; column += PANEL_WIDTH) {
    const int64_t width = MIN(PANEL_WIDTH, block.columns.end - column);
    multiply_panel(&work, column, width);
    store_panel(&work, first, column, width);
  }
}
