// Batches of matrix products whose operands are not packed beforehand.
#include "base/memory.h"
#include "base/parallel.h"
#include "kernels/batch_matmul.h"
#include "kernels/dispatch.h"
#include "kernels/matmul/block.h"
#include "kernels/matmul/generic.h"
#include "kernels/numeric/add_scaled.h"
#include "kernels/strided.h"

enum {
  UNPACKED_ROWS = 2 * TILE_ROWS,  // Up to here, packing B costs more than it saves.
  UNPACKED_SIZE = 4096,           // The same holds for a B that stays in the first cache.
  LARGE_PRODUCT = 1 << 20,        // In multiply-adds: enough for all threads to share.
  PIECE_DEPTH = 504,  // Not a power of two, whose transposed rows would meet in the cache.
  FEWEST_PIECES = 4,
  LARGEST_SUMMED = 1 << 14,
};

SIMD_DECLARE(__typeof__(multiply_add), multiply_add);

void multiply_add(DType type, const GenericMatmul *product) {
  SIMD_SELECT(multiply_add)(type, product);
}

typedef struct {
  const BatchMatmul *batch;
  int64_t count;  // Of products. Those that share their B are one, with all their rows.
  int64_t rows, depth, columns, element_size;
  bool copies_a, transposes_b;
  bool swaps;                // A and B change places, since the transposed product needs no copy.
  int64_t unpacked_columns;  // Those of a float32 B that are read where they lie.
  bool splits_batch;         // Each product then runs on one thread.
  size_t a_scratch_size, scratch_size;  // For one product.

  const char *a, *b;
  char *c, *scratch;
} Job;

static int64_t work_of(const Job *job) {
  const double work = (double)job->rows * (double)(job->depth + 1) * (double)job->columns;
  return (int64_t)MIN(work, INT32_MAX);
}

static Job plan(const BatchMatmul *batch, int threads) {
  Job job = {batch,          1,
             batch->rows,    batch->depth,
             batch->columns, .element_size = (int64_t)dtype_size(batch->type)};
  const bool conjugates = batch->conjugates && dtype_in(batch->type, DTYPES_COMPLEX);
  job.copies_a = batch->transposes_a && (conjugates || (job.rows > 1 && job.depth > 1));
  job.transposes_b = batch->transposes_b && (conjugates || (job.columns > 1 && job.depth > 1));
  bool shares_b = !job.copies_a;
  for (int i = batch->batch_rank - 1; i >= 0; i--) {
    const BatchAxis axis = batch->batch[i];
    shares_b &= axis.count == 1 || (axis.b_step == 0 && axis.a_step == job.count);
    job.count *= axis.count;
  }
  if (shares_b) {
    job.rows *= job.count;
    job.count = 1;
  }
  job.swaps = batch->type == DT_FLOAT &&
              ((job.rows == 1 && job.transposes_b) || (job.columns == 1 && job.copies_a));
  if (job.swaps) {
    const int64_t rows = job.rows;
    job.rows = job.columns;
    job.columns = rows;
    job.copies_a = job.transposes_b = false;
  }

  int64_t copied_columns = job.transposes_b ? job.columns : 0;
  if (batch->type == DT_FLOAT && job.columns > 1) {
    if (!job.transposes_b &&
        (job.rows <= UNPACKED_ROWS || job.depth * job.columns <= UNPACKED_SIZE)) {
      job.unpacked_columns = job.columns & -block_kernels()->lanes;
    }
    copied_columns = packed_columns(job.columns - job.unpacked_columns);
  }
  const size_t line_size = (size_t)(job.depth * job.element_size);
  job.a_scratch_size = job.copies_a ? align_to_cache_line((size_t)job.rows * line_size) : 0;
  job.scratch_size = job.a_scratch_size + align_to_cache_line((size_t)copied_columns * line_size);
  job.splits_batch = job.count > 1 && (job.count >= 4 * (int64_t)threads ||
                                       job.count % threads == 0 || work_of(&job) < LARGE_PRODUCT);
  return job;
}

