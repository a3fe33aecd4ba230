// Strided copies. Two axes form a plane, which is cut into tiles; the others are walked around it.
// Memory sets the pace, so 16-byte vectors, which every processor has, are enough.
#include "kernels/strided.h"

#include "base/parallel.h"

enum {
  VECTOR_SIZE = 16,
  SHORT_RUN = 64,             // Contiguous bytes that count as one element.
  TRANSPOSED_TILE = 1 << 14,  // Bytes: its source and target both fit in the first cache.
  TRANSPOSED_SIDE = 256,
  PLAIN_TILE = 1 << 16,
  BYTES_PER_CYCLE = 8,
};

void strided_add_axis(StridedCopy *copy, int64_t count, int64_t target_stride,
                      int64_t source_stride) {
  copy->count *= count;
  if (count <= 1 || copy->count == 0) return;
  CopyAxis axis = {count, target_stride * copy->element_size, source_stride * copy->element_size};
  if (copy->rank > 0) {
    const CopyAxis *outer = &copy->axes[copy->rank - 1];
    if (outer->target_stride == count * axis.target_stride &&
        outer->source_stride == count * axis.source_stride) {
      axis.count *= outer->count;
      copy->rank--;
    }
  }
  copy->axes[copy->rank++] = axis;
}

void strided_transposition(StridedCopy *copy, size_t element_size, int rank,
                           const int64_t *source_dims, const int *permutation) {
  int64_t source_strides[STRIDED_MAX_AXES], target_strides[STRIDED_MAX_AXES], stride = 1;
  dense_strides(rank, source_dims, source_strides);
  for (int i = rank - 1; i >= 0; i--) {
    target_strides[i] = stride;
    stride *= source_dims[permutation[i]];
  }
  strided_begin(copy, element_size);
  for (int i = 0; i < rank; i++) {
    strided_add_axis(copy, source_dims[permutation[i]], target_strides[i],
                     source_strides[permutation[i]]);
  }
}

ALWAYS_INLINE void move_elements(char *target, const char *source, CopyAxis rows, CopyAxis columns,
                                 int64_t size) {
  for (int64_t row = 0; row < rows.count; row++) {
    char *to = target + row * rows.target_stride;
    const char *from = source + row * rows.source_stride;
#pragma GCC unroll 4
    for (int64_t i = 0; i < columns.count; i++) {
      move_bytes(to + i * columns.target_stride, from + i * columns.source_stride, size);
    }
  }
}

// Any tile, element by element.
static void move_tile(char *target, const char *source, CopyAxis rows, CopyAxis columns,
                      int64_t size) {
  const bool swaps = columns.count < 8 && columns.count < rows.count;
  const CopyAxis outer = swaps ? columns : rows, inner = swaps ? rows : columns;
  WITH_CONSTANT_SIZE(size, move_elements, target, source, outer, inner);
}

void copy_rows(void *target, const void *source, CopyAxis rows, int64_t size) {
  move_tile(target, source, (CopyAxis){1, 0, 0}, rows, size);
}

ALWAYS_INLINE void repeat_element(char *target, const char *element, int64_t count, int64_t size) {
  if (size > VECTOR_SIZE || VECTOR_SIZE % size != 0) {
    move_bytes(target, element, size);
    for (int64_t done = 1; done < count; done *= 2) {
      memcpy(target + done * size, target, (size_t)(MIN(done, count - done) * size));
    }
    return;
  }
  char pattern[VECTOR_SIZE];
#pragma GCC unroll 16
  for (int64_t i = 0; i < VECTOR_SIZE; i += size) memcpy(pattern + i, element, (size_t)size);
  const int64_t last = count * size - VECTOR_SIZE;
#pragma GCC unroll 4
  for (int64_t i = 0; i < last; i += VECTOR_SIZE) memcpy(target + i, pattern, VECTOR_SIZE);
  memcpy(target + last, pattern, VECTOR_SIZE);
}

typedef uint8_t Vector __attribute__((vector_size(VECTOR_SIZE)));

// Byte `i` of the interleaving of two vectors' elements, which starts at their byte `from`.
#define ZIP_BYTE(size, from, i) \
  ((from) + (i) / (2 * (size)) * (size) + (i) % (size) + (i) / (size) % 2 * VECTOR_SIZE)
#define ZIP_FOUR(size, from, i)                                                          \
  ZIP_BYTE(size, from, i), ZIP_BYTE(size, from, (i) + 1), ZIP_BYTE(size, from, (i) + 2), \
      ZIP_BYTE(size, from, (i) + 3)
#define ZIP(a, b, size, from)                                                     \
  __builtin_shufflevector(a, b, ZIP_FOUR(size, from, 0), ZIP_FOUR(size, from, 4), \
                          ZIP_FOUR(size, from, 8), ZIP_FOUR(size, from, 12))
