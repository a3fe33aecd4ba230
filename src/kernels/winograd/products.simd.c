// One block of Winograd's method: its tiles, the filter's transform, and a product for each point.
#include "kernels/winograd/tiles.h"

enum { INNER_POINTS = WINOGRAD_INNER_POINTS };

ALWAYS_INLINE void evaluate_taps(float *target, int64_t target_stride, const float *source,
                                 int64_t source_stride, int64_t count, int taps) {
  for (int64_t i = 0; i < count; i += LANES) {
    Vec g[WINOGRAD_MOST_TAPS];
    UNROLLED for (int t = 0; t < taps; t++) g[t] = vec_load(source + t * source_stride + i);
    UNROLLED for (int pair = 0; pair < 2; pair++) {
      const double x = pair ? B : A;
      const Vec even = scale_add(x * x, taps == 5 ? scale_add(x * x, g[4], g[2]) : g[2], g[0]);
      const Vec odd = taps > 3 ? scale_add(x * x, g[3], g[1]) : g[1];
      vec_store(target + 2 * target_stride * pair + i, scale_add(x, odd, even));
      vec_store(target + 2 * target_stride * pair + target_stride + i, scale_add(-x, odd, even));
    }
  }
}

// Takes a run of `count` floats for each tap to the inner points. At 0 and at infinity, the first
// and the last run serve as they are.
static void transform_taps(float *target, int64_t target_stride, const float *source,
                           int64_t source_stride, int64_t count, int64_t taps) {
  UNROLLED for (int known = 3; known <= WINOGRAD_MOST_TAPS; known++) {
    if (taps == known) evaluate_taps(target, target_stride, source, source_stride, count, known);
  }
}

// Along one axis, which tiles need a point.
typedef enum { WITH_FIRST_OUTPUT, ALL_TILES, WITH_LAST_OUTPUT, NEED_COUNT } Need;

static Need need_of(const TileAxis *axis, int64_t point) {
  if (axis->points == 1) return ALL_TILES;
  return point == 0 ? WITH_FIRST_OUTPUT : point == POINTS - 1 ? WITH_LAST_OUTPUT : ALL_TILES;
}

static bool has_need(const TileAxis *axis, const TileExtent *tile, Need need) {
  return (need != WITH_FIRST_OUTPUT || tile->outputs.begin == 0) &&
         (need != WITH_LAST_OUTPUT || tile->outputs.end == axis->outputs);
}

// The tiles that have one need down and one across.
typedef struct {
  int64_t count;
  uint8_t tiles[MAX_BLOCK_ROWS];
} Selection;

typedef Selection Selections[NEED_COUNT][NEED_COUNT];

static void select_tiles(const Work *work, Selections selections) {
  const Winograd *plan = work->plan;
  for (Need down = 0; down < NEED_COUNT; down++) {
    uint8_t *tiles = selections[down][ALL_TILES].tiles;
    int64_t count = 0;
    for (int64_t t = 0; t < work->tile_count; t++) {
      tiles[count] = (uint8_t)t;
      count += has_need(&plan->down, &work->tiles[t].down, down);
    }
    UNROLLED for (Need across = 0; across < NEED_COUNT; across++) {
      Selection *selection = &selections[down][across];
      int64_t kept = 0;
      for (int64_t i = 0; i < count; i++) {
        selection->tiles[kept] = tiles[i];
        kept += has_need(&plan->across, &work->tiles[tiles[i]].across, across);
      }
      selection->count = kept;
    }
  }
}

// The product at one point. It is often too shallow to pay for the general kernel's choices.
typedef struct {
  const float *a, *b;
  float *c;
  int64_t a_stride, depth;
  bool adds;
  const char *upcoming;  // Weights to fetch meanwhile, at a quarter of the pace that B is read.
  int64_t upcoming_step;
} Product;

