// The program that scores one batch and, in training, updates the weights.
#pragma once

#include "train/metric.h"
#include "train/optimizer.h"
#include "train/stage.h"

// What is minimized and measured.
typedef struct {
  Trainable *trainable;
  Optimizer *optimizer;  // May be NULL.
  WeightList trained;
  const char **losses;  // These two have one for each output.
  double *loss_weights;
  Metric *metrics;
  int metric_count;
} Objective;

// It must not move while it is open. A zeroed one may be closed.
typedef struct {
  Stage stage;
  // The program's one result: the batch's loss, and then each metric's sums, output by output.
  Tensor sums;
  int *sum_counts;  // Of each metric of each output.
} BatchStep;

// Records the step unless it serves these feeds already: the inputs, then a target for each output,
// and perhaps the samples' weights.
bool batch_step_prepare(BatchStep *step, const Objective *objective, bool is_training,
                        const Tensor *const *feeds, int feed_count, const SessionOptions *options,
                        Error *error);

void batch_step_close(BatchStep *step);
