// The loss of connectionist temporal classification, for one sample.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  int64_t steps, classes;  // Both are positive. The last class is the blank.
  const int32_t *labels;
  int64_t label_count;
  bool merges_repeats;
} Alignment;

// The doubles of scratch that it takes.
static inline int64_t ctc_loss_room(int64_t steps, int64_t label_count) {
  return (steps + 2) * (2 * label_count + 1);
}

// Gives the loss, and turns the [steps, classes] logits into its gradient. If no path spells the
// labels, the loss is infinite.
double ctc_loss(const Alignment *alignment, double *logits, double *scratch);
