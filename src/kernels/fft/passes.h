// Stockham's transform, over the type Real that the including file defines.
//
// Real and imaginary parts lie apart, and the same point of several lines lies together. So every
// inner loop runs over consecutive numbers with one twiddle, and needs no shuffles.
#pragma once

#include "base/pace.h"
#include "kernels/fft/fft.h"
#include "kernels/simd/simd.h"

enum { MOST_RADIX = 7 };

typedef struct {
  Real real, imaginary;
} Point;

typedef struct {
  Real *real, *imaginary;
} Planes;

// Exchanging the parts, before and after, turns a transform into its inverse.
ALWAYS_INLINE Planes exchanged(Planes planes) { return (Planes){planes.imaginary, planes.real}; }

ALWAYS_INLINE Point point_at(Planes planes, int64_t i) {
  return (Point){planes.real[i], planes.imaginary[i]};
}

ALWAYS_INLINE void set_point(Planes planes, int64_t i, Point point) {
  planes.real[i] = point.real;
  planes.imaginary[i] = point.imaginary;
}

ALWAYS_INLINE Point rounded(Root root) { return (Point){(Real)root.real, (Real)root.imaginary}; }
ALWAYS_INLINE Point plus(Point a, Point b) {
  return (Point){a.real + b.real, a.imaginary + b.imaginary};
}
ALWAYS_INLINE Point minus(Point a, Point b) {
  return (Point){a.real - b.real, a.imaginary - b.imaginary};
}
ALWAYS_INLINE Point scaled(Point a, Real factor) {
  return (Point){a.real * factor, a.imaginary * factor};
}
ALWAYS_INLINE Point conjugated(Point a) { return (Point){a.real, -a.imaginary}; }
ALWAYS_INLINE Point times_i(Point a) { return (Point){-a.imaginary, a.real}; }

ALWAYS_INLINE Point times(Point a, Point b) {
  return (Point){a.real * b.real - a.imaginary * b.imaginary,
                 a.real * b.imaginary + a.imaginary * b.real};
}

// A transform of `radix` points, given that radix's own roots.
ALWAYS_INLINE void butterfly(int radix, Point *y, const Point *x, const Point *roots) {
  if (radix == 2) {
    y[0] = plus(x[0], x[1]);
    y[1] = minus(x[0], x[1]);
  } else if (radix == 4) {
    const Point even = plus(x[0], x[2]), odd = plus(x[1], x[3]);
    const Point straight = minus(x[0], x[2]), turned = times_i(minus(x[1], x[3]));
    y[0] = plus(even, odd);
    y[1] = minus(straight, turned);
    y[2] = minus(even, odd);
    y[3] = plus(straight, turned);
  } else {
    y[0] = x[0];
#pragma GCC unroll 3
    for (int k = 1; k <= radix / 2; k++) {
      y[0] = plus(y[0], plus(x[k], x[radix - k]));
      Point cosines = x[0], sines = {0, 0};
#pragma GCC unroll 3
      for (int j = 1; j <= radix / 2; j++) {
        const Point root = roots[j * k % radix];
        cosines = plus(cosines, scaled(plus(x[j], x[radix - j]), root.real));
        sines = plus(sines, scaled(minus(x[j], x[radix - j]), root.imaginary));
      }
      y[k] = plus(cosines, times_i(sines));
      y[radix - k] = minus(cosines, times_i(sines));
    }
  }
}

typedef struct {
  Planes target, source;
  int64_t groups;  // What is left of the length after this pass.
  int64_t run;     // The lanes, times the radixes before it.
  int64_t root_step;
  const Root *roots;
} Pass;

ALWAYS_INLINE void transform_points(int radix, Pass pass, int64_t group, int64_t i,
                                    const Point *roots, const Point *twiddles) {
  const int64_t run = pass.run;
  Point x[MOST_RADIX], y[MOST_RADIX];
#pragma GCC unroll 7
  for (int j = 0; j < radix; j++) x[j] = point_at(pass.source, (group + j * pass.groups) * run + i);
  butterfly(radix, y, x, roots);
#pragma GCC unroll 7
  for (int k = 0; k < radix; k++) {
    set_point(pass.target, (group * radix + k) * run + i, k ? times(y[k], twiddles[k]) : y[k]);
  }
}

ALWAYS_INLINE void run_pass(int radix, Pass pass) {
  Point roots[MOST_RADIX], twiddles[MOST_RADIX];
#pragma GCC unroll 7
  for (int k = 0; k < radix; k++) roots[k] = rounded(pass.roots[k * pass.groups * pass.root_step]);
  for (int64_t group = 0; group < pass.groups; group++) {
#pragma GCC unroll 7
    for (int k = 0; k < radix; k++) twiddles[k] = rounded(pass.roots[k * group * pass.root_step]);
    FOR_EACH_LANE(pass.run) { transform_points(radix, pass, group, i, roots, twiddles); }
  }
}

// The lines of a group, and as much room again.
typedef struct {
  Planes points, spare;
  int64_t lanes;
} Lines;

static inline void flip(Lines *lines) {
  *lines = (Lines){lines->spare, lines->points, lines->lanes};
}

static inline void exchange_parts(Lines *lines) { lines->points = exchanged(lines->points); }

// The length has no prime factor above 7. Its roots are every `root_step` of those given.
static inline void run_passes(Lines *lines, int64_t length, const Root *roots, int64_t root_step) {
  Pace pace = {0};
  for (int64_t stride = 1, left = length;
       left > 1 && keeps_going(&pace, 2 * length * lines->lanes);) {
    const int radix = left % 4 == 0   ? 4
                      : left % 5 == 0 ? 5
                      : left % 3 == 0 ? 3
                      : left % 2 == 0 ? 2
                                      : 7;
    left /= radix;
    const Pass pass = {lines->spare,          lines->points,      left,
                       stride * lines->lanes, stride * root_step, roots};
    switch (radix) {
      case 2: run_pass(2, pass); break;
      case 3: run_pass(3, pass); break;
      case 4: run_pass(4, pass); break;
      case 5: run_pass(5, pass); break;
      default: run_pass(7, pass); break;
    }
    flip(lines);
    stride *= radix;
  }
}

// One line is folded into a matrix, whose columns and then rows fill the lanes.
static inline void transform_smooth(Lines *lines, int64_t length, const Root *roots) {
  enum { BLOCK = 64 };  // Rows, so that both sides of the transposition stay in the cache.
  int64_t columns = lines->lanes == 1 && length >= 64 ? 16 : 1;
  while (length % columns != 0) columns--;
  if (columns == 1) {
    run_passes(lines, length, roots, 1);
    return;
  }
  const int64_t rows = length / columns;
  lines->lanes = columns;
  run_passes(lines, rows, roots, columns);
  const Planes source = lines->points, target = lines->spare;
  Pace pace = {0};
  for (int64_t block = 0; block < rows && keeps_going(&pace, columns * 8 * BLOCK); block += BLOCK) {
    for (int64_t column = 0; column < columns; column++) {
      for (int64_t row = block; row < MIN(block + BLOCK, rows); row++) {
        set_point(target, column * rows + row,
                  times(point_at(source, row * columns + column), rounded(roots[row * column])));
      }
    }
  }
  *lines = (Lines){target, source, rows};
  run_passes(lines, columns, roots, rows);
  lines->lanes = 1;
}