static size_t scratch_size(const BatchMatmul *product, int threads) {
  const Job job = plan(product, threads);
  return job.scratch_size * (size_t)(job.splits_batch ? MIN(threads, job.count) : 1);
}

// A small, deep product of a transposed A, such as a Gram matrix, is a sum of products over pieces
// of the depth. Those stay in the cache, and give all threads work.
typedef struct {
  BatchMatmul whole, rest;
  int64_t count;     // Of the whole pieces.
  size_t sums_size;  // Of their products, which come first in the scratch.
} DepthPieces;

static bool cut_depth(const BatchMatmul *product, DepthPieces *pieces) {
  bool suits = product->type == DT_FLOAT && product->transposes_a && !product->transposes_b &&
               product->depth / PIECE_DEPTH >= FEWEST_PIECES && product->rows > 1 &&
               product->columns > 1 && product->rows <= LARGEST_SUMMED / product->columns;
  for (int i = 0; i < product->batch_rank; i++) suits &= product->batch[i].count == 1;
  if (!suits) return false;
  const int64_t count = product->depth / PIECE_DEPTH;
  const size_t size = (size_t)(count * product->rows * product->columns) * sizeof(float);
  *pieces = (DepthPieces){*product, *product, count, align_to_cache_line(size)};
  pieces->whole.depth = PIECE_DEPTH;
  pieces->whole.batch_rank = 1;
  pieces->whole.batch[0] = (BatchAxis){count, 1, 1};
  pieces->rest.depth %= PIECE_DEPTH;
  return true;
}

size_t batch_matmul_scratch_size(const BatchMatmul *product, int threads) {
  DepthPieces pieces;
  if (!cut_depth(product, &pieces)) return scratch_size(product, threads);
  return pieces.sums_size +
         MAX(scratch_size(&pieces.whole, threads), scratch_size(&pieces.rest, threads));
}

static void transpose_operand(const Job *job, void *target, const void *source, int64_t rows,
                              int64_t columns, int threads) {
  transpose_matrix(target, source, (size_t)job->element_size, rows, columns, threads);
  if (!job->batch->conjugates) return;
  for (int64_t i = 0; job->batch->type == DT_COMPLEX64 && i < rows * columns; i++) {
    ((float *)target)[2 * i + 1] *= -1;
  }
  for (int64_t i = 0; job->batch->type == DT_COMPLEX128 && i < rows * columns; i++) {
    ((double *)target)[2 * i + 1] *= -1;
  }
}

static void multiply_floats(const Job *job, float *c, const float *a, const float *b, float *packed,
                            int threads) {
  const int64_t depth = job->depth, columns = job->columns, unpacked = job->unpacked_columns;
  Matmul product = {job->rows, depth, unpacked, a, depth, b, columns, c, .c_stride = columns};
  matmul(&product, threads);
  if (unpacked == columns) return;
  const Matrix rest = {.data = b + unpacked,
                       .rows = depth,
                       .columns = columns - unpacked,
                       .row_stride = job->transposes_b ? 1 : columns,
                       .column_stride = job->transposes_b ? depth : 1};
  product.skips_zeros = pack_matrix(packed, &rest, threads);
  product.columns = rest.columns;
  product.b = packed;
  product.b_stride = 0;
  product.c += unpacked;
  matmul(&product, threads);
}

typedef struct {
  const Job *job;
  char *c;
  const char *a, *b;
  Blocking blocking;  // For the types other than float32.
} Operands;

static void multiply_column(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Operands *operands = context;
  const int64_t depth = operands->job->depth;
  block_kernels()->multiply_column((float *)operands->c + begin,
                                   (const float *)operands->a + begin * depth,
                                   (const float *)operands->b, end - begin, depth);
}

