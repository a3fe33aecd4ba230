// Building networks and training them, by fit, on a tape and in a graph.
#include "api/training.h"

#define LOGITS_LOSS "sparse_categorical_crossentropy(from_logits=true)"

static beck_network classifier(beck_scope s, int inputs, int hidden, uint64_t seed) {
  return beck_sequential(
      s, BECK_SHAPE(-1, inputs),
      BECK_LAYERS(beck_layer_dense(s, hidden, "relu"), beck_layer_dense(s, 10, NULL)), seed);
}

static beck_samples samples_of(beck_scope s, int count, int inputs) {
  return (beck_samples){.x = tabulate(s, BECK_SHAPE(count, inputs), noise, 1009),
                        .y = tabulate(s, BECK_SHAPE(count), cycle, 10)};
}

static beck_trainer trainer_of(beck_scope s, beck_network network, const char *optimizer) {
  return beck_trainer_create(s, network, beck_optimizer_create(s, optimizer), LOGITS_LOSS, NULL);
}

static double difference(beck_scope s, beck_tensor a, beck_tensor b) {
  const int64_t count = beck_tensor_count(s, a);
  const float *left = beck_tensor_data(s, a, BECK_FLOAT32),
              *right = beck_tensor_data(s, b, BECK_FLOAT32);
  assert_fine(s);
  assert_int_equal(beck_tensor_count(s, b), count);
  double sum = 0;
  for (int64_t i = 0; i < count; i++) sum += fabsf(left[i] - right[i]);
  return sum;
}

static double distance(beck_scope s, beck_network a, beck_network b) {
  double sum = 0;
  for (int i = 0; i < beck_network_weight_count(s, a); i++)
    sum += difference(s, weight_of(s, a, i), weight_of(s, b, i));
  assert_fine(s);
  return sum;
}

static void the_same_seed_gives_the_same_bits(void **state) {
  const beck_scope s = scope_of(state);
  const beck_samples samples = samples_of(s, 40, 784);
  const beck_fit_options options = {.steps = 100, .batch_size = 8};
  const beck_network first = classifier(s, 784, 64, 7);
  beck_fit(s, trainer_of(s, first, "Adam"), samples, &options);
  assert_true(distance(s, first, classifier(s, 784, 64, 7)) > 1);
  assert_true(distance(s, classifier(s, 784, 64, 8), classifier(s, 784, 64, 7)) > 1);
  for (int run = 1; run < 10; run++) {
    const beck_network again = classifier(s, 784, 64, 7);
    const beck_trainer trainer = trainer_of(s, again, "Adam");
    // A fit goes on where the last one stopped.
    beck_fit(s, trainer, samples, &(beck_fit_options){.steps = run, .batch_size = 8});
    beck_fit(s, trainer, samples, &(beck_fit_options){.steps = 100 - run, .batch_size = 8});
    assert_true(distance(s, first, again) == 0);
  }
}

static beck_node minimize(beck_scope s, beck_network network, beck_optimizer optimizer,
                          beck_samples samples) {
  beck_variable variables[4];
  beck_tensor logits;
  assert_int_equal(beck_network_trainable_variables(s, network, BECK_ALL(variables)), 4);
  beck_network_apply(s, network, true, &samples.x, 1, &logits, 1);
  return beck_minimize(s, optimizer, beck_loss(s, LOGITS_LOSS, samples.y, logits),
                       BECK_ALL(variables));
}

// A tape has all the gradients before it changes a weight, so it shows that the others do too.
static void fit_tape_and_graph_agree(void **state) {
  const beck_scope s = scope_of(state);
  const beck_samples samples = samples_of(s, 12, 5);
  const char *description = "SGD(0.5, momentum=0.9)";
  const beck_network fitted = classifier(s, 5, 6, 1), taped = classifier(s, 5, 6, 1),
                     recorded = classifier(s, 5, 6, 1);
  beck_fit(s, trainer_of(s, fitted, description), samples, &(beck_fit_options){.epochs = 3});
  const beck_optimizer optimizer = beck_optimizer_create(s, description);
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  const beck_node step = minimize(g, recorded, beck_optimizer_create(s, description), samples);
  const beck_session session = beck_session_create(s, graph, NULL);
  beck_session_initialize(s, session);
  for (int i = 0; i < 3; i++) {
    minimize(beck_tape_open(s), taped, optimizer, samples);
    beck_session_run(s, session, step);
  }
  assert_true(distance(s, fitted, taped) < 1e-4);
  assert_true(distance(s, fitted, recorded) > 1);
  for (int i = 0; i < 4; i++) {
    assert_true(difference(s, beck_session_fetch(s, session, weight_of(g, recorded, i)),
                           weight_of(s, taped, i)) < 1e-4);
  }
}

