// Strided copies. Two axes form a plane, which is cut into tiles; the others are walked around it.
// Memory sets the pace, so 16-byte vectors, which every processor has, are enough.
#include "kernels/strided.h"

#include "base/parallel.h"
#include "kernels/stream.h"

enum {
  VECTOR_SIZE = 16,
  SHORT_RUN = 512,      // Contiguous bytes that count as one element.
  TILE_SIZE = 1 << 14,  // Its source and target both fit in the first cache.
  ONE_THREAD_SIZE = 1 << 16,
  TRANSPOSED_SIDE = 256,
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

void copy_rows(void *target, const void *source, CopyAxis rows, int64_t size, bool streams) {
  if (rows.target_stride == size && rows.source_stride == size) {
    size *= rows.count;
    rows.count = 1;
  }
  if (!streams || size < CACHE_LINE) {
    move_tile(target, source, (CopyAxis){1, 0, 0}, rows, size);
    return;
  }
  for (int64_t row = 0; row < rows.count; row++) {
    stream_bytes((char *)target + row * rows.target_stride,
                 (const char *)source + row * rows.source_stride, size);
  }
}

typedef uint8_t Vector __attribute__((vector_size(VECTOR_SIZE)));
typedef uint16_t ShortVector __attribute__((vector_size(VECTOR_SIZE)));
typedef uint32_t IntVector __attribute__((vector_size(VECTOR_SIZE)));
typedef uint64_t WordVector __attribute__((vector_size(VECTOR_SIZE)));

// In steps, since not every processor can shuffle single bytes.
ALWAYS_INLINE Vector reverse_vector(Vector vector, int64_t size) {
  IntVector ints = (IntVector)vector;
  if (size == 8) return (Vector)__builtin_shufflevector(ints, ints, 2, 3, 0, 1);
  ints = __builtin_shufflevector(ints, ints, 3, 2, 1, 0);
  const ShortVector shorts = (ShortVector)(size < 4 ? ints << 16 | ints >> 16 : ints);
  return (Vector)(size < 2 ? shorts << 8 | shorts >> 8 : shorts);
}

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

// In these three the target's rows are dense, and at least a vector long. The last vector of each
// overlaps the one before it.

ALWAYS_INLINE void transpose_rows(char *target, const char *source, CopyAxis rows, CopyAxis columns,
                                  int64_t size) {
  const int64_t side = VECTOR_SIZE / size;
  for (int64_t next_column = 0; next_column < columns.count; next_column += side) {
    const int64_t column = MIN(next_column, columns.count - side);
    for (int64_t next_row = 0; next_row < rows.count; next_row += side) {
      const int64_t row = MIN(next_row, rows.count - side);
      transpose_square(target + row * rows.target_stride + column * size, rows.target_stride,
                       source + column * columns.source_stride + row * size, columns.source_stride,
                       size);
    }
  }
}

ALWAYS_INLINE void repeat_rows(char *target, const char *source, CopyAxis rows, CopyAxis columns,
                               int64_t size) {
  const int64_t last = columns.count * size - VECTOR_SIZE;
  for (int64_t row = 0; row < rows.count; row++) {
    char *to = target + row * rows.target_stride;
    uint64_t element = 0;
    memcpy(&element, source + row * rows.source_stride, (size_t)size);
    const uint64_t word = element * (UINT64_MAX / (UINT64_MAX >> (64 - 8 * size)));
    const Vector pattern = (Vector)(WordVector){word, word};
#pragma GCC unroll 4
    for (int64_t i = 0; i < last; i += VECTOR_SIZE) memcpy(to + i, &pattern, VECTOR_SIZE);
    memcpy(to + last, &pattern, VECTOR_SIZE);
  }
}

ALWAYS_INLINE void reverse_rows(char *target, const char *source, CopyAxis rows, CopyAxis columns,
                                int64_t size) {
  const int64_t last = columns.count * size - VECTOR_SIZE;
  for (int64_t row = 0; row < rows.count; row++) {
    for (int64_t next = 0; next < last + VECTOR_SIZE; next += VECTOR_SIZE) {
      const int64_t at = MIN(next, last);
      Vector elements;
      memcpy(&elements, source + row * rows.source_stride + size - VECTOR_SIZE - at, VECTOR_SIZE);
      elements = reverse_vector(elements, size);
      memcpy(target + row * rows.target_stride + at, &elements, VECTOR_SIZE);
    }
  }
}

ALWAYS_INLINE void shuffle_tile(char *target, const char *source, CopyAxis rows, CopyAxis columns,
                                int64_t size) {
  if (columns.source_stride == 0) {
    repeat_rows(target, source, rows, columns, size);
  } else if (columns.source_stride == -size) {
    reverse_rows(target, source, rows, columns, size);
  } else if (rows.source_stride == size && rows.count * size >= VECTOR_SIZE) {
    transpose_rows(target, source, rows, columns, size);
  } else {
    move_tile(target, source, rows, columns, size);
  }
}

static void copy_tile(char *target, const char *source, CopyAxis rows, CopyAxis columns,
                      int64_t size) {
  const bool is_dense = columns.target_stride == size;
  if (is_dense && columns.source_stride == size) {
    copy_rows(target, source, rows, columns.count * size, false);
    return;
  }
  switch (is_dense && columns.count * size >= VECTOR_SIZE ? size : 0) {
    case 1: shuffle_tile(target, source, rows, columns, 1); break;
    case 2: shuffle_tile(target, source, rows, columns, 2); break;
    case 4: shuffle_tile(target, source, rows, columns, 4); break;
    case 8: shuffle_tile(target, source, rows, columns, 8); break;
    default: move_tile(target, source, rows, columns, size);
  }
}

typedef struct {
  char *target;
  const char *source;
  int64_t size;  // Of what is moved as one element.
  CopyAxis rows, columns;
  int64_t tile_rows, tile_columns;
  bool transposes;  // The target is dense along columns, and the source along rows.
  bool streams;
  int rank;
  CopyAxis loops[STRIDED_MAX_AXES + 2];  // The last two step from tile to tile.
} Walk;

// A tile is put together in a buffer if it is to be streamed, or is transposed into a target with
// gaps. Then each side's cache lines are used whole and at once, which matters when strides are
// powers of two and the lines evict each other.
static void deliver_tile(const Walk *walk, char *target, const char *source, CopyAxis rows,
                         CopyAxis columns) {
  const int64_t size = walk->size, row_size = columns.count * size;
  const bool has_gaps = rows.count > 1 && rows.target_stride != row_size;
  if (walk->streams && columns.source_stride == size && row_size >= TRANSPOSED_SIDE) {
    copy_rows(target, source, rows, row_size, true);
  } else if (walk->streams || (walk->transposes && has_gaps && row_size <= TRANSPOSED_SIDE)) {
    _Alignas(CACHE_LINE) char buffer[TILE_SIZE];
    copy_tile(buffer, source, (CopyAxis){rows.count, row_size, rows.source_stride}, columns, size);
    copy_rows(target, buffer, (CopyAxis){rows.count, rows.target_stride, row_size}, row_size,
              walk->streams);
  } else {
    copy_tile(target, source, rows, columns, size);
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
    deliver_tile(walk, walk->target + target, walk->source + source, rows, columns);
    for (int i = last; i >= 0; i--) {
      const CopyAxis *loop = &walk->loops[i];
      const int64_t step = index[i] + 1 < loop->count ? 1 : -index[i];
      index[i] += step;
      target += step * loop->target_stride;
      source += step * loop->source_stride;
      if (step == 1) break;
    }
  }
  if (walk->streams) stream_finish();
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
  if (walk->size < CACHE_LINE && axes[column].target_stride == walk->size &&
      axes[column].source_stride > walk->size) {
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

// How many groups of `group` elements fit in `capacity`, but at least 1 and at most `limit`.
static int64_t groups_within(int64_t capacity, int64_t group, int64_t limit) {
  const int64_t groups = MIN(capacity / MAX(group, 1), limit);
  return MAX(groups, 1);
}

void strided_copy(const StridedCopy *copy, void *target, const void *source, int threads) {
  const int64_t total = copy->count * copy->element_size;
  if (copy->count <= 1 || (total <= ONE_THREAD_SIZE && strided_is_contiguous(copy))) {
    move_bytes(target, source, total);
    return;
  }
  Walk walk;
  choose_plane(&walk, copy);
  if (walk.rank == 0 && total <= TILE_SIZE) {
    copy_tile(target, source, walk.rows, walk.columns, walk.size);
    return;
  }
  walk.target = target;
  walk.source = source;
  walk.streams =
      worth_streaming(total) && walk.columns.target_stride == walk.size && walk.size <= TILE_SIZE;
  const int64_t capacity = TILE_SIZE / walk.size;
  const int64_t width = walk.transposes ? TRANSPOSED_SIDE / walk.size : capacity;
  walk.tile_rows = groups_within(capacity, MIN(walk.columns.count, width), walk.rows.count);
  walk.tile_columns = groups_within(capacity, walk.tile_rows, walk.columns.count);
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