ALWAYS_INLINE void multiply_tiles(Product *product, const uint8_t *tiles, const uint8_t *end,
                                  int rows, int vectors) {
  const int size = rows * vectors, sets = sets_of_sums(size);
  const int64_t width = WIDE(vectors) * LANES, depth = product->depth;
  const char *upcoming = product->upcoming;
  for (; tiles < end; tiles += rows) {
    Vec sums[TILE_ROWS * PANEL_VECTORS];
    UNROLLED for (int i = 0; i < sets * size; i++) sums[i] = vec_splat(0);
    const float *a[TILE_ROWS], *b = product->b;
    UNROLLED for (int r = 0; r < rows; r++) a[r] = product->a + tiles[r] * product->a_stride;
    int64_t k = 0;
    for (; k < depth % UNROLL; k++, b += width) add_step(sums, a, k, b, 0, rows, vectors);
    for (; k < depth; k += UNROLL) {
      UNROLLED for (int i = 0; i < PANEL_LINES; i++, upcoming += product->upcoming_step)
          __builtin_prefetch(upcoming, 0, 2);
      UNROLLED for (int i = 0; i < UNROLL; i++, b += width) {
        add_step(sums + i % sets * WIDE(size), a, k + i, b, 0, rows, vectors);
      }
    }
    UNROLLED for (int i = size; i < sets * size; i++) sums[i % size] += sums[i];
    float *c[TILE_ROWS];
    UNROLLED for (int r = 0; r < rows; r++) c[r] = product->c + tiles[r] * width;
    if (product->adds) {
      UNROLLED for (int i = 0; i < size; i++) sums[i] +=
          vec_load(c[i / vectors] + i % vectors * WIDE(LANES));
    }
    UNROLLED for (int i = 0; i < size; i++)
        vec_store(c[i / vectors] + i % vectors * WIDE(LANES), sums[i]);
  }
  product->upcoming = upcoming;
}

typedef void TileKernel(Product *product, const uint8_t *tiles, const uint8_t *end);

#define DEFINE_KERNEL(rows, vectors)                                              \
  static void multiply_##rows##x##vectors(Product *product, const uint8_t *tiles, \
                                          const uint8_t *end) {                   \
    multiply_tiles(product, tiles, end, rows, vectors);                           \
  }

EACH_KERNEL(DEFINE_KERNEL)
static TileKernel *const tile_kernels[PANEL_VECTORS][TILE_ROWS] = {EACH_KERNEL(LIST_KERNEL)};

// Some channels of one panel, for one tap along the depth.
typedef struct {
  const float *taps, *upcoming;
  int64_t tap_stride, channels, padded;
  int64_t index;
} Chunk;

// Each product also fetches a quarter of a tap of the next chunk.
static void multiply_point(const Work *work, const Chunk *chunk, const Selection *selection,
                           int64_t point, const float *weights) {
  if (selection->count == 0) return;
  const Winograd *plan = work->plan;
  const unsigned count = (unsigned)selection->count, passes = (count + TILE_ROWS - 1) / TILE_ROWS;
  Product product = {
      work->inputs + (chunk->index * plan->down.points * POINTS + point) * plan->input_stride,
      weights,
      work->sums + point * plan->sum_stride,
      plan->chunk_channels,
      chunk->channels,
      chunk->index > 0,
      (const char *)(chunk->upcoming + point / 4 * chunk->tap_stride +
                     point % 4 * (chunk->channels * chunk->padded / 4)),
      (int64_t)((unsigned)chunk->padded * sizeof(float) / PANEL_LINES / passes)};
  // The passes differ by one row at most, since a pass of few rows waits for its loads.
  const unsigned rows = count / passes, taller = count % passes * (rows + 1);
  TileKernel *const *kernels = tile_kernels[chunk->padded / LANES - 1];
  if (taller) kernels[rows](&product, selection->tiles, selection->tiles + taller);
  kernels[rows - 1](&product, selection->tiles + taller, selection->tiles + count);
}

// The filter is transformed down its columns, and then along one line at a time.
static void multiply_chunk(const Work *work, const Chunk *chunk, Selections selections) {
  const Winograd *plan = work->plan;
  const int64_t height = plan->window.height.size, width = plan->window.width.size;
  const int64_t stride = plan->filter_stride, count = chunk->channels * chunk->padded;
  float *points = work->filter, *lines = points + INNER_POINTS * stride;
  for (int64_t x = 0; height > 1 && x < width; x++) {
    transform_taps(lines + x * stride, width * stride, chunk->taps + x * chunk->tap_stride,
                   width * chunk->tap_stride, count, height);
  }
  for (int64_t y = 0; y < plan->down.points; y++) {
    const bool is_edge = y == 0 || y == POINTS - 1;
    const int64_t step = is_edge ? chunk->tap_stride : stride;
    const float *line = is_edge ? chunk->taps + (y ? height - 1 : 0) * width * step
                                : lines + (y - 1) * width * step;
    transform_taps(points, stride, line, step, count, width);
    for (int64_t x = 0; x < POINTS; x++) {
      multiply_point(work, chunk, &selections[need_of(&plan->down, y)][need_of(&plan->across, x)],
                     y * POINTS + x,
                     x == 0            ? line
                     : x == POINTS - 1 ? line + (width - 1) * step
                                       : points + (x - 1) * stride);
    }
  }
}

