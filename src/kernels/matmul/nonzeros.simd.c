// Multiplies only the elements of A that are not zero, as half of those after a ReLU are.
//
// A strip of one row of C is in the registers. Each multiply-add loads its own weights, so the
// depth is taken in chunks whose weights stay in the first cache while the rows pass by.
#include "base/cpu.h"
#include "kernels/matmul/panel.h"

enum {
  PASS_CHUNKS = PASS_DEPTH / MASK_BITS,
  SAMPLES = 16,
  // Starting and finishing a chunk of a row takes as long as this many elements do.
  CHUNK_COST = 9,
  // The speed of a multiply-add here, as a percentage of the dense kernel's. It is measured for
  // AVX2, and leaves a margin for the rest.
  SPEED = LANES == 8 ? 90 : 80,
};

// Part of one piece of every row. Bit k of a row's mask says that its element k is not zero.
typedef struct {
  const float *const *starts;
  int64_t skip, b_row;
  uint64_t masks[MAX_BLOCK_ROWS];
} Chunk;

static int64_t chunk_depth(int64_t panels) {
  const int64_t rows =
      (int64_t)(cpu_cache_size(1) * 3 / 4 / sizeof(float)) / (panels * PANEL_WIDTH);
  return MAX(MIN(rows, MASK_BITS) / LANES, 1) * LANES;
}

// Judges by some chunks, which are spread over the rows, the pieces and their length.
static bool pays(const Pieces *pieces, int64_t rows, int64_t depth) {
  const int64_t chunks = divide_up(pieces->length, depth);
  int64_t cost = 0, dense_cost = 0;
  for (int64_t i = 0; i < SAMPLES; i++) {
    const int64_t row = (2 * i + 1) * rows / 2 / SAMPLES;
    const int64_t piece = i * 5 % SAMPLES * pieces->count / SAMPLES;
    const int64_t k = i * 7 % SAMPLES * chunks / SAMPLES * depth;
    const int64_t length = MIN(depth, pieces->length - k);
    const float *a = pieces->starts[piece * rows + row] + pieces->skip + k;
    cost += CHUNK_COST + __builtin_popcountll(find_nonzeros(a, length));
    dense_cost += length;
  }
  return cost * 100 < dense_cost * SPEED;
}

// What one chunk adds to a strip of C.
typedef struct {
  const float *b, *upcoming;
  int64_t panel_stride, rows, upcoming_step;
  float *c;
  const int64_t *c_offsets;
  Epilogue epilogue;
} Strip;

ALWAYS_INLINE void add_run(Vec *sums, const float *run, int vectors) {
  UNROLLED for (int v = 0; v < vectors; v++) sums[v] += vec_load(run + v * WIDE(LANES));
}

ALWAYS_INLINE void prefetch_run(const float *run, int vectors) {
  UNROLLED for (int i = 0; i < vectors * LANES; i += LINE_FLOATS) __builtin_prefetch(run + i);
}

ALWAYS_INLINE void multiply_rows(Strip strip, const Chunk *chunk, bool is_first, int panels) {
  const int vectors = panels * PANEL_VECTORS;
  const Epilogue epilogue = strip.epilogue;
  const float *const *starts = chunk->starts;
  const int64_t skip = chunk->skip;
  for (int64_t row = 0; row < strip.rows; row++) {
    const int64_t offset = strip.c_offsets[row];
    if (is_first) prefetch_run(strip.c + offset, vectors);
    if (is_first && epilogue.residual) prefetch_run(epilogue.residual + offset, vectors);
    for (int64_t i = 0; i < strip.upcoming_step; i += LINE_FLOATS) {
      UNROLLED for (int p = 0; p < panels; p++) {
        __builtin_prefetch(strip.upcoming + p * strip.panel_stride + i, 0, 2);
      }
    }
    strip.upcoming += strip.upcoming_step;
    Vec sums[MOST_PANELS * PANEL_VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++) sums[v] = vec_splat(0);
    const float *a = starts[row] + skip;
    for (uint64_t mask = chunk->masks[row]; mask; mask &= mask - 1) {
      const int64_t k = __builtin_ctzll(mask);
      add_step(sums, &a, k, strip.b + k * PANEL_WIDTH, strip.panel_stride, 1, vectors);
    }
    if (is_first && epilogue.bias) add_run(sums, epilogue.bias, vectors);
    if (is_first && epilogue.residual) add_run(sums, epilogue.residual + offset, vectors);
    if (!is_first) add_run(sums, strip.c + offset, vectors);
    clamp_all(sums, vectors, epilogue.activation.kind);
    UNROLLED for (int v = 0; v < vectors; v++)
        vec_store(strip.c + offset + v * WIDE(LANES), sums[v]);
  }
}

