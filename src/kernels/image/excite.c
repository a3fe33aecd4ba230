// Divides a gated product among threads.
#include "kernels/image/excite.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "kernels/dispatch.h"

SIMD_DECLARE(const ExciteKernels, excite_kernels);

void average_pixels(float *means, const float *first, int64_t pixels, int64_t stride,
                    int64_t channels) {
  SIMD_SELECT(excite_kernels)->average_pixels(means, first, pixels, stride, channels);
}

static size_t weights_size(const Matmul *product) {
  return align_to_cache_line((size_t)(product->depth * packed_columns(product->columns)) *
                             sizeof(float));
}

// Otherwise all threads work on one image at a time.
static bool splits_batch(const GatedProduct *gated, int threads) {
  return gated->batch % threads == 0 || gated->batch / threads >= 8;
}

size_t gated_product_scratch_size(const GatedProduct *gated, int threads) {
  return weights_size(&gated->product) * (size_t)(splits_batch(gated, threads) ? threads : 1);
}

typedef struct {
  const GatedProduct *gated;
  char *scratch;
  int threads;  // For each image.
} Job;

typedef struct {
  float *target;
  const Matmul *product;
  const float *gates;
} Gating;

static void gate_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const Gating *gating = context;
  SIMD_SELECT(excite_kernels)
      ->gate_rows(gating->target, gating->product, gating->gates, begin, end);
}

static void multiply_image(void *context, int64_t image, int worker) {
  const Job *job = context;
  Matmul product = job->gated->product;
  void *weights = job->scratch + (size_t)worker * weights_size(&product);
  Gating gating = {weights, &product, job->gated->gates + image * product.depth};
  parallel_ranges(job->threads, product.depth, product.columns, gate_range, &gating);
  const int64_t first_row = image * product.rows;
  product.a += first_row * product.a_stride;
  product.b = weights;
  product.c += first_row * product.c_stride;
  product.epilogue = epilogue_at(product.epilogue, 0, first_row * product.c_stride);
  matmul(&product, job->threads);
}

void gated_product(const GatedProduct *gated, void *scratch, int threads) {
  const bool is_split = splits_batch(gated, threads);
  Job job = {gated, scratch, is_split ? 1 : threads};
  parallel_for(is_split ? threads : 1, gated->batch, multiply_image, &job);
}