// Products of this size pass over zeros in a fit, and not on a tape.
static void sparse_inputs_train_as_dense_ones_do(void **state) {
  const beck_scope s = scope_of(state);
  beck_samples samples = samples_of(s, 32, 150);
  samples.x = beck_relu(s, beck_sub(s, samples.x, beck_scalar(s, 0.8)));
  const beck_network fitted = classifier(s, 150, 48, 1), taped = classifier(s, 150, 48, 1);
  beck_fit(s, trainer_of(s, fitted, "SGD(1)"), samples, NULL);
  assert_true(distance(s, fitted, taped) > 1);
  minimize(beck_tape_open(s), taped, beck_optimizer_create(s, "SGD(1)"), samples);
  assert_true(distance(s, fitted, taped) < 1e-4);
}

static void a_failed_step_changes_nothing(void **state) {
  const beck_scope s = scope_of(state);
  const beck_network network = classifier(s, 5, 6, 1);
  const beck_trainer trainer = trainer_of(s, network, "Adam");
  const beck_samples good = samples_of(s, 12, 5);
  beck_fit(s, trainer, (beck_samples){.x = good.x, .y = beck_add(s, good.y, beck_int(s, 1))}, NULL);
  assert_contains(beck_error_message(s), "step 1 of epoch 1");
  assert_error(s, BECK_INVALID_ARGUMENT, "SparseSoftmaxCrossEntropyWithLogits");
  beck_fit(s, trainer,
           (beck_samples){.x = beck_mul(s, good.x, beck_scalar(s, INFINITY)), .y = good.y}, NULL);
  assert_error(s, BECK_INVALID_ARGUMENT, "the loss is no longer finite");
  assert_true(distance(s, network, classifier(s, 5, 6, 1)) == 0);
  assert_int_equal(beck_fit(s, trainer, good, NULL).step, 1);
}

static void logits_are_not_taken_for_probabilities(void **state) {
  static const char *const losses[] = {"sparse_categorical_crossentropy",
                                       "categorical_crossentropy", "binary_crossentropy"};
  const beck_scope s = scope_of(state);
  const beck_network network = classifier(s, 5, 6, 1);
  beck_samples samples = samples_of(s, 12, 5);
  for (int i = 0; i < 3; i++) {
    beck_fit(s, beck_trainer_create(s, network, beck_optimizer_create(s, "SGD"), losses[i], NULL),
             samples, NULL);
    assert_error(s, BECK_INVALID_ARGUMENT, "from_logits=true");
    beck_loss(s, losses[i], samples.y, beck_predict(s, network, samples.x));
    assert_error(s, BECK_INVALID_ARGUMENT, "from_logits=true");
    samples.y = beck_ones(s, BECK_FLOAT32, BECK_SHAPE(12, 10));
  }
  assert_true(distance(s, network, classifier(s, 5, 6, 1)) == 0);
}

// Of one layer, on the sample (1, 2) with the target (0, 1).
static double loss_of_layer(beck_scope s, const char *layer, const char *loss) {
  const beck_network network =
      beck_sequential(s, BECK_SHAPE(-1, 2), BECK_LAYERS(beck_layer_create(s, layer)), 0);
  const beck_samples samples = {.x = BECK_TENSOR(s, BECK_FLOAT32, BECK_SHAPE(1, 2), 1, 2),
                                .y = BECK_TENSOR(s, BECK_FLOAT32, BECK_SHAPE(1, 2), 0, 1)};
  const beck_trainer judge = beck_trainer_create(s, network, (beck_optimizer){0}, loss, NULL);
  return beck_score_value(s, beck_evaluate(s, judge, samples, 0), "loss");
}

static void losses_count_what_keras_counts(void **state) {
  const beck_scope s = scope_of(state);
  assert_near(loss_of_layer(s, "Softmax", "categorical_crossentropy(from_logits=true)"),
              log(1 + exp(-1)), "one softmax");
  assert_near(loss_of_layer(s, "Identity", "categorical_crossentropy"), log(1.5),
              "shares of a sum");
  assert_near(loss_of_layer(s, "ReLU(activity_regularizer=l1(2))", "mse"), 1 + 2 * 3,
              "any layer's activity");
}

