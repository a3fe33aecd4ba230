// Takes a group of lines through a transform, over the type Real that the including file defines.
#pragma once

#include "kernels/fft/passes.h"

static inline void multiply_points(const Lines *lines, const Root *factors, int64_t count) {
  const Planes points = lines->points;
  const int64_t lanes = lines->lanes;
  for (int64_t k = 0; k < count; k++) {
    const Point factor = rounded(factors[k]);
    FOR_EACH_LANE(lanes) {
      set_point(points, k * lanes + i, times(point_at(points, k * lanes + i), factor));
    }
  }
}

static inline void transform(const FftPlan *plan, Lines *lines) {
  if (plan->padded == plan->points) {
    run_passes(lines, plan->points, plan->roots);
    return;
  }
  const int64_t used = plan->points * lines->lanes;
  const size_t rest = (size_t)(plan->padded * lines->lanes - used) * sizeof(Real);
  multiply_points(lines, plan->chirp, plan->points);
  memset(lines->points.real + used, 0, rest);
  memset(lines->points.imaginary + used, 0, rest);
  run_passes(lines, plan->padded, plan->roots);
  multiply_points(lines, plan->chirp_spectrum, plan->padded);
  exchange_parts(lines);
  run_passes(lines, plan->padded, plan->roots);
  exchange_parts(lines);
  multiply_points(lines, plan->chirp, plan->points);
}

// Goes between the bins of a real signal and the transform of its pairs of samples, either way.
static inline void repack(const FftPlan *plan, Lines *lines) {
  const int64_t half = plan->points, lanes = lines->lanes;
  const Planes source = lines->points, target = lines->spare;
  const Real factor = plan->fft.is_inverse ? 1 : (Real)0.5;
  const int64_t last = plan->fft.is_inverse ? half : 0;  // The transform of the pairs wraps around.
  for (int64_t k = 0; k <= half / 2; k++) {
    const Point root = rounded(plan->unpacking_roots[k]);
    const Point turn = plan->fft.is_inverse ? times_i(conjugated(root)) : scaled(times_i(root), -1);
    const int64_t mirror = k == 0 ? last : half - k;
    FOR_EACH_LANE(lanes) {
      const Point a = scaled(point_at(source, k * lanes + i), factor);
      const Point b = scaled(conjugated(point_at(source, mirror * lanes + i)), factor);
      const Point even = plus(a, b), odd = times(minus(a, b), turn);
      set_point(target, (half - k) * lanes + i, conjugated(minus(even, odd)));
      set_point(target, k * lanes + i, plus(even, odd));
    }
  }
  flip(lines);
}

// Where the points of a line are in an array, in Reals.
typedef struct {
  int64_t count, step;
  int64_t imaginary;  // From a point's real part, or 0 when it has none.
  int64_t width, line_length;
} Layout;

static inline Layout layout_of(const FftPlan *plan, bool is_signal, int64_t line_length) {
  const int64_t inner = plan->fft.inner;
  if (!is_signal || !plan->fft.is_real)
    return (Layout){fft_bins(&plan->fft), 2 * inner, 1, 2, line_length};
  const bool is_packed = plan->points < plan->fft.length;
  return (Layout){plan->points, is_packed ? 2 * inner : inner, is_packed ? inner : 0, 1,
                  line_length};
}

static inline int64_t line_start(const FftPlan *plan, Layout layout, int64_t line) {
  const int64_t inner = plan->fft.inner;
  return (line / inner * layout.line_length * inner + line % inner) * layout.width;
}

// Lines move in blocks of points, so that the planes are written while they are in the cache.
enum { MOST_LANES = 16, BLOCK = 32 };

static inline void load(const FftPlan *plan, Lines lines, const Real *input, int64_t first) {
  const Layout layout = layout_of(plan, !plan->fft.is_inverse, plan->fft.input_length);
  const Real *starts[MOST_LANES];
  for (int64_t i = 0; i < lines.lanes; i++) starts[i] = input + line_start(plan, layout, first + i);
  for (int64_t block = 0; block < layout.count; block += BLOCK) {
    for (int64_t i = 0, end = MIN(block + BLOCK, layout.count); i < lines.lanes; i++) {
      const Real *source = starts[i];
#pragma GCC unroll 4
      for (int64_t k = block; k < end; k++) {
        set_point(lines.points, k * lines.lanes + i,
                  (Point){source[k * layout.step], source[k * layout.step + layout.imaginary]});
      }
    }
  }
  if (!layout.imaginary)
    memset(lines.points.imaginary, 0, (size_t)(layout.count * lines.lanes) * sizeof(Real));
}

static inline void store(const FftPlan *plan, Lines lines, Real *output, int64_t first) {
  const Layout layout = layout_of(plan, plan->fft.is_inverse, fft_output_length(&plan->fft));
  if (plan->fft.is_inverse) {
    const Real factor = 1 / (Real)plan->fft.length;
    FOR_EACH_LANE(layout.count * lines.lanes) {
      set_point(lines.points, i, scaled(point_at(lines.points, i), factor));
    }
  }
  Real *starts[MOST_LANES];
  for (int64_t i = 0; i < lines.lanes; i++)
    starts[i] = output + line_start(plan, layout, first + i);
  for (int64_t block = 0; block < layout.count; block += BLOCK) {
    for (int64_t i = 0, end = MIN(block + BLOCK, layout.count); i < lines.lanes; i++) {
      Real *target = starts[i];
#pragma GCC unroll 4
      for (int64_t k = block; k < end; k++) {
        const Point point = point_at(lines.points, k * lines.lanes + i);
        target[k * layout.step + layout.imaginary] = point.imaginary;
        target[k * layout.step] = point.real;  // Last, for a signal that has only this part.
      }
    }
  }
}

// Completes the bins of a real signal. Those that must be real lose their imaginary parts.
static inline void complete_bins(const FftPlan *plan, Lines *lines) {
  const int64_t length = plan->fft.length, lanes = lines->lanes;
  memset(lines->points.imaginary, 0, (size_t)lanes * sizeof(Real));
  if (length % 2 == 0) {
    memset(lines->points.imaginary + length / 2 * lanes, 0, (size_t)lanes * sizeof(Real));
    repack(plan, lines);
    return;
  }
  for (int64_t k = 1; k <= length / 2; k++) {
    for (int64_t i = 0; i < lanes; i++) {
      set_point(lines->points, (length - k) * lanes + i,
                conjugated(point_at(lines->points, k * lanes + i)));
    }
  }
}

static inline void transform_lines(const FftPlan *plan, void *output, const void *input,
                                   int64_t first, int64_t count, Real *work) {
  const int64_t plane = plan->plane;
  Lines lines = {{work, work + plane}, {work + 2 * plane, work + 3 * plane}, count};
  load(plan, lines, input, first);
  if (plan->fft.is_inverse) {
    if (plan->fft.is_real) complete_bins(plan, &lines);
    exchange_parts(&lines);
  }
  transform(plan, &lines);
  if (plan->fft.is_inverse) {
    exchange_parts(&lines);
  } else if (plan->points < plan->fft.length) {
    repack(plan, &lines);
  }
  store(plan, lines, output, first);
}