#define ZIP_ANY(a, b, size, from)     \
  ((size) == 1   ? ZIP(a, b, 1, from) \
   : (size) == 2 ? ZIP(a, b, 2, from) \
   : (size) == 4 ? ZIP(a, b, 4, from) \
                 : ZIP(a, b, 8, from))

// Transposes a square whose rows are one vector each.
ALWAYS_INLINE void transpose_square(char *target, int64_t target_stride, const char *source,
                                    int64_t source_stride, int64_t size) {
  const int64_t side = VECTOR_SIZE / size;
  Vector rows[VECTOR_SIZE], zipped[VECTOR_SIZE];
#pragma GCC unroll 16
  for (int64_t i = 0; i < side; i++) memcpy(&rows[i], source + i * source_stride, VECTOR_SIZE);
#pragma GCC unroll 4
  for (int round = 0; round < __builtin_ctzll((uint64_t)side); round++) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < side / 2; i++) {
      zipped[2 * i] = ZIP_ANY(rows[i], rows[i + side / 2], size, 0);
      zipped[2 * i + 1] = ZIP_ANY(rows[i], rows[i + side / 2], size, VECTOR_SIZE / 2);
    }
#pragma GCC unroll 16
    for (int64_t i = 0; i < side; i++) rows[i] = zipped[i];
  }
#pragma GCC unroll 16
  for (int64_t i = 0; i < side; i++) memcpy(target + i * target_stride, &rows[i], VECTOR_SIZE);
}

// Into a dense target. The last squares overlap those before them.
ALWAYS_INLINE void transpose_squares(char *target, const char *source, int64_t rows,
                                     CopyAxis columns, int64_t size) {
  const int64_t side = VECTOR_SIZE / size, row_size = columns.count * size;
  for (int64_t next_column = 0; next_column < columns.count; next_column += side) {
    const int64_t column = MIN(next_column, columns.count - side);
    for (int64_t next_row = 0; next_row < rows; next_row += side) {
      const int64_t row = MIN(next_row, rows - side);
      transpose_square(target + row * row_size + column * size, row_size,
                       source + column * columns.source_stride + row * size, columns.source_stride,
                       size);
    }
  }
}

// A target with gaps is reached through a buffer. Then each side's cache lines are used whole and
// at once, which matters when strides are powers of two and the lines evict each other.
static void transpose_tile(char *target, const char *source, CopyAxis rows, CopyAxis columns,
                           int64_t size) {
  _Alignas(64) char buffer[TRANSPOSED_TILE];
  const int64_t row_size = columns.count * size;
  char *dense = rows.target_stride == row_size ? target : buffer;
  switch (size) {
    case 1: transpose_squares(dense, source, rows.count, columns, 1); break;
    case 2: transpose_squares(dense, source, rows.count, columns, 2); break;
    case 4: transpose_squares(dense, source, rows.count, columns, 4); break;
    default: transpose_squares(dense, source, rows.count, columns, 8); break;
  }
  if (dense == buffer) {
    copy_rows(target, buffer, (CopyAxis){rows.count, rows.target_stride, row_size}, row_size);
  }
}

typedef struct {
  char *target;
  const char *source;
  int64_t size;  // Of what is moved as one element.
  CopyAxis rows, columns;
  int64_t tile_rows, tile_columns;
  bool transposes;  // The target is dense along columns, and the source along rows.
  int rank;
  CopyAxis loops[STRIDED_MAX_AXES + 2];  // The last two step from tile to tile.
} Walk;

static void copy_tile(const Walk *walk, char *target, const char *source, CopyAxis rows,
                      CopyAxis columns) {
  const int64_t size = walk->size;
  const bool fills_rows = columns.target_stride == size;
  if (fills_rows && columns.source_stride == size) {
    copy_rows(target, source, rows, columns.count * size);
  } else if (fills_rows && columns.source_stride == 0 && columns.count >= VECTOR_SIZE) {
    for (int64_t row = 0; row < rows.count; row++) {
      WITH_CONSTANT_SIZE(size, repeat_element, target + row * rows.target_stride,
                         source + row * rows.source_stride, columns.count);
    }
  } else if (walk->transposes && size < VECTOR_SIZE && (size & (size - 1)) == 0 &&
             MIN(rows.count, columns.count) * size >= VECTOR_SIZE) {
    transpose_tile(target, source, rows, columns, size);
  } else {
    move_tile(target, source, rows, columns, size);
  }
}

