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
    transform_smooth(lines, plan->points, plan->roots);
    return;
  }
  const int64_t used = plan->points * lines->lanes;
  const size_t rest = (size_t)(plan->padded * lines->lanes - used) * sizeof(Real);
  multiply_points(lines, plan->chirp, plan->points);
  memset(lines->points.real + used, 0, rest);
  memset(lines->points.imaginary + used, 0, rest);
  transform_smooth(lines, plan->padded, plan->roots);
  multiply_points(lines, plan->chirp_spectrum, plan->padded);
  exchange_parts(lines);
  transform_smooth(lines, plan->padded, plan->roots);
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

typedef Real Quad __attribute__((vector_size(4 * sizeof(Real))));

ALWAYS_INLINE void transpose_quads(Real *const *targets, Real *const *sources) {
  Quad rows[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; i++) memcpy(&rows[i], sources[i], sizeof(Quad));
  const Quad a = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
  const Quad b = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
  const Quad c = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
  const Quad d = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
  const Quad columns[4] = {
      __builtin_shufflevector(a, c, 0, 1, 4, 5), __builtin_shufflevector(a, c, 2, 3, 6, 7),
      __builtin_shufflevector(b, d, 0, 1, 4, 5), __builtin_shufflevector(b, d, 2, 3, 6, 7)};
#pragma GCC unroll 4
  for (int i = 0; i < 4; i++) memcpy(targets[i], &columns[i], sizeof(Quad));
}

// The real part goes last, for a signal that has no other.
ALWAYS_INLINE void move_point(bool loads, Planes planes, int64_t at, Real *point,
                              int64_t imaginary) {
  if (loads) {
    set_point(planes, at, (Point){point[0], point[imaginary]});
  } else {
    point[imaginary] = planes.imaginary[at];
    point[0] = planes.real[at];
  }
}

// Moves the first points of lines whose parts all lie in one run, and gives how many.
ALWAYS_INLINE int64_t move_dense(bool loads, Lines lines, Real *start, Layout layout) {
  const Planes planes = lines.points;
  const int64_t lanes = lines.lanes, pitch = layout.line_length * layout.width;
  if (lanes == 1) {
    FOR_EACH_LANE(layout.count) { move_point(loads, planes, i, start + 2 * i, 1); }
    return layout.count;
  }
  if (lanes % 4 != 0) return 0;
  for (int64_t i = 0; i < lanes; i += 4) {
    for (int64_t k = 0; k + 2 <= layout.count; k += 2) {
      Real *const line = start + i * pitch + 2 * k, *const real = planes.real + k * lanes + i;
      Real *const imaginary = planes.imaginary + k * lanes + i;
      Real *const outside[] = {line, line + pitch, line + 2 * pitch, line + 3 * pitch};
      Real *const inside[] = {real, imaginary, real + lanes, imaginary + lanes};
      transpose_quads(loads ? inside : outside, loads ? outside : inside);
    }
  }
  return layout.count / 2 * 2;
}

// Between an array, from line `first` on, and the planes.
ALWAYS_INLINE void move_lines(bool loads, const FftPlan *plan, Lines lines, Real *array,
                              int64_t first, Layout layout) {
  const int64_t inner = plan->fft.inner, lanes = lines.lanes;
  Real *const start = array + line_start(plan, layout, first);
  if (layout.width == 2 && lanes > 1 && first % inner + lanes <= inner) {
    for (int64_t k = 0; k < layout.count; k++) {
      FOR_EACH_LANE(lanes) {
        move_point(loads, lines.points, k * lanes + i, start + k * layout.step + 2 * i, 1);
      }
    }
    return;
  }
  const int64_t done = inner == 1 && layout.imaginary ? move_dense(loads, lines, start, layout) : 0;
  for (int64_t i = 0; i < lanes && done < layout.count; i++) {
    Real *line = array + line_start(plan, layout, first + i);
    for (int64_t k = done; k < layout.count; k++)
      move_point(loads, lines.points, k * lanes + i, line + k * layout.step, layout.imaginary);
  }
}

static inline void load(const FftPlan *plan, Lines lines, const Real *input, int64_t first) {
  const Layout layout = layout_of(plan, !plan->fft.is_inverse, plan->fft.input_length);
  move_lines(true, plan, lines, (Real *)input, first, layout);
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
  move_lines(false, plan, lines, output, first, layout);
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
