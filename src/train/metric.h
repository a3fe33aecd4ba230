// Metrics, with Keras's names. Each batch gives a few sums, which add up over an epoch.
#pragma once

#include "builder/term.h"
#include "train/settings.h"

typedef struct {
  Attrs settings;
  int variant;
  Term truth;  // float32, as the data has it: it may be class numbers.
  Term prediction;
  Term weights;  // Of the samples, with the shape of their losses. May be NULL.
} MetricCall;

typedef struct {
  KindHead head;
  Term (*sums)(const MetricCall *call);  // A float32 vector whose length is known.
  double (*result)(Attrs settings, int variant, const double *sums, int count);
  int variant;
} MetricKind;

typedef struct {
  const MetricKind *kind;
  Attrs settings;
  const char *name;  // Without the settings, unless one of them is a `name`.
  bool is_gain;      // Higher is better.
} Metric;

// `text` is as for settings_parse: "accuracy", "precision(thresholds=0.3)". Any other name of a
// loss gives its mean. The result is in the arena.
bool metric_read(const char *text, Metric *metric, Arena *arena, Error *error);

// The two functions of a metric that is a weighted mean. `weights` may be NULL.
Term metric_mean_sums(Term values, Term weights);
double metric_mean_result(Attrs settings, int variant, const double *sums, int count);