static void mistakes_are_named(void **state) {
  const beck_scope s = scope_of(state);
  static const struct {
    const char *layer, *message;
  } cases[] = {{"Dense", "'units' is missing"},
               {"Dense(0)", "at least 1"},
               {"Dense(3, unit=2)", "the settings are units, activation"},
               {"Dense(3, units=2)", "given twice"},
               {"Dense(3", "cannot read"},
               {"Dropout(1)", "layer 'dropout' (Dropout): the rate is 1"},
               {"Reshape((2, 2))", "cannot take shape [2,2]"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    beck_sequential(s, BECK_SHAPE(-1, 5), BECK_LAYERS(beck_layer_create(s, cases[i].layer)), 0);
    assert_error(s, BECK_INVALID_ARGUMENT, cases[i].message);
  }
  beck_trainer_create(s, classifier(s, 5, 6, 1), beck_optimizer_create(s, "SGD"), "mes", NULL);
  assert_error(s, BECK_NOT_FOUND, "there is no loss 'mes'");
  beck_optimizer_create(s, "Adom");
  assert_error(s, BECK_NOT_FOUND, "the choices are SGD Adam");
  beck_optimizer_create(s, "Adam(beta_1=2)");
  assert_error(s, BECK_INVALID_ARGUMENT, "'beta_1' is 2");

  const beck_trainer trainer = trainer_of(s, classifier(s, 5, 6, 1), "SGD");
  beck_fit(s, trainer, samples_of(s, 12, 4), NULL);
  assert_error(s, BECK_INVALID_ARGUMENT, "must have shape [?,5], but has [12,4]");
  beck_fit(s, trainer, (beck_samples){.x = samples_of(s, 12, 5).x, .y = samples_of(s, 11, 5).y},
           NULL);
  assert_error(s, BECK_INVALID_ARGUMENT, "has 11 samples");
  beck_fit(s, trainer, samples_of(s, 0, 5), NULL);
  assert_error(s, BECK_INVALID_ARGUMENT, "no samples");
  beck_fit(s, trainer, (beck_samples){.x = samples_of(s, 12, 5).x}, NULL);
  assert_error(s, BECK_INVALID_ARGUMENT, "no targets: set y");

  const beck_network apart = beck_network_create(s, 0);
  const beck_link x = beck_network_input(s, apart, "x", BECK_FLOAT32, BECK_SHAPE(-1, 10));
  beck_connect(s, beck_layer_dense(s, 2, NULL), x);
  beck_network_set_outputs(s, &x, 1);
  beck_fit(s, trainer_of(s, apart, "SGD"), samples_of(s, 4, 10), NULL);
  assert_error(s, BECK_INVALID_ARGUMENT, "dense/kernel");
}

static void layers_are_shared_nested_and_frozen(void **state) {
  const beck_scope s = scope_of(state);
  const beck_network base = classifier(s, 5, 6, 1), twins = beck_network_create(s, 2);
  const beck_layer body = beck_layer_from_network(s, base, "base"),
                   head = beck_layer_dense(s, 10, NULL);
  beck_layer_freeze(s, body, true);
  beck_link outputs[2];
  for (int i = 0; i < 2; i++) {
    const beck_link input = beck_network_input(s, twins, NULL, BECK_FLOAT32, BECK_SHAPE(-1, 5));
    outputs[i] = beck_connect(s, head, beck_connect(s, body, input));
  }
  beck_network_set_outputs(s, BECK_ALL(outputs));
  assert_int_equal(beck_network_weight_count(s, twins), 6);
  assert_int_equal(beck_network_trainable_variables(s, twins, NULL, 0), 2);
  assert_string_equal(beck_network_weight(s, twins, 2).name, "base/dense_1/kernel");

  const beck_samples one = samples_of(s, 12, 5);
  const beck_tensor xs[] = {one.x, one.x}, ys[] = {one.y, one.y};
  const beck_samples both = {.xs = xs, .x_count = 2, .ys = ys, .y_count = 2};
  const beck_trainer trainer =
      beck_trainer_create(s, twins, beck_optimizer_create(s, "Adam(0.1)"), LOGITS_LOSS,
                          &(beck_trainer_options){.metrics = "accuracy"});
  const double before = beck_score_value(s, beck_evaluate(s, trainer, both, 0), "loss");
  const beck_scores after = beck_fit(s, trainer, both, &(beck_fit_options){.epochs = 20}).scores;
  assert_true(beck_score_value(s, after, "loss") < before);
  assert_true(beck_score_value(s, after, "dense_accuracy") ==
              beck_score_value(s, after, "dense_1_accuracy"));
  assert_true(distance(s, base, classifier(s, 5, 6, 1)) == 0);
  beck_tensor whole[2], joined[2];
  beck_predict_all(s, twins, both.xs, 2, BECK_ALL(whole), 0);
  beck_predict_all(s, twins, both.xs, 2, BECK_ALL(joined), 5);
  assert_true(difference(s, whole[0], joined[1]) < 1e-4);
}

static bool stop_at_third_step(beck_scope s, const beck_progress *progress, void *context) {
  return progress->step < 3;
}

static void fits_stop_early(void **state) {
  const beck_scope s = scope_of(state);
  const beck_samples samples = samples_of(s, 12, 5);
  const beck_samples contrary = {.x = samples.x, .y = beck_sub(s, beck_scalar(s, 9), samples.y)};
  const beck_trainer trainer = trainer_of(s, classifier(s, 5, 32, 1), "Adam(0.1)");
  const beck_progress end =
      beck_fit(s, trainer, samples,
               &(beck_fit_options){100, .validation = contrary,
                                   .early_stopping = {4, .restore_best = true}});
  const double last = beck_score_value(s, end.scores, "val_loss");
  assert_in_range(end.epoch, 5, 10);
  assert_true(beck_score_value(s, beck_evaluate(s, trainer, contrary, 0), "loss") < last);
  assert_int_equal(beck_fit(s, trainer, samples,
                            &(beck_fit_options){9, .batch_size = 2, .on_step = stop_at_third_step})
                       .step,
                   3);
}

static void dropout_draws_anew_and_only_in_training(void **state) {
  const beck_scope s = scope_of(state);
  const beck_network network =
      beck_sequential(s, BECK_SHAPE(-1, 4000), BECK_LAYERS(beck_layer_dropout(s, 0.25F)), 1);
  const beck_tensor ones = beck_ones(s, BECK_FLOAT32, BECK_SHAPE(1, 4000));
  beck_tensor draws[2];
  for (int i = 0; i < 2; i++) beck_network_apply(s, network, true, &ones, 1, &draws[i], 1);
  assert_true(difference(s, beck_predict(s, network, ones), ones) == 0);
  // A quarter are off by 1, and the rest by a third. Two draws differ by 4/3 in 3 of 8 places.
  assert_in_range((int)difference(s, draws[0], ones), 1900, 2100);
  assert_in_range((int)difference(s, draws[0], draws[1]), 1850, 2150);
}

static beck_tensor first_kernel(beck_scope s, const char *initializer) {
  const beck_layer layer = beck_layer_create_with(
      s, "Dense(50)", BECK_ATTRS(beck_string_attr("kernel_initializer", initializer)));
  return weight_of(s, beck_sequential(s, BECK_SHAPE(-1, 200), &layer, 1, 3), 0);
}

static void initializers_have_their_variances(void **state) {
  const beck_scope s = scope_of(state);
  static const struct {
    const char *description;
    double mean_square;
  } cases[] = {{"glorot_uniform", 2 / 250.}, {"GlorotNormal", 2 / 250.},
               {"he_normal", 2 / 200.},      {"lecun_uniform", 1 / 200.},
               {"uniform", 0.01 / 12},       {"random_normal(1, 2)", 5},
               {"constant(3)", 9},           {"variance_scaling(3, fan_out)", 3 / 50.}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    const beck_tensor squares = beck_square(s, first_kernel(s, cases[i].description));
    const double mean = difference(s, squares, beck_zeros_like(s, squares)) / 10000;
    assert_true(fabs(mean / cases[i].mean_square - 1) < 0.05);
  }
  const beck_tensor q = first_kernel(s, "orthogonal");
  const beck_tensor gram =
      beck_matmul_with(s, q, q, BECK_ATTRS(beck_bool_attr("transpose_a", true)));
  for (int i = 0; i < 2500; i++)
    assert_true(fabs(beck_tensor_real(s, gram, i) - (i % 51 == 0)) < 1e-5);
}

TEST_MAIN(SCOPED(the_same_seed_gives_the_same_bits), SCOPED(fit_tape_and_graph_agree),
          SCOPED(sparse_inputs_train_as_dense_ones_do), SCOPED(a_failed_step_changes_nothing),
          SCOPED(logits_are_not_taken_for_probabilities), SCOPED(losses_count_what_keras_counts),
          SCOPED(mistakes_are_named), SCOPED(layers_are_shared_nested_and_frozen),
          SCOPED(fits_stop_early), SCOPED(dropout_draws_anew_and_only_in_training),
          SCOPED(initializers_have_their_variances))
