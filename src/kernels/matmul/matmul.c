// Divides matrix products and packing among threads.
#include "kernels/matmul.h"

#include <stdatomic.h>

#include "base/parallel.h"
#include "kernels/dispatch.h"
#include "kernels/matmul/block.h"

enum {
  TASKS_PER_THREAD = 4,  // Lets the others help a thread that has fallen behind.
  PACKED_ROWS = 16,      // Rows that are read side by side.
  TRANSPOSED_ROWS = 128,
  // Work is counted in multiply-adds of vectors.
  WORK_FOR_A_THREAD = 6000,
  WORK_FOR_A_TASK = 24000,
  MOST_WORK_IN_A_TASK = 1 << 26,    // A cancel takes effect between tasks.
  LARGEST_SMALL_PRODUCT = 1 << 15,  // In weights, for a single row.
};

SIMD_DECLARE(const BlockKernels, block_kernels);

const BlockKernels *block_kernels(void) { return SIMD_SELECT(block_kernels); }

int64_t packed_columns(int64_t columns) {
  const int64_t lanes = block_kernels()->lanes;
  return (columns + lanes - 1) & -lanes;
}

typedef struct {
  float *packed;
  const Matrix *matrix;
  atomic_bool is_finite;
} Packing;

static void pack_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  Packing *packing = context;
  const Matrix *matrix = packing->matrix;
  const int64_t layer_rows = matrix->layer_rows ? matrix->layer_rows : matrix->rows;
  const int64_t step = matrix->column_stride == 1 ? PACKED_ROWS : TRANSPOSED_ROWS;
  for (int64_t row = begin, count; row < end; row += count) {
    const int64_t layer = row / layer_rows, inside = row % layer_rows;
    count = MIN(MIN(step, end - row), layer_rows - inside);
    const float *source = matrix->data + layer * matrix->layer_stride + inside * matrix->row_stride;
    if (!block_kernels()->pack_rows(packing->packed, matrix, source, (Span){row, row + count})) {
      packing->is_finite = false;
    }
  }
}

bool pack_matrix(float *packed, const Matrix *matrix, int threads) {
  if (matrix->columns == 0) return true;
  Packing packing = {packed, matrix, true};
  parallel_ranges(threads, matrix->rows, matrix->columns / 2 + 1, pack_range, &packing);
  return packing.is_finite;
}

int64_t cached_rows(int64_t depth) {
  const int64_t floats = (int64_t)(cpu_cache_size(2) / sizeof(float));
  const int64_t rows = floats / 2 / MAX(MIN(depth, PASS_DEPTH), 1);
  return MAX(MIN(rows, MAX_BLOCK_ROWS), TILE_ROWS);
}

// A single row counts double, since it waits for its weights.
static double work_of(int64_t rows, int64_t depth, int64_t columns, int64_t lanes) {
  return (double)MAX(rows, 2) * (double)(depth + 4) *
         (double)((columns + lanes - 1) >> __builtin_ctzll((uint64_t)lanes));
}

// Each team of threads has its own columns, and divides the rows. Threads share the smaller of A
// and B, as far as that leaves each enough rows, and enough columns for skipping zeros.
static int count_teams(int64_t rows, int64_t columns, int threads) {
  const BlockKernels *kernels = block_kernels();
  int teams = 1;
  for (int more = 2; more <= threads && (more - 1) * kernels->panel_width < columns; more++) {
    const bool is_wide = columns > rows && more * kernels->strip_width * 3 / 4 <= columns;
    const bool lacks_rows = rows * teams < 2 * (int64_t)TILE_ROWS * threads;
    if (!is_wide && !lacks_rows) break;
    if (threads % more == 0) teams = more;
  }
  return teams;
}

