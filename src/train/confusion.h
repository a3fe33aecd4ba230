// Metrics that count right and wrong decisions: precision, recall, AUC, F-scores and their like.
#pragma once

#include "train/metric.h"

// The variants of the kinds below.
typedef enum {
  TRUE_POSITIVES,
  FALSE_POSITIVES,
  TRUE_NEGATIVES,
  FALSE_NEGATIVES,
  PRECISION,
  RECALL,
  SPECIFICITY,
  FALL_OUT,
} Measure;

// The variant of the best of one measure where another reaches the first setting.
#define BEST_AT(best, given) ((best) << 8 | (given))

// At one threshold.
Term decision_sums(const MetricCall *call);
double decision_result(Attrs settings, int variant, const double *sums, int count);

// At evenly spaced thresholds.
Term curve_sums(const MetricCall *call);
double area_result(Attrs settings, int variant, const double *sums, int count);
double best_at_result(Attrs settings, int variant, const double *sums, int count);

// For each class.
Term class_sums(const MetricCall *call);
double f_score_result(Attrs settings, int variant, const double *sums, int count);
double mean_iou_result(Attrs settings, int variant, const double *sums, int count);
