// A reduction is a series of stages, each of which shortens one axis. A long axis is folded in
// pieces, whose totals the next stage folds: that bounds the rounding error, and feeds the threads.
#include "kernels/reduce.h"

#include "base/macros.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "kernels/convert.h"
#include "kernels/dispatch.h"
#include "kernels/strided.h"

SIMD_DECLARE(const ReduceKernels, reduce_kernels);

enum {
  PIECE_ELEMENTS = 8192,  // A piece has about this many elements, or PIECE_ROWS rows if more.
  PIECE_ROWS = 256,
  STRIP_WIDTH = 64,    // Threads share out the columns in strips.
  SWEEP_WIDTH = 4096,  // The totals of this many columns stay in the first cache.
  NARROW_WIDTH = 16,   // Narrower columns would leave most lanes idle.
  SHORT_LENGTH = 24,
};

// Folds [outer, length, inner] to [outer, pieces, inner].
typedef struct {
  int64_t outer, length, inner, piece_length, pieces;
  Folder folder;
  bool squares;
  char *output;
  const char *input;
} Stage;

static Folder folder_of(ReduceKind kind, DType type) {
  const Fold fold = kind == REDUCE_PRODUCT ? FOLD_PRODUCT
                    : kind == REDUCE_MAX   ? FOLD_MAX
                    : kind == REDUCE_MIN   ? FOLD_MIN
                                           : FOLD_SUM;
  return folder_for(fold, type, kind == REDUCE_MEAN);
}

static bool is_reduced(const ReduceAxes *axes, int axis) { return axes->reduced >> axis & 1; }

// The product of the reduced dimensions, or of the others.
static int64_t count_of(const ReduceAxes *axes, bool reduced) {
  int64_t count = 1;
  for (int i = 0; i < axes->rank; i++) count *= is_reduced(axes, i) == reduced ? axes->dims[i] : 1;
  return count;
}

// Drops the axes of one element, and joins neighbours of the same kind.
static void merge_axes(ReduceAxes *merged, const ReduceAxes *axes) {
  merged->rank = 0;
  merged->reduced = 0;
  for (int i = 0; i < axes->rank; i++) {
    if (axes->dims[i] == 1) continue;
    if (merged->rank > 0 && is_reduced(merged, merged->rank - 1) == is_reduced(axes, i)) {
      merged->dims[merged->rank - 1] *= axes->dims[i];
    } else {
      merged->reduced |= (uint32_t)is_reduced(axes, i) << merged->rank;
      merged->dims[merged->rank++] = axes->dims[i];
    }
  }
}

// Shapes the stage for the longest reduced axis, and shortens that. With none, the stage copies.
static void take_stage(Stage *stage, ReduceAxes *axes) {
  int longest = -1;
  stage->outer = stage->length = stage->inner = stage->piece_length = stage->pieces = 1;
  for (int i = 0; i < axes->rank; i++) {
    if (is_reduced(axes, i) && axes->dims[i] > stage->length) {
      longest = i;
      stage->length = axes->dims[i];
    }
  }
  for (int i = 0; i < longest; i++) stage->outer *= axes->dims[i];
  for (int i = longest + 1; i < axes->rank; i++) stage->inner *= axes->dims[i];
  stage->piece_length = stage->length;
  if (stage->length > PIECE_ROWS && stage->length * stage->inner > PIECE_ELEMENTS) {
    stage->piece_length = MAX(PIECE_ROWS, PIECE_ELEMENTS / stage->inner);
    stage->pieces = divide_up(stage->length, stage->piece_length);
  }
  if (longest >= 0) axes->dims[longest] = stage->pieces;
}

static void begin_totals(const Stage *stage, void *totals, const char *input, int64_t count) {
  fold_begin(&stage->folder, totals, input, count);
  if (stage->squares) fold_square(&stage->folder, totals, count);
}

