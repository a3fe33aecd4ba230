// Forward and backward sums, in logarithms, over the labels with a blank around each.
#include "kernels/numeric/ctc_loss.h"

#include <math.h>

#include "kernels/pointwise/formula.h"

static double log_add(double a, double b) {
  const double high = a > b ? a : b, low = a > b ? b : a;
  return low == -INFINITY ? high : high + log1p(exp(low - high));
}

static void take_log_softmax(double *row, int64_t count) {
  double high = row[0], sum = 0;
  for (int64_t i = 0; i < count; i++) high = fmax(high, row[i]);
  for (int64_t i = 0; i < count; i++) sum += exp(row[i] - high);
  const double total = high + log(sum);
  for (int64_t i = 0; i < count; i++) row[i] -= total;
}

static int64_t class_of(const Alignment *alignment, int64_t state) {
  return state % 2 ? alignment->labels[state / 2] : alignment->classes - 1;
}

// The sum over the states that lead to this one, or with a direction of 1 that follow it.
static double sum_neighbours(const Alignment *alignment, const double *sums, int64_t state,
                             int64_t direction) {
  const int64_t last = 2 * alignment->label_count, near = state + direction, far = near + direction;
  double sum = alignment->merges_repeats || state % 2 == 0 ? sums[state] : -INFINITY;
  if (near >= 0 && near <= last) sum = log_add(sum, sums[near]);
  const bool skips_blank =
      state % 2 && far >= 0 && far <= last &&
      !(alignment->merges_repeats && class_of(alignment, far) == class_of(alignment, state));
  return skips_blank ? log_add(sum, sums[far]) : sum;
}

double ctc_loss(const Alignment *alignment, double *logits, double *scratch) {
  const int64_t steps = alignment->steps, classes = alignment->classes;
  const int64_t states = 2 * alignment->label_count + 1;
  for (int64_t t = 0; t < steps; t++) {
    double *row = logits + t * classes, *forward = scratch + t * states;
    take_log_softmax(row, classes);
    for (int64_t s = 0; s < states; s++) {
      const double before = t > 0   ? sum_neighbours(alignment, forward - states, s, -1)
                            : s < 2 ? 0
                                    : -INFINITY;
      forward[s] = before + row[class_of(alignment, s)];
    }
  }
  double *later = scratch + steps * states, *backward = later + states;
  const double total = states > 1 ? log_add(later[-1], later[-2]) : later[-1];
  for (int64_t t = steps - 1; t >= 0; t--) {
    double *row = logits + t * classes;
    for (int64_t s = 0; s < states; s++) {
      backward[s] = t < steps - 1     ? sum_neighbours(alignment, later, s, 1)
                    : s >= states - 2 ? 0
                                      : -INFINITY;
    }
    for (int64_t s = 0; s < states; s++) later[s] = backward[s] + row[class_of(alignment, s)];
    exponentiate_doubles(row, classes);
    for (int64_t s = 0; s < states && total != -INFINITY; s++) {
      row[class_of(alignment, s)] -= exp(scratch[t * states + s] + backward[s] - total);
    }
  }
  return -total;
}