static void copy_tiles(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Walk *walk = context;
  const int last = walk->rank - 1;
  int64_t index[STRIDED_MAX_AXES + 2] = {0}, target = 0, source = 0, rest = begin;
  for (int i = last; rest > 0; i--) {
    index[i] = rest % walk->loops[i].count;
    rest /= walk->loops[i].count;
    target += index[i] * walk->loops[i].target_stride;
    source += index[i] * walk->loops[i].source_stride;
  }
  for (int64_t tile = begin; tile < end; tile++) {
    CopyAxis rows = walk->rows, columns = walk->columns;
    rows.count = MIN(walk->tile_rows, rows.count - index[last - 1] * walk->tile_rows);
    columns.count = MIN(walk->tile_columns, columns.count - index[last] * walk->tile_columns);
    copy_tile(walk, walk->target + target, walk->source + source, rows, columns);
    for (int i = last; i >= 0; i--) {
      const CopyAxis *loop = &walk->loops[i];
      const int64_t step = index[i] + 1 < loop->count ? 1 : -index[i];
      index[i] += step;
      target += step * loop->target_stride;
      source += step * loop->source_stride;
      if (step == 1) break;
    }
  }
}

// Sets the walk's size, rows and columns, and leaves the other axes as its loops.
static void choose_plane(Walk *walk, const StridedCopy *copy) {
  const CopyAxis *axes = copy->axes;
  int column = copy->rank - 1;
  walk->size = copy->element_size;
  if (column > 0 && axes[column].target_stride == walk->size &&
      axes[column].source_stride == walk->size && axes[column].count * walk->size <= SHORT_RUN) {
    walk->size *= axes[column--].count;
  }
  walk->columns = axes[column];
  walk->transposes = false;
  int row = column - 1;
  if (axes[column].target_stride == walk->size && axes[column].source_stride > walk->size) {
    for (int i = 0; i < column; i++) {
      if (axes[i].source_stride != walk->size) continue;
      walk->transposes = true;
      row = i;
    }
  }
  walk->rows = row >= 0 ? axes[row] : (CopyAxis){1, 0, 0};
  walk->rank = 0;
  for (int i = 0; i < column; i++) {
    if (i != row) walk->loops[walk->rank++] = axes[i];
  }
}

static void add_tile_loop(Walk *walk, CopyAxis axis, int64_t step) {
  walk->loops[walk->rank++] =
      (CopyAxis){divide_up(axis.count, step), step * axis.target_stride, step * axis.source_stride};
}

void strided_copy(const StridedCopy *copy, void *target, const void *source, int threads) {
  const int64_t total = copy->count * copy->element_size;
  if (copy->count <= 1 || (total <= PLAIN_TILE && strided_is_contiguous(copy))) {
    move_bytes(target, source, total);
    return;
  }
  Walk walk;
  choose_plane(&walk, copy);
  if (walk.rank == 0 && total <= TRANSPOSED_TILE) {
    copy_tile(&walk, target, source, walk.rows, walk.columns);
    return;
  }
  walk.target = target;
  walk.source = source;
  const int64_t capacity = divide_up(walk.transposes ? TRANSPOSED_TILE : PLAIN_TILE, walk.size);
  const int64_t width = walk.transposes ? divide_up(TRANSPOSED_SIDE, walk.size) : capacity;
  walk.tile_rows = MIN(walk.rows.count, capacity / MIN(walk.columns.count, width));
  walk.tile_columns = MIN(walk.columns.count, capacity / walk.tile_rows);
  add_tile_loop(&walk, walk.rows, walk.tile_rows);
  add_tile_loop(&walk, walk.columns, walk.tile_columns);
  int64_t tiles = 1;
  for (int i = 0; i < walk.rank; i++) tiles *= walk.loops[i].count;
  const int64_t cost = walk.tile_rows * walk.tile_columns * walk.size / BYTES_PER_CYCLE + 16;
  parallel_ranges(threads, tiles, cost, copy_tiles, &walk);
}

void copy_bytes(void *target, const void *source, size_t size, int threads) {
  StridedCopy copy;
  strided_begin(&copy, 1);
  strided_add_axis(&copy, (int64_t)size, 1, 1);
  strided_copy(&copy, target, source, threads);
}

void fill_elements(void *target, const void *element, size_t element_size, int64_t count,
                   int threads) {
  StridedCopy copy;
  strided_begin(&copy, element_size);
  strided_add_axis(&copy, count, 1, 0);
  strided_copy(&copy, target, element, threads);
}

void transpose_matrix(void *target, const void *source, size_t element_size, int64_t rows,
                      int64_t columns, int threads) {
  StridedCopy copy;
  strided_transposition(&copy, element_size, 2, (const int64_t[]){rows, columns},
                        (const int[]){1, 0});
  strided_copy(&copy, target, source, threads);
}
