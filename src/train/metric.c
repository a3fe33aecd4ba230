// The list of metrics, and those that are made of means.
#include "train/metric.h"

#include <math.h>

#include "train/confusion.h"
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
        term_real(t->sheet, call->variant == BINARY ? call->settings.items[0].real : 0.5);
    if (rank == 1) p = truth_like(p, 2);
    t = truth_like(t, term_static_shape(p)->rank);
    return metric_mean_sums(MATH("Mean(cast(cast(p > threshold, t) == t, t), -1)", p, threshold, t),
                            call->weights);
  }
  const Term labels =
      variant == SPARSE ? term_cast(truth_like(t, rank - 1), DT_INT64) : MATH("ArgMax(t, -1)", t);
  return metric_mean_sums(MATH("cast(ArgMax(p, -1) == labels, t)", p, labels, t), call->weights);
}

static Term top_k_accuracy(const MetricCall *call) {
  const Term t = call->truth, p = call->prediction,
             k = term_int(t->sheet, setting_int(call->settings, "k"));
  const Term labels = call->variant == SPARSE
                          ? term_cast(truth_like(t, term_static_shape(p)->rank - 1), DT_INT32)
                          : MATH("int(ArgMax(t, -1))", t);
  return metric_mean_sums(
      MATH("cast(InTopKV2(Reshape(p, [-1, shape(p)[-1]]), Reshape(labels, [-1]), k), t)", p, labels,
           k, t),
      call->weights);
}

static Term squared_error(const MetricCall *call) {
  return metric_mean_sums(loss_of_samples("mse", call->truth, call->prediction), call->weights);
}

// The loss of this name is its negative.
static Term cosine_similarity(const MetricCall *call) {
  const Term losses = loss_of_samples("cosine_similarity", call->truth, call->prediction);
  return metric_mean_sums(OP("Neg", losses), call->weights);
}

static double root_of_mean(Attrs settings, int variant, const double *sums, int count) {
  return sqrt(metric_mean_result(settings, variant, sums, count));
}

// For each output: the sums of the weights, the truths, their squares and the squared errors. Each
// is two float32 parts, since the variance is a small difference of the large ones.
static Term moments(const MetricCall *call) {
  const Term prediction = term_static_shape(call->prediction)->rank == 1
                              ? truth_like(call->prediction, 2)
                              : call->prediction;
  const Shape *shape = term_static_shape(prediction);
  if (shape->rank != 2 || shape->dims[1] == UNKNOWN) {
    return SHEET_FAIL(prediction->sheet, CODE_INVALID_ARGUMENT,
                      "r2_score takes rows of a known length, not %s", shape_text(shape).text);
  }
  const Term p = term_cast(prediction, DT_DOUBLE),
             t = term_cast(truth_like(call->truth, 2), DT_DOUBLE);
  const Term weights = call->weights,
             parts = MATH("ConcatV2(OnesLike(t), t, t * t, Square(t - p), 1)", t, p);
  const Term sums =
      MATH(weights ? "Sum(parts * cast(Reshape(weights, [-1, 1]), parts), 0)" : "Sum(parts, 0)",
           parts, weights);
  const Term rounded = term_cast(sums, DT_FLOAT);
  return MATH("ConcatV2(rounded, cast(sums - cast(rounded, sums), rounded), 0)", rounded, sums);
}

static double r2_result(Attrs settings, int variant, const double *sums, int count) {
  (void)settings, (void)variant;
  enum { WEIGHT, TRUTH, SQUARE, ERROR, PARTS };
  const int outputs = count / 2 / PARTS;
  double total = 0;
  for (int i = 0; i < outputs; i++) {
    double of[PARTS];
    for (int part = 0; part < PARTS; part++)
      of[part] = sums[part * outputs + i] + sums[(PARTS + part) * outputs + i];
    const double spread = of[SQUARE] - of[TRUTH] * of[TRUTH] / of[WEIGHT];
    total += spread > 0 ? 1 - of[ERROR] / spread : of[ERROR] == 0;
  }
  return total / outputs;
}

static Term mean_loss(const MetricCall *call) {
  const Term losses =
      loss_of_samples(setting_text(call->settings, "loss"), call->truth, call->prediction);
  return metric_mean_sums(term_cast(losses, DT_FLOAT), call->weights);
}

static const MetricKind loss_metric = {{"loss", "loss: string"}, mean_loss, metric_mean_result, 0};

