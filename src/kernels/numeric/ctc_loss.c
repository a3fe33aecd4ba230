// Forward and backward sums, in logarithms, over the labels with a blank around each.
#include "kernels/numeric/ctc_loss.h"

#include <math.h>

#include "base/pace.h"
#include "kernels/pointwise/formula.h"
#include "kernels/pointwise/special.h"
#include "kernels/softmax.h"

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
  const int64_t states = 2 * alignment->label_count + 1, cost = 100 * states + 10 * classes;
  Pace pace = {0};
  for (int64_t t = 0; t < steps; t++) {
    double *row = logits + t * classes, *forward = scratch + t * states;
    if (!keeps_going(&pace, cost)) return NAN;
    softmax(DT_DOUBLE, row, row, 1, classes, true, 1);
    for (int64_t s = 0; s < states; s++) {
      const double before = t > 0   ? sum_neighbours(alignment, forward - states, s, -1)
                            : s < 2 ? 0
                                    : -INFINITY;
      forward[s] = before + row[class_of(alignment, s)];
    }
  }
  double *later = scratch + steps * states, *backward = later + states;
  const double total = states > 1 ? log_add(later[-1], later[-2]) : later[-1];
  for (int64_t t = steps - 1; t >= 0 && keeps_going(&pace, cost); t--) {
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