static void add_to_totals(const Stage *stage, char *totals, const char *input, int64_t count) {
  const Folder *folder = &stage->folder;
  if (!stage->squares) {
    fold_into(folder, totals, input, count);
    return;
  }
  FoldTile tile;
  for (int64_t i = 0; i < count; i += FOLD_TILE) {
    const int64_t part = MIN(count - i, FOLD_TILE);
    begin_totals(stage, &tile, input + i * folder->size, part);
    folder->loops.accumulate(totals + i * folder->wide_size, &tile, part);
  }
}

// Takes many whole rows at a time as one long row, and then folds that in halves.
static void fold_narrow_rows(const Stage *stage, char *totals, const char *input, int64_t length) {
  const Folder *folder = &stage->folder;
  const int64_t width = stage->inner, row_size = width * folder->wide_size;
  FoldTile tile;
  int64_t rows = MIN(length, (int64_t)sizeof tile / 4 / row_size);
  begin_totals(stage, &tile, input, rows * width);
  for (int64_t row = rows; row < length; row += rows) {
    add_to_totals(stage, tile.bytes, input + row * width * folder->size,
                  MIN(rows, length - row) * width);
  }
  for (; rows > 1; rows -= rows / 2) {
    folder->loops.accumulate(&tile, tile.bytes + (rows - rows / 2) * row_size, rows / 2 * width);
  }
  move_bytes(totals, tile.bytes, row_size);
}

static void fold_block(const Stage *stage, char *totals, const char *input, int64_t length,
                       int64_t width) {
  const Folder *folder = &stage->folder;
  const bool is_float = folder->type == DT_FLOAT;
  if (is_float && stage->inner == 1) {
    SIMD_SELECT(reduce_kernels)
        ->rows(folder->fold, stage->squares, (float *)totals, (const float *)input, 1, length);
  } else if (stage->inner < NARROW_WIDTH && length > SHORT_LENGTH) {
    fold_narrow_rows(stage, totals, input, length);
  } else if (is_float) {
    SIMD_SELECT(reduce_kernels)
        ->columns(folder->fold, stage->squares, (float *)totals, (const float *)input, length,
                  stage->inner, width);
  } else {
    begin_totals(stage, totals, input, width);
    for (int64_t row = 1; row < length; row++) {
      add_to_totals(stage, totals, input + row * stage->inner * folder->size, width);
    }
  }
}

// The items are the strips of each piece.
static void fold_strips(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Stage *stage = context;
  const int64_t strips = divide_up(stage->inner, STRIP_WIDTH);
  int64_t block = begin / strips, strip = begin % strips;
  int64_t outer = block / stage->pieces, row = block % stage->pieces * stage->piece_length;
  while (begin < end) {
    const int64_t taken = MIN(MIN(end - begin, strips - strip), SWEEP_WIDTH / STRIP_WIDTH);
    const int64_t column = strip * STRIP_WIDTH;
    const int64_t first = (outer * stage->length + row) * stage->inner + column;
    fold_block(stage, stage->output + (block * stage->inner + column) * stage->folder.wide_size,
               stage->input + first * stage->folder.size,
               MIN(stage->piece_length, stage->length - row),
               MIN(taken * STRIP_WIDTH, stage->inner - column));
    begin += taken;
    strip += taken;
    if (strip < strips) continue;
    strip = 0;
    block++;
    row += stage->piece_length;
    if (row < stage->length) continue;
    row = 0;
    outer++;
  }
}

static void fold_float_rows(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Stage *stage = context;
  SIMD_SELECT(reduce_kernels)
      ->rows(stage->folder.fold, stage->squares, (float *)stage->output + begin,
             (const float *)stage->input + begin * stage->length, end - begin, stage->length);
}

