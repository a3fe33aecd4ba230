// Pooling of floats, and its gradients, over vectors of channels.
#include <float.h>
#include <math.h>
#include <stdbool.h>

#include "kernels/image/pool_simd.h"
#include "kernels/simd/lanes.h"

enum { GROUP = 4 };  // Vectors that share one walk over the taps.

// A group's vectors go through the channels and on to the next pixel. A pixel's last vector backs
// up to be whole, and the last group repeats some of the last pixel.
ALWAYS_INLINE void reduce_lanes(PoolRun run, const float *input, float *output, bool is_average,
                                int64_t lanes) {
  const float taps = (float)box_taps(&run.box);
  for (int64_t pixel = 0, channel = 0; pixel < run.pixels;) {
    const float *sources[GROUP];
    float *targets[GROUP];
    Vec results[GROUP];
#pragma GCC unroll GROUP
    for (int i = 0; i < GROUP; i++) {
      const int64_t p = MIN(pixel, run.pixels - 1), c = MIN(channel, run.channels - lanes);
      sources[i] = input + p * run.window_stride + c;
      targets[i] = output + p * run.channels + c;
      results[i] = vec_splat(is_average ? 0 : -FLT_MAX);
      channel += LANES;
      if (channel >= run.channels) channel = 0, pixel++;
    }
    FOR_EACH_TAP(run.box, offset) {
#pragma GCC unroll GROUP
      for (int i = 0; i < GROUP; i++) {
        const Vec value = vec_load_some(sources[i] + offset, lanes);
        results[i] = is_average ? results[i] + value : vec_max(value, results[i]);
      }
    }
#pragma GCC unroll GROUP
    for (int i = 0; i < GROUP; i++) {
      vec_store_first(targets[i], is_average ? results[i] / taps : results[i], lanes);
    }
  }
}

static void reduce(const PoolRun *given, const float *input, float *output) {
  PoolRun run = *given;
  if (run.window_stride == run.channels) {  // Windows one pixel apart are just more channels.
    run.channels *= run.pixels;
    run.pixels = 1;
  }
  input += run.input;
  output += run.output;
  if (run.channels < LANES) {
    reduce_lanes(run, input, output, run.kind == POOL_AVERAGE, run.channels);
  } else if (run.kind == POOL_AVERAGE) {
    reduce_lanes(run, input, output, true, LANES);
  } else {
    reduce_lanes(run, input, output, false, LANES);
  }
}

ALWAYS_INLINE void add_lanes(float *target, Vec addend, int64_t lanes) {
  vec_store_first(target, vec_load_some(target, lanes) + addend, lanes);
}

ALWAYS_INLINE void spread_maximum(const PoolRun *run, const float *input, Vec gradient,
                                  float *result, int64_t lanes) {
  const Box box = run->box;
  // A window that starts with NaN has that for its maximum here.
  Vec best = vec_load_some(input, lanes);
  FOR_EACH_TAP(box, offset) best = vec_max(vec_load_some(input + offset, lanes), best);
  VecInt is_pending = ~(VecInt){0};
  FOR_EACH_TAP(box, offset) {
    const Vec value = vec_load_some(input + offset, lanes);
    const VecInt wins = run->kind == POOL_MAX_TIES
                            ? best - value < TIE_MARGIN
                            : is_pending & ((value == best) | ~(best >= -INFINITY));
    is_pending &= ~wins;
    add_lanes(result + offset, (Vec)(wins & (VecInt)gradient), lanes);
  }
}

static void spread(const PoolRun *run, const float *input, const float *gradient, float *result) {
  const Box box = run->box;
  for (int64_t pixel = 0; pixel < run->pixels; pixel++) {
    for (int64_t channel = 0; channel < run->channels; channel += LANES) {
      const int64_t lanes = MIN(LANES, run->channels - channel);
      const int64_t first = run->input + pixel * run->window_stride + channel;
      const Vec share =
          vec_load_some(gradient + run->output + pixel * run->channels + channel, lanes);
      if (run->kind == POOL_AVERAGE) {
        const Vec part = share / (float)box_taps(&box);
        FOR_EACH_TAP(box, offset) add_lanes(result + first + offset, part, lanes);
      } else {
        spread_maximum(run, input + first, share, result + first, lanes);
      }
    }
  }
}

const PoolKernels SIMD_NAME(pool_kernels) = {reduce, spread};
