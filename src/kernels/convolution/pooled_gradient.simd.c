// Finds the maxima of windows.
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
      best[v] = load_lanes(features + v * lanes[0], lanes[v]);
      place[v] = (Vec)((VecInt){0} + window.first_place);
    }
    for (int32_t y = 0; y < window.rows; y++) {
      for (int32_t x = y == 0; x < window.columns; x++) {
        const float *tap = features + y * window.row_size + x * window.channels;
        const VecInt name =
            (VecInt){0} + (window.first_place + y * window.row_step + x * window.column_step);
        UNROLLED for (int v = 0; v < 2; v++) {
          const Vec value = load_lanes(tap + v * lanes[0], lanes[v]);
          place[v] = vec_select(value > best[v], (Vec)name, place[v]);
          best[v] = vec_max(value, best[v]);
        }
      }
    }
    memcpy(places + channel, &place[0], sizeof(Vec));
    if (lanes[1]) memcpy(places + channel + LANES, &place[1], sizeof(Vec));
  }
}
