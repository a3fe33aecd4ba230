// The passes over memory that normalisation is made of.
#include <math.h>

#include "kernels/normalize.h"
#include "kernels/simd/lanes.h"

// Sums are kept in float32 over no more than these, and then added in float64.
enum { BLOCK_LENGTH = 4096, BLOCK_ROWS = 32 };

typedef struct {
  Vec plain, product;
} VecSums;

typedef struct {
  double plain, product;
} Sums;

ALWAYS_INLINE void add_terms(VecSums *sums, const float *x, Vec x_center, const float *w,
                             Vec w_center, int64_t lanes) {
  const Vec weight = vec_load_padded(w, lanes, w_center) - w_center;
  sums->plain += weight;
  sums->product = vec_fma(weight, vec_load_padded(x, lanes, x_center) - x_center, sums->product);
}

ALWAYS_INLINE Sums row_sums(const float *x, float x_center, const float *w, float w_center,
                            int64_t width) {
  const Vec x_centers = vec_splat(x_center), w_centers = vec_splat(w_center);
  Sums sums = {0, 0};
  for (int64_t at = 0; at < width;) {
    const int64_t end = MIN(at + BLOCK_LENGTH, width);
    VecSums parts[4] = {0};
    for (; at + 4 * (int64_t)LANES <= end; at += 4 * (int64_t)LANES) {
#pragma GCC unroll 4
      for (int64_t j = 0; j < 4; j++) {
        add_terms(&parts[j], x + at + j * LANES, x_centers, w + at + j * LANES, w_centers, LANES);
      }
    }
    FOR_EACH_VECTOR(end - at,
                    add_terms(parts, x + at + i, x_centers, w + at + i, w_centers, lanes));
    at = end;
    sums.plain += vec_sum((parts[0].plain + parts[1].plain) + (parts[2].plain + parts[3].plain));
    sums.product +=
        vec_sum((parts[0].product + parts[1].product) + (parts[2].product + parts[3].product));
  }
  return sums;
}

ALWAYS_INLINE void column_sums(ChannelLayout block, const ChannelTerms *terms, double *sums,
                               const float *x, const float *w, int64_t channel, int64_t lanes) {
  const Vec x_center = vec_load_some(terms->x_center + channel, lanes);
  const Vec w_center = vec_load_some(terms->w_center + channel, lanes);
  VecSums part = {0};
  for (int64_t at = channel; at < block.outer * block.channels; at += block.channels) {
    add_terms(&part, x + at, x_center, w + at, w_center, lanes);
  }
  float plain[LANES], product[LANES];
  vec_store(plain, part.plain);
  vec_store(product, part.product);
  FOR_EACH_LANE(lanes) {
    sums[channel + i] += plain[i];
    sums[block.channels + channel + i] += product[i];
  }
}

static void add_sums(ChannelLayout layout, const ChannelTerms *terms, double *sums, const float *x,
                     const float *w) {
  const int64_t channels = layout.channels;
  if (layout.inner == 1) {
    for (int64_t row = 0; row < layout.outer; row += BLOCK_ROWS) {
      const ChannelLayout block = {MIN(BLOCK_ROWS, layout.outer - row), channels, 1};
      FOR_EACH_VECTOR(channels, column_sums(block, terms, sums, x + row * channels,
                                            w + row * channels, i, lanes));
    }
    return;
  }
  for (int64_t outer = 0; outer < layout.outer; outer++) {
    for (int64_t c = 0; c < channels; c++, x += layout.inner, w += layout.inner) {
      const Sums row = row_sums(x, terms->x_center[c], w, terms->w_center[c], layout.inner);
      sums[c] += row.plain;
      sums[channels + c] += row.product;
    }
  }
}

// The values of consecutive channels, or of one channel in every lane.
ALWAYS_INLINE Vec load_term(const float *term, bool is_shared, int64_t lanes) {
  return is_shared ? vec_splat(*term) : vec_load_some(term, lanes);
}

ALWAYS_INLINE void combine_lanes(ChannelTerms terms, int64_t channel, bool is_shared, float *y,
                                 const float *x, const float *w, int64_t at, int64_t lanes) {
  Vec result =
      vec_fma(vec_load_some(x + at, lanes) - load_term(terms.x_center + channel, is_shared, lanes),
              load_term(terms.x_scale + channel, is_shared, lanes),
              load_term(terms.offset + channel, is_shared, lanes));
  if (w) {
    result = vec_fma(vec_load_some(w + at, lanes),
                     load_term(terms.w_scale + channel, is_shared, lanes), result);
  }
  vec_store_some(y + at, result, lanes);
}

static void combine(ChannelLayout layout, const ChannelTerms *shared_terms, float *y,
                    const float *x, const float *w) {
  const ChannelTerms terms = *shared_terms;
  for (int64_t outer = 0, at = 0; outer < layout.outer; outer++) {
    if (layout.inner == 1) {
      FOR_EACH_VECTOR(layout.channels, combine_lanes(terms, i, false, y, x, w, at + i, lanes));
      at += layout.channels;
      continue;
    }
    for (int64_t c = 0; c < layout.channels; c++, at += layout.inner) {
      FOR_EACH_VECTOR(layout.inner, combine_lanes(terms, c, true, y, x, w, at + i, lanes));
    }
  }
}

// A few rows take each pass together, so that one's latency hides behind another's work.
static void normalize_rows(const GroupNorm *norm, float *y, const float *x, const float *scale,
                           const float *offset, int64_t begin, int64_t end) {
  enum { ROWS_TOGETHER = 4 };
  const int64_t width = norm->group_size;
  const double share = 1 / (double)width;
  for (int64_t first = begin; first < end; first += ROWS_TOGETHER) {
    const int64_t count = MIN(ROWS_TOGETHER, end - first);
    float means[ROWS_TOGETHER] = {0}, factors[ROWS_TOGETHER];
    for (int64_t r = 0; norm->centers && r < count; r++) {
      const float *row = x + (first + r) * width;
      means[r] = (float)(row_sums(row, 0, row, 0, width).plain * share);
    }
    for (int64_t r = 0; r < count; r++) {
      const float *row = x + (first + r) * width;
      const double variance = row_sums(row, means[r], row, means[r], width).product * share;
      factors[r] = 1 / sqrtf((float)variance + norm->epsilon);
    }
    for (int64_t r = 0; r < count; r++) {
      const int64_t at = (first + r) * width;
      const float mean = means[r], factor = factors[r];
      FOR_EACH_VECTOR(width, {
        const Vec result =
            vec_fma((vec_load_some(x + at + i, lanes) - mean) * factor,
                    vec_load_some(scale + i, lanes), vec_load_some(offset + i, lanes));
        vec_store_some(y + at + i, result, lanes);
      });
    }
  }
}

const NormalizeKernels SIMD_NAME(normalize_kernels) = {add_sums, combine, normalize_rows};
