// The gradient of a filter is the product of the transposed patches and the output's gradient,
// summed over chunks of pixels.
//
// For a small filter, each thread takes a share of the pixels and has sums of its own. For a large
// one, all threads work on each chunk, and each takes some of the filter.
#include "kernels/convolution/filter_gradient.h"

#include "base/memory.h"
#include "base/pace.h"
#include "base/parallel.h"
#include "kernels/convolution/patches.h"
#include "kernels/strided.h"

enum { CHUNK_PIXELS = 256, SMALL_FILTER = 1 << 17 };

// The scratch memory of a share holds its sums, patches, packed gradient and workers' rows.
typedef struct {
  const Convolution *conv;
  int64_t shares, columns;
  Blocking blocking;
  size_t sums_size, patches_size, packed_size, worker_size, share_size;
  const ConvArrays *arrays;
  char *scratch;
} Job;

// Some pixels of one group.
typedef struct {
  const Job *job;
  float *sums, *packed;
  char *workers;
  Pieces pieces;
  int64_t pixels, group;
  bool is_first;
} Chunk;

static size_t float_lines(int64_t rows, int64_t columns) {
  return align_to_cache_line((size_t)rows * (size_t)columns * sizeof(float));
}

static Job plan(const Convolution *conv, int threads) {
  const int64_t all_pixels = window_output_pixels(&conv->window),
                pixels = MIN(CHUNK_PIXELS, all_pixels);
  const int64_t depth = filter_count(conv) / conv->filters, rows = cached_rows(2 * pixels);
  Job job = {conv, 1, .columns = conv->filters / conv->groups};
  if (filter_count(conv) <= SMALL_FILTER) job.shares = MIN(threads, all_pixels / pixels);
  job.blocking = plan_blocks(depth, pixels, job.columns, rows, job.shares > 1 ? 1 : threads);
  job.sums_size = job.shares > 1 ? float_lines(depth, conv->filters) : 0;
  job.patches_size = patches_size(conv, pixels);
  job.packed_size = float_lines(pixels, packed_columns(job.columns));
  job.worker_size = 2 * float_lines(pixels, MIN(rows, depth));
  job.share_size = job.sums_size + job.patches_size + job.packed_size +
                   job.worker_size * (size_t)job.blocking.threads;
  return job;
}

size_t filter_gradient_scratch_size(const Convolution *conv, int threads) {
  const Job job = plan(conv, threads);
  return job.share_size * (size_t)job.shares;
}

static void add_block(void *context, int64_t index, int worker) {
  const Chunk *chunk = context;
  const Job *job = chunk->job;
  const Pieces *pieces = &chunk->pieces;
  const Block block = block_at(&job->blocking, index);
  const int64_t rows = block.rows.end - block.rows.begin;
  float *patches = (float *)(chunk->workers + (size_t)worker * job->worker_size);
  float *transposed = patches + job->worker_size / 2 / sizeof(float);
  for (int64_t row = block.rows.begin, count; row < block.rows.end; row += count) {
    const float *const *starts = pieces->starts + row / pieces->length * chunk->pixels;
    const int64_t inside = row % pieces->length;
    count = MIN(pieces->length - inside, block.rows.end - row);
    for (int64_t pixel = 0; pixel < chunk->pixels; pixel++) {
      move_bytes((char *)(patches + pixel * rows + row - block.rows.begin),
                 (const char *)(starts[pixel] + pieces->skip + inside),
                 count * (int64_t)sizeof(float));
    }
  }
  transpose_matrix(transposed, patches, sizeof(float), chunk->pixels, rows, 1);
  const int64_t filters = job->conv->filters;
  float *sums = chunk->sums + block.rows.begin * filters + chunk->group * job->columns;
  const Matmul product = {rows,
                          chunk->pixels,
                          job->columns,
                          transposed,
                          chunk->pixels,
                          chunk->packed,
                          0,
                          sums,
                          filters,
                          .epilogue.residual = chunk->is_first ? NULL : sums};
  block_kernels()->multiply(&product, block.columns);
}

static float *sums_of(const Job *job, int64_t share) {
  return share == 0 ? job->arrays->filter
                    : (float *)(job->scratch + (size_t)share * job->share_size);
}

static void add_share(void *context, int64_t share, int worker) {
  (void)worker;
  const Job *job = context;
  const Convolution *conv = job->conv;
  char *patches = job->scratch + (size_t)share * job->share_size + job->sums_size;
  Chunk chunk = {job, sums_of(job, share), (float *)(patches + job->patches_size),
                 .workers = patches + job->patches_size + job->packed_size};
  const Sweep sweep = sweep_at(conv, 0);
  const int64_t pixels = window_output_pixels(&conv->window), begin = pixels / job->shares * share;
  const int64_t end = share + 1 == job->shares ? pixels : begin + pixels / job->shares;
  Pace pace = {0};
  for (int64_t first = begin; first < end; first += chunk.pixels) {
    if (!keeps_going(&pace, filter_count(conv) * (CHUNK_PIXELS / 8))) return;
    chunk.pixels = MIN(CHUNK_PIXELS, end - first);
    chunk.pieces =
        find_patches(&sweep, job->arrays->input, (Span){first, first + chunk.pixels}, patches);
    chunk.is_first = first == begin;
    const float *gradient = (const float *)job->arrays->output + first * conv->filters;
    for (chunk.group = 0; chunk.group < conv->groups; chunk.group++) {
      const Matrix matrix = {gradient + chunk.group * job->columns, chunk.pixels, job->columns,
                             conv->filters, .column_stride = 1};
      pack_matrix(chunk.packed, &matrix, job->blocking.threads);
      chunk.pieces.skip = chunk.group * sweep.group_channels;
      parallel_for(job->blocking.threads, block_count(&job->blocking), add_block, &chunk);
    }
  }
}

static void add_up_shares(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Job *job = context;
  float *total = sums_of(job, 0);
  for (int64_t share = 1; share < job->shares; share++) {
    const float *sums = sums_of(job, share);
    for (int64_t i = begin; i < end; i++) total[i] += sums[i];
  }
}

void find_filter_gradient(const Convolution *conv, const ConvArrays *arrays, char *scratch,
                          int threads) {
  Job job = plan(conv, threads);
  job.arrays = arrays;
  job.scratch = scratch;
  parallel_for(threads, job.shares, add_share, &job);
  parallel_ranges(threads, filter_count(conv), 2 * (job.shares - 1), add_up_shares, &job);
}