static void multiply_panel(const Work *work, int64_t column, int64_t padded,
                           Selections selections) {
  const Winograd *plan = work->plan;
  const Window *window = &plan->window;
  const int64_t channels = window->channels, plane_taps = window->height.size * window->width.size;
  const int64_t taps = window->depth.size * plane_taps, tap_size = channels * padded;
  const float *panel = work->operands->packed_filter + column * taps * channels;
  const bool has_next = column + 2 * WIDE(PANEL_WIDTH) <= plan->filters;
  Chunk chunk = {.tap_stride = plan->flips_filter ? -tap_size : tap_size, .padded = padded};
  const float *first_tap = plan->flips_filter ? panel + (taps - 1) * tap_size : panel;
  for (int64_t tap = 0; tap < taps; tap += plane_taps) {
    for (int64_t channel = 0; channel < channels; channel += chunk.channels, chunk.index++) {
      chunk.channels = MIN(plan->chunk_channels, channels - channel);
      chunk.upcoming = chunk.taps = first_tap + tap * chunk.tap_stride + channel * padded;
      if (channel + chunk.channels < channels) {
        chunk.upcoming += MIN(chunk.channels, channels - channel - chunk.channels) * padded;
      } else if (tap + plane_taps < taps) {
        chunk.upcoming = first_tap + (tap + plane_taps) * chunk.tap_stride;
      } else if (has_next) {
        chunk.upcoming = first_tap + taps * tap_size;
      }
      multiply_chunk(work, &chunk, selections);
    }
  }
}

static TileExtent extent_at(const TileAxis *axis, const WindowAxis *window, int64_t series,
                            int64_t index) {
  const int64_t position = series + (index * axis->outputs - axis->shift) * window->dilation;
  return (TileExtent){position,
                      span_inside(position, window->dilation, axis->outputs, window->output)};
}

// The digits of a tile's number: its index and series across, the same down, and its plane.
static void find_tiles(const Winograd *plan, Span numbers, Tile *tiles) {
  const int64_t bases[] = {plan->across.series_tiles, plan->across.series, plan->down.series_tiles,
                           plan->down.series, INT64_MAX};
  int64_t digits[COUNT_OF(bases)], rest = numbers.begin;
  for (int i = 0; i < COUNT_OF(bases); rest /= bases[i++]) digits[i] = rest % bases[i];
  for (int64_t number = numbers.begin; number < numbers.end; number++) {
    *tiles++ = (Tile){digits[4], extent_at(&plan->down, &plan->window.height, digits[3], digits[2]),
                      extent_at(&plan->across, &plan->window.width, digits[1], digits[0])};
    for (int i = 0; i < COUNT_OF(bases) && ++digits[i] == bases[i]; i++) digits[i] = 0;
  }
}

bool SIMD_NAME(winograd_block)(const Winograd *plan, const ConvOperands *operands, Block block,
                               float *scratch) {
  Tile tiles[MAX_BLOCK_ROWS];
  find_tiles(plan, block.rows, tiles);
  const Work work = {plan,
                     operands,
                     tiles,
                     block.rows.end - block.rows.begin,
                     scratch,
                     scratch + plan->sums_offset,
                     scratch + plan->filter_offset,
                     scratch + plan->lines_offset};
  if (!SIMD_NAME(winograd_transform_inputs)(&work)) return false;
  Selections selections;
  select_tiles(&work, selections);
  for (int64_t column = block.columns.begin; column < block.columns.end; column += PANEL_WIDTH) {
    const int64_t width = MIN(PANEL_WIDTH, block.columns.end - column),
                  padded = round_up(width, LANES);
    multiply_panel(&work, column, padded, selections);
    SIMD_NAME(winograd_store_panel)(&work, column, width);
  }
  return true;
}