typedef void StripKernel(const Strip *strip, const Chunk *chunk);

#define DEFINE_KERNELS(panels)                                            \
  static void start_##panels(const Strip *strip, const Chunk *chunk) {    \
    multiply_rows(*strip, chunk, true, panels);                           \
  }                                                                       \
  static void continue_##panels(const Strip *strip, const Chunk *chunk) { \
    multiply_rows(*strip, chunk, false, panels);                          \
  }
#define LIST_KERNELS(panels) [panels] = {continue_##panels, start_##panels},
#if PANEL_VECTORS * LANES > 16
#define EACH_WIDTH(X) X(2) X(3)
#else
#define EACH_WIDTH(X) X(3) X(4) X(5) X(6)
#endif

EACH_WIDTH(DEFINE_KERNELS)
static StripKernel *const strip_kernels[MOST_PANELS + 1][2] = {EACH_WIDTH(LIST_KERNELS)};

// The last strip takes what would be too few for another.
static int64_t next_strip(int64_t panels) { return panels > MOST_PANELS ? STRIP_PANELS : panels; }

typedef struct {
  Chunk chunks[PASS_CHUNKS];
  int count;
  bool is_first, is_last;
  int64_t depth;  // Of a whole chunk.
} Pass;

static void multiply_pass(const Matmul *product, const Pieces *pieces, Span columns,
                          const Pass *pass) {
  const Chunk *first = pass->chunks, *last = first + pass->count - 1;
  const int64_t depth = product->depth;
  Strip strip = {.panel_stride = depth * PANEL_WIDTH,
                 .rows = product->rows,
                 .upcoming_step = MIN(pass->depth, depth) * PANEL_WIDTH / product->rows,
                 .c_offsets = pieces->c_offsets};
  // Less a strip's panels, this is the last place in B from which a chunk can be fetched.
  const int64_t limit =
      (product->columns & -LANES) * depth + strip.panel_stride - strip.rows * strip.upcoming_step;
  for (int64_t column = columns.begin, end; column < columns.end; column = end) {
    const int64_t panels = next_strip((columns.end - column) / PANEL_WIDTH);
    end = column + panels * PANEL_WIDTH;
    const bool ends_pass = end == columns.end && !pass->is_last;
    const int64_t after = ends_pass
                              ? columns.begin * depth + (last->b_row + pass->depth) * PANEL_WIDTH
                              : end * depth + first->b_row * PANEL_WIDTH;
    strip.c = product->c + column;
    strip.epilogue = epilogue_at(product->epilogue, column, column);
    for (const Chunk *chunk = first; chunk <= last; chunk++) {
      strip.b = product->b + column * depth + chunk->b_row * PANEL_WIDTH;
      const int64_t next = chunk < last ? column * depth + chunk[1].b_row * PANEL_WIDTH : after;
      strip.upcoming = product->b + MIN(next, limit - panels * strip.panel_stride);
      strip.epilogue.activation.kind =
          pass->is_last && chunk == last ? product->epilogue.activation.kind : ACTIVATION_NONE;
      strip_kernels[panels][pass->is_first && chunk == first](&strip, chunk);
    }
  }
}

int64_t SIMD_NAME(multiply_nonzeros)(const Matmul *product, const Pieces *pieces, Span columns) {
  const int64_t rows = product->rows;
  const int64_t panels = (columns.end - columns.begin) / PANEL_WIDTH;
  columns.end = columns.begin + panels * PANEL_WIDTH;
  if (panels < FEWEST_PANELS || rows <= TILE_ROWS || pieces->length <= CHUNK_COST) {
    return columns.begin;
  }
  Pass pass;
  pass.depth = chunk_depth(panels % STRIP_PANELS ? MOST_PANELS : STRIP_PANELS);
  if (!pays(pieces, rows, pass.depth)) return columns.begin;
  pass.count = 0;
  pass.is_first = true;
  for (int64_t piece = 0; piece < pieces->count; piece++) {
    for (int64_t k = 0; k < pieces->length; k += pass.depth) {
      const int64_t length = MIN(pass.depth, pieces->length - k);
      Chunk *chunk = &pass.chunks[pass.count++];
      chunk->starts = pieces->starts + piece * rows;
      chunk->skip = pieces->skip + k;
      chunk->b_row = pieces->b_rows[piece] + k;
      for (int64_t row = 0; row < rows; row++) {
        chunk->masks[row] = find_nonzeros(chunk->starts[row] + chunk->skip, length);
      }
      pass.is_last = piece == pieces->count - 1 && k + length == pieces->length;
      if (pass.count < PASS_CHUNKS && !pass.is_last) continue;
      multiply_pass(product, pieces, columns, &pass);
      pass.count = 0;
      pass.is_first = false;
    }
  }
  return columns.end;
}
