// A prediction's level is the number of thresholds that it exceeds. The sums are a histogram of the
// levels, with a place for false labels and then one for true labels at each. So the work for a
// batch does not grow with the number of thresholds.
#include "train/confusion.h"

#include <math.h>

#include "base/macros.h"
#include "train/loss.h"

enum { MOST_THRESHOLDS = 100000 };

static double ratio(double part, double whole) { return whole == 0 ? 0 : part / whole; }

// Gives both the same shape, with classes along the last axis. Class numbers become one-hot rows.
static void align(const MetricCall *call, Term *truth, Term *prediction) {
  Term t = call->truth, p = call->prediction;
  if (term_static_shape(p)->rank == 1) p = truth_like(p, 2);
  const Shape *shape = term_static_shape(p);
  const int64_t classes = shape->rank > 0 ? shape->dims[shape->rank - 1] : UNKNOWN;
  t = truth_like(t, shape->rank);
  const Shape *given = term_static_shape(t);
  if (classes > 1 && given->rank == shape->rank && given->dims[given->rank - 1] == 1) {
    const Term all = term_int(t->sheet, classes);
    t = MATH("cast(int(t) == Range(0, all, 1), p)", t, all, p);
  }
  if (classes == UNKNOWN || !shapes_compatible(term_static_shape(t), shape)) {
    SHEET_FAIL(t->sheet, CODE_INVALID_ARGUMENT,
               "a metric cannot compare labels of shape %s with predictions of shape %s",
               shape_text(term_static_shape(call->truth)).text, shape_text(shape).text);
  }
  *truth = t;
  *prediction = p;
}

static int64_t class_count(Term prediction) {
  const Shape *shape = term_static_shape(prediction);
  return shape->rank > 0 ? shape->dims[shape->rank - 1] : 0;
}

static Term as_rows(Term term) {
  const Term classes = term_int(term->sheet, class_count(term));
  return MATH("Reshape(term, [-1, classes])", term, classes);
}

// `levels` are float32, like `truth`.
static Term histogram(const MetricCall *call, Term truth, Term levels, int64_t level_count) {
  Sheet *sheet = truth->sheet;
  const Attr *class_id = attrs_find(call->settings, "class_id");
  Term places = as_rows(MATH("int(levels * 2 + cast(NotEqual(truth, 0), levels))", levels, truth));
  if (class_id && class_id->integer >= 0) {
    if (class_id->integer >= class_count(truth)) {
      SHEET_FAIL(sheet, CODE_INVALID_ARGUMENT, "class_id is %lld, but there are %lld classes",
                 (long long)class_id->integer, (long long)class_count(truth));
    }
    const Term column = term_int(sheet, class_id->integer);
    places = MATH("GatherV2(places, [column], 1)", places, column);
  }
  const Term weights = call->weights, size = term_int(sheet, 2 * level_count);
  Term shares = MATH("cast(OnesLike(places), truth)", places, truth);
  if (weights) shares = MATH("shares * Reshape(weights, [-1, 1])", shares, weights);
  return MATH("UnsortedSegmentSum(shares, places, size)", shares, places, size);
}

// The setting is a list, so that it may be absent. NULL if it is.
static Term threshold_of(Sheet *sheet, const Attr *setting) {
  if (!setting->count) return NULL;
  return setting->count == 1
             ? term_real(sheet, setting->reals[0])
             : SHEET_FAIL(sheet, CODE_INVALID_ARGUMENT,
                          "a score is one number, so list the metric once for each threshold");
}

Term decision_sums(const MetricCall *call) {
  Term t, p;
  align(call, &t, &p);
  Sheet *sheet = p->sheet;
  const Attr *top_k = attrs_find(call->settings, "top_k");
  Term threshold = threshold_of(sheet, attrs_find(call->settings, "thresholds")), levels = NULL;
  if (top_k && top_k->integer) {
    const Term k = term_int(sheet, top_k->integer), all = term_int(sheet, class_count(p));
    levels =
        MATH("Sum(cast(ExpandDims(TopKV2(p, k).1, -1) == Range(0, all, 1), p), -2)", p, k, all);
  } else if (!threshold) {
    threshold = term_real(sheet, 0.5);
  }
  if (threshold)
    levels = MATH(levels ? "cast(p > threshold, p) * levels" : "cast(p > threshold, p)", p,
                  threshold, levels);
  return histogram(call, t, levels, 2);
}

