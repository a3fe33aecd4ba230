// Lists the elements of A that are not zero, and adds up the rows of B that they pick. B is taken
// in blocks that stay in the first cache, so the lists are cut into chunks of the depth.
#include "kernels/matmul/sparse.h"

#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "kernels/dispatch.h"
#include "kernels/matmul/block.h"
#include "kernels/strided.h"

SIMD_DECLARE(AddRuns, add_runs);

AddRuns *add_runs_kernel(void) { return SIMD_SELECT(add_runs); }

enum {
  BLOCK_VECTORS = 8,
  BLOCK_FLOATS = 8192,
  SAMPLE_COUNT = 512,
  MOST_PERCENT = 36,  // Of A that may be other than zero. Above this the dense kernel wins.
};

// List (chunk, row) has room for a whole chunk. A transposed A is first copied to `transposed`.
typedef struct {
  int64_t rows, depth, columns, width, panels, row_parts, chunk_depth, chunks;
  size_t lists_size, counts_size;
  float *c, *factors, *transposed, *blocks;
  const float *a, *b;
  int32_t *places, *counts;
} Job;

static Job plan(const BatchMatmul *product, int threads) {
  Job job = {product->rows, product->depth, product->columns,
             .width = BLOCK_VECTORS * block_kernels()->lanes};
  job.panels = divide_up(job.columns, job.width);
  // A tall result is shared by rows, as the work on it before and afterwards is.
  job.row_parts = job.rows > job.columns ? threads : divide_up(threads, job.panels);
  job.chunks = divide_up(job.depth, BLOCK_FLOATS / job.width);
  job.chunk_depth = divide_up(job.depth, job.chunks);
  job.lists_size =
      align_to_cache_line((size_t)(job.chunks * job.rows * job.chunk_depth) * sizeof(float));
  job.counts_size = align_to_cache_line((size_t)(job.chunks * job.rows) * sizeof(int32_t));
  return job;
}

size_t sparse_matmul_scratch_size(const BatchMatmul *product, int threads) {
  const Job job = plan(product, threads);
  const size_t own =
      3 * job.lists_size + job.counts_size + (size_t)threads * BLOCK_FLOATS * sizeof(float);
  const size_t dense = batch_matmul_scratch_size(product, threads);
  return MAX(own, dense);
}

// The golden ratio spreads the samples over rows and columns alike.
double share_of_nonzeros(const float *a, int64_t count) {
  int64_t found = 0;
  for (uint32_t i = 0; i < SAMPLE_COUNT; i++)
    found += a[(int64_t)(0x9E3779B9U * i * 0x1p-32 * (double)count)] != 0;
  return (double)found / SAMPLE_COUNT;
}

static void list_rows(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Job job = *(const Job *)context;
  for (int64_t row = begin; row < end; row++) {
    for (int64_t chunk = 0; chunk < job.chunks; chunk++) {
      const int64_t list = chunk * job.rows + row, first = chunk * job.chunk_depth;
      const int64_t length = MIN(job.chunk_depth, job.depth - first);
      const float *values = job.a + row * job.depth + first;
      float *factors = job.factors + list * job.chunk_depth;
      int32_t *places = job.places + list * job.chunk_depth;
      int64_t count = 0;
      for (int64_t k = 0; k < length; k++) {
        uint32_t bits;
        memcpy(&bits, values + k, sizeof bits);
        places[count] = (int32_t)k;
        count += bits << 1 != 0;
      }
      for (int64_t i = 0; i < count; i++) {
        factors[i] = values[places[i]];
        places[i] *= (int32_t)job.width;
      }
      job.counts[list] = (int32_t)count;
    }
  }
}

static void multiply_panel(void *context, int64_t index, int worker) {
  const Job job = *(const Job *)context;
  const int64_t column = index % job.panels * job.width, part = index / job.panels;
  const int64_t width = MIN(job.width, job.columns - column), lanes = job.width / BLOCK_VECTORS;
  const int64_t begin = job.rows * part / job.row_parts,
                end = job.rows * (part + 1) / job.row_parts;
  const size_t size = (size_t)width * sizeof(float);
  float *block = job.blocks + (int64_t)worker * BLOCK_FLOATS;
  AddRuns *add_runs = add_runs_kernel();
  for (int64_t chunk = 0; chunk < job.chunks; chunk++) {
    const int64_t first = chunk * job.chunk_depth;
    for (int64_t k = 0; k < MIN(job.chunk_depth, job.depth - first); k++) {
      memcpy(block + k * job.width, job.b + (first + k) * job.columns + column, size);
    }
    for (int64_t row = begin; row < end; row++) {
      const int64_t list = chunk * job.rows + row, start = list * job.chunk_depth;
      float *target = job.c + row * job.columns + column;
      for (int64_t i = 0; row + 2 < end && i < width; i += CACHE_LINE / (int64_t)sizeof(float))
        __builtin_prefetch(target + 2 * job.columns + i);
      if (!chunk) memset(target, 0, size);
      add_runs(
          target, width, lanes,
          &(WeightedRuns){block, job.factors + start, job.places + start, job.counts[list], 1});
    }
  }
}

void sparse_matmul(const BatchMatmul *product, void *c, const void *a, const void *b, void *scratch,
                   int threads) {
  if (share_of_nonzeros(a, product->rows * product->depth) * 100 > MOST_PERCENT) {
    batch_matmul(product, c, a, b, scratch, threads);
    return;
  }
  Job job = plan(product, threads);
  char *memory = scratch;
  job.factors = scratch;
  job.places = (int32_t *)(memory + job.lists_size);
  job.transposed = (float *)(memory + 2 * job.lists_size);
  job.counts = (int32_t *)(memory + 3 * job.lists_size);
  job.blocks = (float *)(memory + 3 * job.lists_size + job.counts_size);
  if (product->transposes_a)
    transpose_matrix(job.transposed, a, sizeof(float), job.depth, job.rows, threads);
  job.a = product->transposes_a ? job.transposed : a;
  job.b = b;
  job.c = c;
  parallel_ranges(threads, job.rows, 2 * job.depth, list_rows, &job);
  parallel_for(threads, job.panels * job.row_parts, multiply_panel, &job);
}
