// Metrics, on a network that gives back its input. Batches of 3 make each add up over several.
#include "api/checks.h"

#include "base/macros.h"

typedef struct {
  const char *metric;
  double expected;
} Case;

static beck_trainer judge(beck_scope s, int64_t width, const char *loss, const char *metrics) {
  const beck_network same = beck_sequential(
      s, BECK_SHAPE(-1, width), BECK_LAYERS(beck_layer_create(s, "Activation('linear')")), 0);
  return beck_trainer_create(s, same, (beck_optimizer){0}, loss,
                             &(beck_trainer_options){.metrics = metrics});
}

static void check(beck_scope s, const char *loss, beck_samples samples, const Case *cases,
                  int count) {
  for (int i = 0; i < count; i++) {
    const beck_scores scores = beck_evaluate(
        s, judge(s, beck_tensor_shape(s, samples.x).dims[1], loss, cases[i].metric), samples, 3);
    assert_fine(s);
    if (!(fabs(scores.items[1].value - cases[i].expected) < 1e-6)) {
      FAIL_TEST("%s is %.8g, not %.8g", cases[i].metric, scores.items[1].value, cases[i].expected);
    }
  }
}

static void binary_decisions_are_counted(void **state) {
  const beck_scope s = scope_of(state);
  beck_samples samples = {
      .x = BECK_TENSOR(s, BECK_FLOAT32, BECK_SHAPE(5, 1), 0, 0.6, 0.3, 0.9, 0.4),
      .y = BECK_INTS(s, 0, 0, 1, 1, 1)};
  // Of the 6 pairs of a false and a true label, 4 are in the right order.
  const Case cases[] = {{"true_positives", 1},
                        {"false_positives", 1},
                        {"true_negatives", 1},
                        {"false_negatives", 2},
                        {"precision", 0.5},
                        {"Recall", 1.0 / 3},
                        {"recall(0.35)", 2.0 / 3},
                        {"precision(0.95)", 0},
                        {"AUC", 4.0 / 6},
                        {"auc(3)", 5.0 / 12},
                        {"auc(3, summation_method=minoring)", 1.0 / 6},
                        {"auc(3, summation_method=majoring)", 2.0 / 3},
                        {"auc(curve=PR)", 1 - log(2) / 3},
                        {"auc(from_logits=true)", 4.0 / 6},
                        {"precision_at_recall(0.5)", 0.75},
                        {"recall_at_precision(0.8)", 1.0 / 3},
                        {"sensitivity_at_specificity(0.5)", 1},
                        {"specificity_at_sensitivity(0.3)", 1},
                        {"f1_score", 0.4},
                        {"cosine_similarity", 0.6},
                        {"fbeta_score(beta=2)", 5.0 / 14},
                        {"mean_iou", 0.25}};
  check(s, "binary_crossentropy", samples, cases, COUNT_OF(cases));
  samples.weights = BECK_FLOATS(s, 1, 3, 0, 2, 1);
  check(s, "binary_crossentropy", samples,
        (Case[]){{"precision", 0.5},
                 {"precision(weighted=true)", 0.4},
                 {"auc(weighted=true)", 9.0 / 12},
                 {"f1_score(weighted=true)", 0.5}},
        4);
}

static void classes_are_counted_from_numbers_or_one_hot_rows(void **state) {
  const beck_scope s = scope_of(state);
  beck_samples samples = {.x = BECK_TENSOR(s, BECK_FLOAT32, BECK_SHAPE(4, 3), 0.7, 0.2, 0.1, 0.6,
                                           0.3, 0.1, 0.1, 0.8, 0.1, 0.45, 0.35, 0.2),
                          .y = BECK_INTS(s, 0, 1, 1, 2)};
  const Case cases[] = {{"precision", 2.0 / 3},
                        {"precision(class_id=0)", 0.5},
                        {"recall(top_k=2)", 0.75},
                        {"precision(0.25, top_k=2)", 0.5},
                        {"f1_score", (0.5 + 2.0 / 3) / 3},
                        {"f1_score(micro)", 0.5},
                        {"f1_score(weighted)", (0.5 + 4.0 / 3) / 4},
                        {"mean_iou", (1.0 / 3 + 0.5) / 3}};
  check(s, "sparse_categorical_crossentropy", samples, cases, COUNT_OF(cases));
  check(s, "sparse_categorical_crossentropy", samples,
        &(Case){"sparse_top_k_categorical_accuracy(2)", 0.75}, 1);
  samples.y = BECK_TENSOR(s, BECK_FLOAT32, BECK_SHAPE(4, 3), 1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 1);
  check(s, "categorical_crossentropy", samples, cases, COUNT_OF(cases));
  check(s, "categorical_crossentropy", samples, &(Case){"top_k_categorical_accuracy(k=2)", 0.75},
        1);
  beck_evaluate(s, judge(s, 3, "mse", "recall(class_id=3)"), samples, 0);
  assert_error(s, BECK_INVALID_ARGUMENT, "class_id is 3, but there are 3 classes");
}

static void regression_is_scored_far_from_zero(void **state) {
  const beck_scope s = scope_of(state);
  const beck_samples samples = {
      .x = BECK_TENSOR(s, BECK_FLOAT32, BECK_SHAPE(4, 1), 10001, 10002, 10003, 10006),
      .y = BECK_FLOATS(s, 10001, 10002, 10003, 10004)};
  check(s, "mse", samples, (Case[]){{"root_mean_squared_error", 1}, {"r2_score", 1 - 4.0 / 5}}, 2);
  const beck_scores scores =
      beck_evaluate(s, judge(s, 1, "mse", "recall(name=low), r2_score(name=fit)"), samples, 0);
  assert_true(fabs(beck_score_value(s, scores, "fit") - 0.2) < 1e-6);
}

TEST_MAIN(SCOPED(binary_decisions_are_counted),
          SCOPED(classes_are_counted_from_numbers_or_one_hot_rows),
          SCOPED(regression_is_scored_far_from_zero))