// Gathers the same row of many small blocks into one long row. The items are the blocks.
static void fold_small_blocks(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Stage *stage = context;
  const int64_t row_size = stage->inner * stage->folder.size, block_size = stage->length * row_size;
  FoldTile tile;
  for (int64_t count; begin < end; begin += count) {
    count = MIN(end - begin, FOLD_TILE / stage->inner);
    char *totals = stage->output + begin * stage->inner * stage->folder.wide_size;
    for (int64_t row = 0; row < stage->length; row++) {
      copy_rows(&tile, stage->input + begin * block_size + row * row_size,
                (CopyAxis){count, row_size, block_size}, row_size, false);
      if (row == 0) {
        begin_totals(stage, totals, tile.bytes, count * stage->inner);
      } else {
        add_to_totals(stage, totals, tile.bytes, count * stage->inner);
      }
    }
  }
}

static void run_stage(Stage *stage, int threads) {
  const int64_t strip_size = stage->piece_length * MIN(stage->inner, STRIP_WIDTH);
  const int64_t cost = 8 + strip_size * stage->folder.wide_size / 16;
  if (stage->folder.type == DT_FLOAT && stage->inner == 1 && stage->pieces == 1) {
    parallel_ranges(threads, stage->outer, cost, fold_float_rows, stage);
  } else if (stage->inner < NARROW_WIDTH && stage->length <= SHORT_LENGTH) {
    parallel_ranges(threads, stage->outer, 2 * stage->length, fold_small_blocks, stage);
  } else {
    parallel_ranges(threads, stage->outer * stage->pieces * divide_up(stage->inner, STRIP_WIDTH),
                    cost, fold_strips, stage);
  }
}

static size_t stage_output_size(const Stage *stage) {
  return align_to_cache_line(
      (size_t)(stage->outer * stage->pieces * stage->inner * stage->folder.wide_size));
}

// The wide totals, if the output is too narrow for them, come first.
static size_t totals_size(const Folder *folder, const ReduceAxes *axes) {
  if (folder->type == folder->wide_type) return 0;
  return align_to_cache_line((size_t)(count_of(axes, false) * folder->wide_size));
}

size_t reduce_scratch_size(ReduceKind kind, DType type, const ReduceAxes *axes) {
  Stage stage = {.folder = folder_of(kind, type)};
  size_t size = totals_size(&stage.folder, axes);
  if (count_of(axes, false) == 0) return size;
  ReduceAxes rest;
  merge_axes(&rest, axes);
  while (count_of(&rest, true) > 1) {
    take_stage(&stage, &rest);
    if (count_of(&rest, true) > 1) size += stage_output_size(&stage);
  }
  return size;
}

static void run_stages(Stage *stage, const ReduceAxes *axes, char *totals, char *scratch,
                       int threads) {
  ReduceAxes rest;
  merge_axes(&rest, axes);
  for (;;) {
    take_stage(stage, &rest);
    const bool is_last = count_of(&rest, true) == 1;
    stage->output = is_last ? totals : scratch;
    run_stage(stage, threads);
    if (is_last) return;
    scratch += stage_output_size(stage);
    stage->input = stage->output;
    stage->squares = false;
    stage->folder.type = stage->folder.wide_type;
    stage->folder.size = stage->folder.wide_size;
  }
}

void reduce(ReduceKind kind, DType type, const ReduceAxes *axes, void *output, const void *input,
            void *scratch, int threads) {
  const int64_t count = count_of(axes, false), length = count_of(axes, true);
  if (count == 0) return;
  const Folder folder = folder_of(kind, type);
  void *totals = type == folder.wide_type ? output : scratch;
  if (length == 0) {
    fold_identity(&folder, totals, count, false);
  } else {
    Stage stage = {.folder = folder,
                   .squares = kind == REDUCE_NORM || kind == REDUCE_HALF_SUM_OF_SQUARES,
                   .input = input};
    run_stages(&stage, axes, totals,
               totals == output ? scratch : (char *)scratch + totals_size(&folder, axes), threads);
  }
  if (kind == REDUCE_MEAN) fold_divide(&folder, totals, count, (double)length);
  if (kind == REDUCE_HALF_SUM_OF_SQUARES) fold_divide(&folder, totals, count, 2);
  if (kind == REDUCE_NORM) fold_root(&folder, totals, count);
  if (totals != output) convert_elements(type, output, folder.wide_type, totals, count);
}