Term curve_sums(const MetricCall *call) {
  Term t, p;
  align(call, &t, &p);
  Sheet *sheet = p->sheet;
  const Attr *from_logits = attrs_find(call->settings, "from_logits");
  const int64_t count = setting_int(call->settings, "num_thresholds");
  if (count > MOST_THRESHOLDS)
    return SHEET_FAIL(sheet, CODE_INVALID_ARGUMENT, "num_thresholds may be at most %d",
                      MOST_THRESHOLDS);
  if (from_logits && from_logits->boolean) p = OP("Sigmoid", p);
  // The first threshold of an area is just below 0, so that its curve reaches the corner.
  const Term gaps = term_int(sheet, count - 1), lowest = term_int(sheet, call->variant == 0);
  return histogram(call, t, MATH("Maximum(Ceil(Minimum(p, 1) * gaps), lowest)", p, gaps, lowest),
                   count);
}

typedef struct {
  double of[4];  // By the first four measures.
} Counts;

// Below the first threshold, where every prediction is positive.
static Counts all_positive(const double *sums, int count) {
  Counts counts = {0};
  for (int i = 0; i < count; i++) counts.of[i % 2 ? TRUE_POSITIVES : FALSE_POSITIVES] += sums[i];
  return counts;
}

// At the threshold that the predictions of this level do not exceed.
static Counts past_level(Counts counts, const double *level) {
  counts.of[FALSE_POSITIVES] = MAX(counts.of[FALSE_POSITIVES] - level[0], 0);
  counts.of[TRUE_NEGATIVES] += level[0];
  counts.of[TRUE_POSITIVES] = MAX(counts.of[TRUE_POSITIVES] - level[1], 0);
  counts.of[FALSE_NEGATIVES] += level[1];
  return counts;
}

static double measure(Counts counts, Measure which) {
  const double *of = counts.of;
  switch (which) {
    case PRECISION: return ratio(of[TRUE_POSITIVES], of[TRUE_POSITIVES] + of[FALSE_POSITIVES]);
    case RECALL: return ratio(of[TRUE_POSITIVES], of[TRUE_POSITIVES] + of[FALSE_NEGATIVES]);
    case SPECIFICITY: return ratio(of[TRUE_NEGATIVES], of[TRUE_NEGATIVES] + of[FALSE_POSITIVES]);
    case FALL_OUT: return ratio(of[FALSE_POSITIVES], of[TRUE_NEGATIVES] + of[FALSE_POSITIVES]);
    default: return of[which];
  }
}

double decision_result(Attrs settings, int variant, const double *sums, int count) {
  (void)settings, (void)count;
  return measure((Counts){{[TRUE_NEGATIVES] = sums[0],
                           [FALSE_NEGATIVES] = sums[1],
                           [FALSE_POSITIVES] = sums[2],
                           [TRUE_POSITIVES] = sums[3]}},
                 (Measure)variant);
}

// Between two thresholds the counts change linearly, and precision does not (Davis and Goadrich).
static double area_under_precision(Counts low, Counts high) {
  const double low_chosen = low.of[TRUE_POSITIVES] + low.of[FALSE_POSITIVES];
  const double high_chosen = high.of[TRUE_POSITIVES] + high.of[FALSE_POSITIVES];
  const double gained = low.of[TRUE_POSITIVES] - high.of[TRUE_POSITIVES];
  const double slope = ratio(gained, low_chosen - high_chosen);
  const double intercept = high.of[TRUE_POSITIVES] - slope * high_chosen;
  const double logarithm = low_chosen > 0 && high_chosen > 0 ? log(low_chosen / high_chosen) : 0;
  return ratio(slope * (gained + intercept * logarithm),
               high.of[TRUE_POSITIVES] + high.of[FALSE_NEGATIVES]);
}

