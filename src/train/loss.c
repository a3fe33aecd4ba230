// Keras's losses.
#include "train/loss.h"

#include "builder/term_control.h"
#include "train/settings.h"

typedef struct LossKind LossKind;

struct LossKind {
  KindHead head;
  // Of the truth t, the prediction p, their difference e, t as -1 or 1 in s, and its one setting a.
  const char *formula;
  Term (*compute)(Attrs settings, Term t, Term p);  // In place of a formula.
  bool takes_class_numbers;
};

// Keras too goes back to the logits of a softmax or a sigmoid, whatever "from_logits" says. That is
// exact where the probabilities round to 0 or 1. NULL where there are none.
static Term logits_of(Attrs settings, Term prediction, const char *activation) {
  const Node *node = prediction->operand.value.node;
  if (node && node_is(node, activation)) return term_of_value(prediction->sheet, node->inputs[0]);
  return setting_flag(settings, "from_logits") ? prediction : NULL;
}

// Clipping would hide logits that are given in place of probabilities, and stop their gradients.
// The margin is for rounding in 16 bits.
static Term as_probabilities(Term p, bool may_exceed_one) {
  const Term is_outside = MATH(may_exceed_one ? "p < -0.02" : "Abs(p - 0.5) > 0.52", p);
  return term_asserting(p, MATH("LogicalNot(Any(Reshape(is_outside, [-1]), 0))", is_outside),
                        "the loss takes probabilities, but a prediction lies outside 0 to 1: "
                        "give the loss from_logits=true, or end the model in a softmax or sigmoid");
}

static Term clipped(Term p) { return MATH("Minimum(Maximum(p, 1e-7), 0.9999999)", p); }

static Term smoothed(Attrs settings, Term t, Term classes) {
  const double amount = setting_real(settings, "label_smoothing");
  const Term a = term_real(t->sheet, amount), rest = term_real(t->sheet, 1 - amount);
  return amount == 0 ? t : MATH("t * rest + a / cast(classes, t)", t, rest, a, classes);
}

static Term categorical(Attrs settings, Term t, Term p) {
  const Term logits = logits_of(settings, p, "Softmax");
  if (!logits) p = as_probabilities(p, true);
  const Term logs = logits ? OP("LogSoftmax", logits)
                           : OP("Log", clipped(MATH("p / Sum(p, -1, keep_dims=true)", p)));
  t = smoothed(settings, t, MATH("shape(p)[-1]", p));
  return MATH("-Sum(t * logs, -1)", t, logs);
}

static Term sparse_categorical(Attrs settings, Term t, Term p) {
  const bool is_matrix = term_static_shape(p)->rank == 2;
  Term logits = logits_of(settings, p, "Softmax");
  if (!logits) logits = OP("Log", clipped(as_probabilities(p, false)));
  if (is_matrix) return OP("SparseSoftmaxCrossEntropyWithLogits", logits, t);
  const Term rows = MATH("Reshape(logits, [-1, shape(logits)[-1]])", logits);
  return MATH("Reshape(SparseSoftmaxCrossEntropyWithLogits(rows, Reshape(t, [-1])), shape(t))",
              rows, t);
}

static Term binary(Attrs settings, Term t, Term p) {
  const Term x = logits_of(settings, p, "Sigmoid");
  t = smoothed(settings, t, term_int(t->sheet, 2));
  if (x) return MATH("Mean(Softplus(x) - x * t, -1)", x, t);
  p = clipped(as_probabilities(p, false));
  return MATH("-Mean(t * Log(p) + (1 - t) * Log(1 - p), -1)", t, p);
}

#define SMOOTHED "from_logits: bool = false; label_smoothing: float = 0"
#define ALIASED(name, alias, text) \
  {{name, ""}, .formula = (text)}, { {alias, ""}, .formula = (text) }

static const LossKind kinds[] = {
    ALIASED("mean_squared_error", "mse", "Mean(Square(e), -1)"),
    ALIASED("mean_absolute_error", "mae", "Mean(Abs(e), -1)"),
    ALIASED("mean_absolute_percentage_error", "mape",
            "Mean(Abs(e) / Maximum(Abs(t), 1e-7), -1) * 100"),
    ALIASED("mean_squared_logarithmic_error", "msle",
            "Mean(Square(Log1p(Maximum(p, 1e-7)) - Log1p(Maximum(t, 1e-7))), -1)"),
    ALIASED("kl_divergence", "kld",
            "Sum(Minimum(Maximum(t, 1e-7), 1) * "
            "Log(Minimum(Maximum(t, 1e-7), 1) / Minimum(Maximum(p, 1e-7), 1)), -1)"),
    {{"huber", "delta: float = 1"},
     .formula =
         "Mean(SelectV2(Abs(e) <= a, Square(e) * 0.5, (Abs(e) - cast(a, e) * 0.5) * a), -1)"},
    {{"log_cosh", ""}, .formula = "Mean(e + Softplus(e * -2) - 0.6931471805599453, -1)"},
    {{"poisson", ""}, .formula = "Mean(p - t * Log(p + 1e-7), -1)"},
    {{"cosine_similarity", ""},
     .formula = "-Sum(t * p, -1) * Rsqrt(Maximum(Sum(Square(t), -1), 1e-14)) * "
                "Rsqrt(Maximum(Sum(Square(p), -1), 1e-14))"},
    {{"hinge", ""}, .formula = "Mean(Maximum(1 - s * p, 0), -1)"},
    {{"squared_hinge", ""}, .formula = "Mean(Square(Maximum(1 - s * p, 0)), -1)"},
    {{"categorical_hinge", ""}, .formula = "Maximum(Max((1 - t) * p, -1) - Sum(t * p, -1) + 1, 0)"},
    {{"binary_crossentropy", SMOOTHED}, .compute = binary},
    {{"categorical_crossentropy", SMOOTHED}, .compute = categorical},
    {{"sparse_categorical_crossentropy", "from_logits: bool = false"},
     .compute = sparse_categorical,
     .takes_class_numbers = true},
};

