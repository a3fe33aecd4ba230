// Finds the maxima of windows, and sums the runs of floats that they pick.
#include "kernels/convolution/pooled_gradient.h"

#include "kernels/matmul/panel.h"

void SIMD_NAME(find_maxima)(int32_t *places, const PoolWindow *given) {
  const PoolWindow window = *given;
  for (int64_t channel = 0; channel < window.channels; channel += 2 * WIDE(LANES)) {
    // Two vectors share the walk over the taps. The second may be empty.
    const int64_t left = window.channels - channel, beyond = left - LANES;
    const int64_t lanes[] = {MIN(LANES, left), MAX(MIN(LANES, beyond), 0)};
    const float *features = window.features + channel;
    Vec best[2], place[2];
    UNROLLED for (int v = 0; v < 2; v++) {
      best[v] = vec_load_some(features + v * lanes[0], lanes[v]);
      place[v] = (Vec)((VecInt){0} + window.first_place);
    }
    for (int32_t y = 0; y < window.rows; y++) {
      for (int32_t x = y == 0; x < window.columns; x++) {
        const float *tap = features + y * window.row_size + x * window.channels;
        const VecInt name =
            (VecInt){0} + (window.first_place + y * window.row_step + x * window.column_step);
        UNROLLED for (int v = 0; v < 2; v++) {
          const Vec value = vec_load_some(tap + v * lanes[0], lanes[v]);
          place[v] = vec_select(value > best[v], (Vec)name, place[v]);
          best[v] = vec_max(value, best[v]);
        }
      }
    }
    memcpy(places + channel, &place[0], sizeof(Vec));
    if (lanes[1]) memcpy(places + channel + LANES, &place[1], sizeof(Vec));
  }
}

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