#define THRESHOLD "thresholds: list(float) = []"
#define CLASS "; class_id: int >= -1 = -1"
#define DECISION THRESHOLD "; top_k: int >= 0 = 0" CLASS
#define CURVE "num_thresholds: int >= 2 = 200"
#define AVERAGE "average: {'micro', 'macro', 'weighted'} = 'macro'"
#define CHOICE "threshold: list(float) = []"

static const MetricKind kinds[] = {
    {{"accuracy", ""}, accuracy, metric_mean_result, BY_SHAPES},
    {{"binary_accuracy", "threshold: float = 0.5"}, accuracy, metric_mean_result, BINARY},
    {{"categorical_accuracy", ""}, accuracy, metric_mean_result, CATEGORICAL},
    {{"sparse_categorical_accuracy", ""}, accuracy, metric_mean_result, SPARSE},
    {{"top_k_categorical_accuracy", "k: int >= 1 = 5"},
     top_k_accuracy,
     metric_mean_result,
     CATEGORICAL},
    {{"sparse_top_k_categorical_accuracy", "k: int >= 1 = 5"},
     top_k_accuracy,
     metric_mean_result,
     SPARSE},
    {{"root_mean_squared_error", ""}, squared_error, root_of_mean, 0},
    {{"r2_score", ""}, moments, r2_result, 0},
    {{"cosine_similarity", ""}, cosine_similarity, metric_mean_result, 0},
    {{"true_positives", THRESHOLD}, decision_sums, decision_result, TRUE_POSITIVES},
    {{"false_positives", THRESHOLD}, decision_sums, decision_result, FALSE_POSITIVES},
    {{"true_negatives", THRESHOLD}, decision_sums, decision_result, TRUE_NEGATIVES},
    {{"false_negatives", THRESHOLD}, decision_sums, decision_result, FALSE_NEGATIVES},
    {{"precision", DECISION}, decision_sums, decision_result, PRECISION},
    {{"recall", DECISION}, decision_sums, decision_result, RECALL},
    {{"auc", CURVE "; curve: {'ROC', 'PR'} = 'ROC'; "
                   "summation_method: {'interpolation', 'minoring', 'majoring'} = 'interpolation'; "
                   "from_logits: bool = false"},
     curve_sums,
     area_result,
     0},
    {{"precision_at_recall", "recall: float; " CURVE CLASS},
     curve_sums,
     best_at_result,
     BEST_AT(PRECISION, RECALL)},
    {{"recall_at_precision", "precision: float; " CURVE CLASS},
     curve_sums,
     best_at_result,
     BEST_AT(RECALL, PRECISION)},
    {{"sensitivity_at_specificity", "specificity: float; " CURVE CLASS},
     curve_sums,
     best_at_result,
     BEST_AT(RECALL, SPECIFICITY)},
    {{"specificity_at_sensitivity", "sensitivity: float; " CURVE CLASS},
     curve_sums,
     best_at_result,
     BEST_AT(SPECIFICITY, RECALL)},
    {{"f1_score", AVERAGE "; " CHOICE}, class_sums, f_score_result, 0},
    {{"fbeta_score", AVERAGE "; beta: float = 1; " CHOICE}, class_sums, f_score_result, 0},
    {{"mean_iou", CHOICE}, class_sums, mean_iou_result, 0},
};

static bool counts_errors(const MetricKind *kind) {
  if (kind->sums == decision_sums)
    return kind->variant == FALSE_POSITIVES || kind->variant == FALSE_NEGATIVES;
  return kind->sums == mean_loss || kind->sums == squared_error;
}

bool metric_read(const char *text, Metric *metric, Arena *arena, Error *error) {
  Attrs given = NO_ATTRS;
  if (!settings_parse(text, &metric->name, &given, arena, error)) return false;
  const bool is_loss =
      !KIND_FIND(kinds, "metric", metric->name, &(Error){0}) && loss_exists(metric->name);
  const Attr loss = string_attr("loss", text);
  metric->kind = is_loss ? &loss_metric : KIND_FIND(kinds, "metric", metric->name, error);
  if (!metric->kind) return false;
  metric->is_gain = !counts_errors(metric->kind);
  const char *own = metric->kind->head.declaration;
  const char *declaration =
      arena_format(arena, "%s%sname: string = ''; weighted: bool = false", own, *own ? "; " : "");
  if (!declaration) return out_of_memory(error);
  if (!settings_bind(metric->name, declaration, is_loss ? (Attrs){&loss, 1} : given,
                     &metric->settings, arena, error))
    return false;
  if (*setting_text(metric->settings, "name"))
    metric->name = setting_text(metric->settings, "name");
  return true;
}