static void multiply_generic_block(void *context, int64_t index, int worker) {
  (void)worker;
  const Operands *operands = context;
  const Job *job = operands->job;
  const Block block = block_at(&operands->blocking, index);
  const int64_t size = job->element_size, row = block.rows.begin, column = block.columns.begin;
  const int64_t rows = block.rows.end - row, columns = block.columns.end - column;
  char *c = operands->c + (row * job->columns + column) * size;
  for (int64_t i = 0; i < rows; i++)
    memset(c + i * job->columns * size, 0, (size_t)(columns * size));
  multiply_add(
      job->batch->type,
      &(GenericMatmul){rows, job->depth, columns, operands->a + row * job->depth * size, job->depth,
                       1, operands->b + column * size, job->columns, c, job->columns});
}

static void multiply_one(const Job *job, int64_t index, char *scratch, int threads) {
  const BatchMatmul *batch = job->batch;
  const int64_t line_size = job->depth * job->element_size;
  char *c = job->c + index * job->rows * job->columns * job->element_size;
  const char *a = job->a, *b = job->b;
  for (int i = batch->batch_rank - 1; index > 0; i--) {
    const BatchAxis axis = batch->batch[i];
    a += index % axis.count * axis.a_step * batch->rows * line_size;
    b += index % axis.count * axis.b_step * batch->columns * line_size;
    index /= axis.count;
  }
  if (job->copies_a) {
    transpose_operand(job, scratch, a, job->depth, job->rows, threads);
    a = scratch;
    scratch += job->a_scratch_size;
  }
  if (batch->type == DT_FLOAT) {
    Operands operands = {job, c, job->swaps ? b : a, job->swaps ? a : b, {0}};
    if (job->columns == 1) {
      parallel_ranges(threads, job->rows, job->depth / 4 + 4, multiply_column, &operands);
    } else {
      multiply_floats(job, (float *)c, (const float *)operands.a, (const float *)operands.b,
                      (float *)scratch, threads);
    }
    return;
  }
  if (job->transposes_b) {
    transpose_operand(job, scratch, b, job->columns, job->depth, threads);
    b = scratch;
  }
  // The wider the type, the more each multiply-add costs, and the smaller a task should be.
  const Blocking blocking =
      plan_blocks(job->rows, job->depth * job->element_size, job->columns, MAX_BLOCK_ROWS, threads);
  parallel_for(blocking.threads, block_count(&blocking), multiply_generic_block,
               &(Operands){job, c, a, b, blocking});
}

static void multiply_range(void *context, int64_t begin, int64_t end, int worker) {
  const Job *job = context;
  char *scratch = job->scratch_size ? job->scratch + (size_t)worker * job->scratch_size : NULL;
  for (int64_t i = begin; i < end; i++) multiply_one(job, i, scratch, 1);
}

static void multiply_all(const BatchMatmul *product, void *c, const void *a, const void *b,
                         void *scratch, int threads) {
  Job job = plan(product, threads);
  if (job.count == 0 || job.rows == 0 || job.columns == 0) return;
  if (job.depth == 0) {
    memset(c, 0, (size_t)(job.count * job.rows * job.columns * job.element_size));
    return;
  }
  job.a = a;
  job.b = b;
  job.c = c;
  job.scratch = scratch;
  if (job.splits_batch) {
    parallel_ranges((int)MIN(threads, job.count), job.count, work_of(&job) / 8 + 100,
                    multiply_range, &job);
    return;
  }
  for (int64_t i = 0; i < job.count; i++) multiply_one(&job, i, scratch, threads);
}

void batch_matmul(const BatchMatmul *product, void *c, const void *a, const void *b, void *scratch,
                  int threads) {
  DepthPieces pieces;
  if (!cut_depth(product, &pieces)) {
    multiply_all(product, c, a, b, scratch, threads);
    return;
  }
  const int64_t done = pieces.count * PIECE_DEPTH, size = product->rows * product->columns;
  float *sums = scratch;
  scratch = (char *)scratch + pieces.sums_size;
  multiply_all(&pieces.whole, sums, a, b, scratch, threads);
  multiply_all(&pieces.rest, c, (const float *)a + done * product->rows,
               (const float *)b + done * product->columns, scratch, threads);
  for (int64_t i = 0; i < pieces.count; i++)
    add_scaled_for(DT_FLOAT)(c, &(float){1}, sums + i * size, size);
}
