// Accuracies, and the means of losses.
#include "train/metric.h"

#include "train/loss.h"

enum { BY_SHAPES, BINARY, CATEGORICAL, SPARSE };

Term metric_mean_sums(Term values, Term weights) {
  const Term flat = MATH("Reshape(values, [-1])", values);
  if (!weights) return MATH("[Sum(flat, 0), cast(size(flat), flat)]", flat);
  const Term shares = MATH("Reshape(weights, [-1])", weights);
  return MATH("[Sum(flat * shares, 0), Sum(shares, 0)]", flat, shares);
}

double metric_mean_result(Attrs settings, int variant, const double *sums, int count) {
  (void)settings, (void)variant, (void)count;
  return sums[1] == 0 ? 0 : sums[0] / sums[1];
}

static int accuracy_for(const Shape *truth, const Shape *prediction) {
  const int last = prediction->rank - 1;
  if (last < 1 || prediction->dims[last] == 1) return BINARY;
  return truth->rank == prediction->rank && truth->dims[last] != 1 ? CATEGORICAL : SPARSE;
}

static Term accuracy(const MetricCall *call) {
  Term t = call->truth, p = call->prediction;
  const int rank = term_static_shape(p)->rank;
  const int variant = call->variant == BY_SHAPES
                          ? accuracy_for(term_static_shape(t), term_static_shape(p))
                          : call->variant;
  if (variant == BINARY) {
    const Term threshold =
        term_real(t->sheet, call->settings.count ? call->settings.items[0].real : 0.5);
    if (rank == 1) p = truth_like(p, 2);
    t = truth_like(t, term_static_shape(p)->rank);
    return metric_mean_sums(MATH("Mean(cast(cast(p > threshold, t) == t, t), -1)", p, threshold, t),
                            call->weights);
  }
  const Term labels =
      variant == SPARSE ? term_cast(truth_like(t, rank - 1), DT_INT64) : MATH("ArgMax(t, -1)", t);
  return metric_mean_sums(MATH("cast(ArgMax(p, -1) == labels, t)", p, labels, t), call->weights);
}

static Term mean_loss(const MetricCall *call) {
  const Term losses =
      loss_of_samples(setting_text(call->settings, "loss"), call->truth, call->prediction);
  return metric_mean_sums(term_cast(losses, DT_FLOAT), call->weights);
}

static const MetricKind loss_metric = {{"loss", "loss: string"}, mean_loss, metric_mean_result, 0};

static const MetricKind kinds[] = {
    {{"accuracy", ""}, accuracy, metric_mean_result, BY_SHAPES},
    {{"binary_accuracy", "threshold: float = 0.5"}, accuracy, metric_mean_result, BINARY},
    {{"categorical_accuracy", ""}, accuracy, metric_mean_result, CATEGORICAL},
    {{"sparse_categorical_accuracy", ""}, accuracy, metric_mean_result, SPARSE},
};

bool metric_read(const char *text, Metric *metric, Arena *arena, Error *error) {
  Attrs given = NO_ATTRS;
  if (!settings_parse(text, &metric->name, &given, arena, error)) return false;
  const bool is_loss = loss_exists(metric->name);
  const Attr loss = string_attr("loss", text);
  metric->kind = is_loss ? &loss_metric : KIND_FIND(kinds, "metric", metric->name, error);
  return metric->kind &&
         settings_bind(metric->name, metric->kind->head.declaration,
                       is_loss ? (Attrs){&loss, 1} : given, &metric->settings, arena, error);
}