Blocking plan_blocks(int64_t rows, int64_t depth, int64_t columns, int64_t max_rows, int threads) {
  const BlockKernels *kernels = block_kernels();
  const double work = work_of(rows, depth, columns, kernels->lanes);
  threads = (int)MAX(MIN(work / WORK_FOR_A_THREAD, threads), 1);
  // A single row is bound by its weights, which are best read in long runs, each by the same core.
  const int most_tasks = threads == 1 || rows == 1 ? 1 : TASKS_PER_THREAD;
  const int64_t shares = (int64_t)MAX(MIN(work / WORK_FOR_A_TASK / threads, most_tasks), 1);
  const int64_t tasks = MAX(threads * shares, (int64_t)MIN(work / MOST_WORK_IN_A_TASK, 1e9));
  const int64_t tiles = divide_up(rows, TILE_ROWS),
                panels = divide_up(columns, kernels->panel_width);
  const int teams = count_teams(rows, columns, threads), team_size = threads / teams;
  const int64_t row_parts = MIN(round_up(divide_up(tiles, max_rows / TILE_ROWS), team_size), tiles);
  const int64_t wide_parts = MAX(columns / kernels->strip_width / teams, 1) * teams;
  const int64_t column_parts = MIN(round_up(divide_up(tasks, row_parts), teams),
                                   row_parts < team_size ? panels : wide_parts);
  return (Blocking){threads,      rows,     columns, TILE_ROWS, row_parts, kernels->panel_width,
                    column_parts, teams > 1};
}

// Parts differ by at most one step.
static Span part_of(int64_t total, int64_t step, int64_t parts, int64_t index) {
  if (parts == 1) return (Span){0, total};
  const int64_t steps = divide_up(total, step), each = steps / parts, longer = steps % parts;
  const int64_t begin = index * each + divide_up(index * longer, parts);
  const int64_t end = (index + 1) * each + divide_up((index + 1) * longer, parts);
  return (Span){begin * step, MIN(end * step, total)};
}

Block block_at(const Blocking *blocking, int64_t index) {
  const int64_t inner = blocking->shares_rows ? blocking->row_parts : blocking->column_parts;
  const int64_t slow = index / inner, fast = index % inner;
  return (Block){part_of(blocking->rows, blocking->row_step, blocking->row_parts,
                         blocking->shares_rows ? fast : slow),
                 part_of(blocking->columns, blocking->column_step, blocking->column_parts,
                         blocking->shares_rows ? slow : fast)};
}

typedef struct {
  Matmul product;
  Blocking blocking;
} MatmulJob;

static void multiply_block(void *context, int64_t index, int worker) {
  (void)worker;
  const MatmulJob *job = context;
  const Block block = block_at(&job->blocking, index);
  Matmul part = job->product;
  part.rows = block.rows.end - block.rows.begin;
  part.a += block.rows.begin * part.a_stride;
  part.c += block.rows.begin * part.c_stride;
  part.epilogue = epilogue_at(part.epilogue, 0, block.rows.begin * part.c_stride);
  block_kernels()->multiply(&part, block.columns);
}

static __attribute__((noinline)) void multiply_rows(const Matmul *product, int threads) {
  const int64_t rows = product->rows, depth = product->depth, columns = product->columns;
  if (rows == 0 || columns == 0) return;
  const BlockKernels *kernels = block_kernels();
  if (rows <= MAX_BLOCK_ROWS &&
      (threads == 1 || work_of(rows, depth, columns, kernels->lanes) < 2 * WORK_FOR_A_THREAD)) {
    kernels->multiply(product, (Span){0, columns});
    return;
  }
  MatmulJob job = {*product, plan_blocks(rows, depth, columns, cached_rows(depth), threads)};
  parallel_for(job.blocking.threads, block_count(&job.blocking), multiply_block, &job);
}

// A small network's time is mostly that of getting here, so its products take the shortest way.
void matmul(const Matmul *product, int threads) {
  if (product->rows == 1 && product->depth * product->columns <= LARGEST_SMALL_PRODUCT) {
    block_kernels()->multiply_row(product, (Span){0, product->columns});
  } else {
    multiply_rows(product, threads);
  }
}