bool loss_check(const char *text, Error *error) {
  Arena arena = {0};
  Attrs settings;
  const bool is_valid = KIND_READ(kinds, "loss", text, &settings, &arena, error);
  arena_free(&arena);
  return is_valid;
}

bool loss_exists(const char *name) {
  Error absent;
  return KIND_FIND(kinds, "loss", name, &absent);
}

Term truth_like(Term truth, int rank) {
  const Shape *shape = term_static_shape(truth);
  if (shape->rank == rank - 1) return MATH("ExpandDims(truth, -1)", truth);
  if (shape->rank != rank + 1 || shape->dims[rank] != 1) return truth;
  return OP_WITH("Squeeze", ATTRS(ints_attr("squeeze_dims", &(int64_t){-1}, 1)), truth);
}

// Labels that are all 0 or 1 become -1 and 1.
static Term as_signs(Term t) {
  return MATH("SelectV2(All(Reshape(t * t == t, [-1]), 0), t * 2 - 1, t)", t);
}

Term loss_of_samples(const char *text, Term truth, Term prediction) {
  Sheet *sheet = truth->sheet;
  if (sheet->has_failed) return &sheet->failure;
  Attrs settings;
  const LossKind *kind = KIND_READ(kinds, "loss", text, &settings, &sheet->arena, sheet->error);
  if (!kind) return sheet_check(sheet, false), &sheet->failure;
  const bool is_sparse = kind->takes_class_numbers;
  Shape wanted = *term_static_shape(prediction);
  if (wanted.rank < 1 + is_sparse) {
    return SHEET_FAIL(sheet, CODE_INVALID_ARGUMENT, "%s cannot take predictions of shape %s",
                      kind->head.name, shape_text(&wanted).text);
  }
  wanted.rank -= is_sparse;
  Term t = term_cast(truth_like(truth, wanted.rank), is_sparse ? DT_INT64 : term_type(prediction));
  if (!shapes_compatible(term_static_shape(t), &wanted)) {
    return SHEET_FAIL(sheet, CODE_INVALID_ARGUMENT,
                      "%s needs targets of shape %s, but they have %s", kind->head.name,
                      shape_text(&wanted).text, shape_text(term_static_shape(truth)).text);
  }
  Term p = prediction;
  if (wanted.rank == 1 && !is_sparse) {  // Each number is a sample.
    t = truth_like(t, 2);
    p = truth_like(p, 2);
  }
  if (kind->compute) return kind->compute(settings, t, p);
  const Term e = OP("Sub", p, t), s = strstr(kind->formula, "s * p") ? as_signs(t) : NULL;
  const Term a = settings.count ? term_real(sheet, settings.items[0].real) : NULL;
  return MATH(kind->formula, t, p, e, s, a);
}

static Term spread_over(Term weights, Term losses) {
  const int rank = term_static_shape(losses)->rank;
  weights = term_cast(truth_like(weights, rank), term_type(losses));
  for (int i = term_static_shape(weights)->rank; i >= 0 && i < rank; i++) {
    weights = MATH("ExpandDims(weights, -1)", weights);
  }
  return MATH("BroadcastTo(weights, shape(losses))", weights, losses);
}

Term loss_weights(Term losses, Term sample_weights, Term mask) {
  const Term given = sample_weights ? spread_over(sample_weights, losses) : NULL;
  const Term kept = mask ? spread_over(mask, losses) : NULL;
  return given && kept ? OP("Mul", given, kept) : given ? given : kept;
}

Term loss_mean(Term losses, Term sample_weights, Term mask) {
  const Term weights = loss_weights(losses, sample_weights, mask);
  const Term flat =
      MATH(weights ? "Reshape(losses * weights, [-1])" : "Reshape(losses, [-1])", losses, weights);
  if (!mask) return MATH("Mean(flat, 0)", flat);
  const Term kept = spread_over(mask, losses);
  return MATH("DivNoNan(Sum(flat, 0), Sum(Reshape(kept, [-1]), 0))", flat, kept);
}