double area_result(Attrs settings, int variant, const double *sums, int count) {
  (void)variant;
  const bool is_roc = same_text(setting_text(settings, "curve"), "ROC");
  const char *method = setting_text(settings, "summation_method");
  const bool interpolates = same_text(method, "interpolation"),
             minors = same_text(method, "minoring");
  const Measure x = is_roc ? FALL_OUT : RECALL, y = is_roc ? RECALL : PRECISION;
  double area = 0;
  Counts low = all_positive(sums, count);
  for (int i = 2; i < count; i += 2) {
    const Counts high = past_level(low, sums + i);
    const double a = measure(low, y), b = measure(high, y);
    const double height = interpolates ? (a + b) / 2 : minors ? MIN(a, b) : MAX(a, b);
    area += interpolates && !is_roc ? area_under_precision(low, high)
                                    : (measure(low, x) - measure(high, x)) * height;
    low = high;
  }
  return area;
}

double best_at_result(Attrs settings, int variant, const double *sums, int count) {
  double best = 0;
  Counts counts = all_positive(sums, count);
  for (int i = 0; i < count; i += 2) {
    counts = past_level(counts, sums + i);
    if ((float)measure(counts, (Measure)(variant & 0xff)) >= settings.items[0].real)
      best = MAX(best, measure(counts, (Measure)(variant >> 8)));
  }
  return best;
}

// Three runs with a number for each class: those rightly chosen, all chosen, and all true. One
// probability stands for two classes, unless the score is an F-score.
Term class_sums(const MetricCall *call) {
  Term t, p;
  align(call, &t, &p);
  Sheet *sheet = p->sheet;
  t = as_rows(t);
  p = as_rows(p);
  Term threshold = threshold_of(sheet, attrs_find(call->settings, "threshold"));
  const bool is_binary = class_count(p) == 1;
  if (!threshold && is_binary) threshold = term_real(sheet, 0.5);
  const Term all = term_int(sheet, class_count(p)), weights = call->weights;
  Term chosen = MATH(threshold ? "cast(p > threshold, p)"
                               : "cast(ExpandDims(int(ArgMax(p, -1)), -1) == Range(0, all, 1), p)",
                     p, threshold, all);
  if (is_binary && !attrs_find(call->settings, "average")) {
    t = MATH("ConcatV2(1 - t, t, 1)", t);
    chosen = MATH("ConcatV2(1 - chosen, chosen, 1)", chosen);
  }
  const Term parts = MATH("ConcatV2(chosen * t, chosen, t, 1)", chosen, t);
  return MATH(weights ? "Sum(parts * Reshape(weights, [-1, 1]), 0)" : "Sum(parts, 0)", parts,
              weights);
}

double f_score_result(Attrs settings, int variant, const double *sums, int count) {
  (void)variant;
  const int classes = count / 3;
  const double *right = sums, *chosen = right + classes, *actual = chosen + classes;
  const double beta = attrs_find(settings, "beta") ? setting_real(settings, "beta") : 1;
  const char *average = setting_text(settings, "average");
  const bool is_micro = same_text(average, "micro"), is_weighted = same_text(average, "weighted");
  double total = 0, total_weight = 0;
  for (int i = 0; i < classes; i++) {
    const double size = beta * beta * actual[i] + chosen[i], weight = is_micro      ? size
                                                                      : is_weighted ? actual[i]
                                                                                    : 1;
    total += weight * ratio((1 + beta * beta) * right[i], size);
    total_weight += weight;
  }
  return ratio(total, total_weight);
}

double mean_iou_result(Attrs settings, int variant, const double *sums, int count) {
  (void)settings, (void)variant;
  const int classes = count / 3;
  const double *right = sums, *chosen = right + classes, *actual = chosen + classes;
  double total = 0, present = 0;
  for (int i = 0; i < classes; i++) {
    const double either = chosen[i] + actual[i] - right[i];
    total += ratio(right[i], either);
    present += either > 0;
  }
  return ratio(total, present);
}
