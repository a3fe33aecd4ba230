// Sums runs of floats that lie anywhere.
#include "kernels/matmul/sparse.h"

#include "kernels/matmul/panel.h"

enum { MOST_VECTORS = 12 };

// Gives the number of floats that it has done.
ALWAYS_INLINE int64_t add_vectors(float *target, const float *source, int64_t spacing, int vectors,
                                  const WeightedRuns *terms) {
  Vec sums[MOST_VECTORS];
  UNROLLED for (int v = 0; v < vectors; v++) sums[v] = vec_load(target + v * WIDE(LANES));
  for (int64_t i = 0; i < terms->count * terms->step; i += terms->step) {
    const Vec factor = vec_splat(terms->factors[i]);
    const float *run = source + terms->places[i];
    UNROLLED for (int v = 0; v < vectors; v++) sums[v] =
        vec_fma(factor, vec_load(run + v * spacing), sums[v]);
  }
  UNROLLED for (int v = 0; v < vectors; v++) vec_store(target + v * WIDE(LANES), sums[v]);
  return vectors * WIDE(LANES);
}

void SIMD_NAME(add_runs)(float *target, int64_t length, int64_t spacing,
                         const WeightedRuns *terms) {
  for (int64_t done = 0; done < length;) {
    const int64_t left = (length - done) / LANES;
    const float *source = terms->source + done / LANES * spacing;
    float *next = target + done;
    if (spacing == LANES && left >= 8) {
      done += left >= MOST_VECTORS ? add_vectors(next, source, LANES, MOST_VECTORS, terms)
                                   : add_vectors(next, source, LANES, 8, terms);
    } else if (spacing == LANES && left >= 4) {
      done += add_vectors(next, source, LANES, 4, terms);
    } else if (left >= 3) {
      done += add_vectors(next, source, spacing, 3, terms);
    } else {
      done += left == 2 ? add_vectors(next, source, spacing, 2, terms)
                        : add_vectors(next, source, spacing, 1, terms);
    }
  }
}
