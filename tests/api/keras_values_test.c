// Optimizers, losses, activations and whole fits give the values that Keras 3.15 gave.
#include "api/training.h"
#include "base/macros.h"

// Ten steps, where a variable's gradient is its value plus a wave.
static void optimizers_match(void **state) {
  static const struct {
    const char *description;
    double ends[3];
  } cases[] = {
      {"SGD(0.1)", {0.024454519, 0.30390999, 0.24301475}},
      {"SGD(0.1, momentum=0.9)", {-0.33997205, -0.48654833, -0.58178455}},
      {"SGD(0.1, momentum=0.8, nesterov=true)", {-0.27514023, -0.14736012, -0.2869103}},
      {"Adam", {0.47196928, 0.80065435, 0.90087062}},
      {"Adam(0.1, amsgrad=true, beta_2=0.5)", {-0.020004876, 0.2378244, 0.28958231}},
      {"AdamW(0.1)", {-0.081214271, 0.1559328, 0.1813786}},
      {"Adamax(0.1)", {0.014338393, 0.34397918, 0.33651489}},
      {"Nadam(0.1)", {0.03624795, 0.37180001, 0.39984837}},
      {"Adagrad(0.1)", {0.16888568, 0.53002006, 0.5796572}},
      {"Adadelta(9.0)", {0.38915303, 0.74458915, 0.83044052}},
      {"RMSprop(0.1)", {-0.19512153, 0.19999696, 0.10967525}},
      {"RMSprop(0.05, momentum=0.5)", {-0.15599093, 0.10810095, 0.078558795}},
      {"RMSprop(0.1, centered=true)", {-0.21123742, 0.17309539, 0.071859024}},
      {"Ftrl(0.1)", {-0.018264085, 0.42676032, 0.45144725}},
      {"Ftrl(0.3, -0.7, 0.2, 0.9, 0.2, 0.1, 0.3)", {-0.088888779, 0.16506405, 0.12555388}},
      {"SGD(0.1, weight_decay=0.2, clipvalue=0.5)", {0.16437969, 0.47400847, 0.46666896}},
      {"SGD(0.1, clipnorm=0.7)", {0.19704828, 0.5421645, 0.48220238}},
      {"SGD(0.1, global_clipnorm=0.7)", {0.24572676, 0.59913152, 0.61736131}},
      {"SGD(0.1, schedule=exponential_decay(3, 0.5, staircase=true))",
       {0.17560495, 0.43710777, 0.43452847}},
      {"SGD(0.1, schedule=inverse_time_decay(3, 0.5))", {0.15837409, 0.4061088, 0.40112242}},
      {"SGD(0.1, schedule=polynomial_decay(4, 0.01, 2, cycle=true))",
       {0.28926268, 0.51497054, 0.55972564}},
      {"SGD(0.1, schedule=cosine_decay(5, 0.1, 0.3, 3))", {0.20478606, 0.20393391, 0.29016289}},
      {"SGD(0.1, schedule=cosine_decay_restarts(3, 2.5, 0.8))",
       {0.27912214, 0.39992788, 0.4702473}},
      {"SGD(0.1, schedule=piecewise_constant_decay([2, 6], [0.2, 0.1, 0.05]))",
       {0.0044857282, 0.19819975, 0.14569327}},
  };
  const beck_scope s = scope_of(state);
  const beck_shape shapes[] = {BECK_SHAPE(2), BECK_SHAPE(1)};
  for (int c = 0; c < COUNT_OF(cases); c++) {
    const beck_optimizer optimizer = beck_optimizer_create(s, cases[c].description);
    const beck_variable variables[] = {
        beck_variable_create(s, "a", tabulate(s, shapes[0], wave, 0.5)),
        beck_variable_create(s, "b", tabulate(s, shapes[1], wave, 2))};
    for (int step = 0; step < 10; step++) {
      beck_tensor gradients[2];
      for (int i = 0; i < 2; i++) {
        gradients[i] = beck_add(s, beck_variable_read(s, variables[i]),
                                tabulate(s, shapes[i], wave, step + i));
      }
      beck_optimizer_apply(s, optimizer, variables, gradients, NULL, 2);
    }
    assert_fine(s);
    for (int i = 0; i < 3; i++) {
      assert_near(beck_tensor_real(s, beck_variable_read(s, variables[i / 2]), i % 2),
                  cases[c].ends[i], cases[c].description);
    }
  }
}

static void losses_match(void **state) {
  static const struct {
    const char *description;
    double mean;
  } cases[] = {
      {"mse", 0.34875},
      {"mae", 0.50833333},
      {"mape", 3.0833334e+08},
      {"msle", 0.17418447},
      {"kl_divergence", 1.329627},
      {"huber(delta=0.5)", 0.14416666},
      {"log_cosh", 0.15709552},
      {"poisson", 0.88487649},
      {"cosine_similarity", -0.47128811},
      {"hinge", 1.175},
      {"squared_hinge", 1.6320832},
      {"categorical_hinge", 1.275},
      {"binary_crossentropy", 1.1242727},
      {"binary_crossentropy(from_logits=true, label_smoothing=0.2)", 0.79750812},
      {"categorical_crossentropy", 1.6108644},
      {"categorical_crossentropy(from_logits=true, label_smoothing=0.2)", 1.1770864},
  };
  const beck_scope s = scope_of(state);
  const beck_tensor truth = BECK_TENSOR(s, BECK_FLOAT32, BECK_SHAPE(2, 3), 0, 1, 0, 1, 0, 0);
  const beck_tensor prediction =
      BECK_TENSOR(s, BECK_FLOAT32, BECK_SHAPE(2, 3), 0.2, 0.7, 0.4, 0.1, 0.95, 0.3);
  for (int c = 0; c < COUNT_OF(cases); c++) {
    const beck_tensor loss = beck_loss(s, cases[c].description, truth, prediction);
    assert_fine(s);
    assert_near(beck_tensor_real(s, loss, 0), cases[c].mean, cases[c].description);
  }
}

static void activations_match(void **state) {
  static const struct {
    const char *description;
    double outputs[3];
  } cases[] = {
      {"relu", {0, 0.30000001, 2}},
      {"relu6", {0, 0.30000001, 2}},
      {"leaky_relu", {-0.30000001, 0.30000001, 2}},
      {"elu", {-0.77686983, 0.30000001, 2}},
      {"elu(alpha=0.5)", {-0.38843492, 0.30000001, 2}},
      {"celu(alpha=0.5)", {-0.47510648, 0.30000001, 2}},
      {"selu", {-1.3658143, 0.31521031, 2.101402}},
      {"gelu", {-0.10021082, 0.18537343, 1.9544997}},
      {"gelu(approximate=true)", {-0.10042843, 0.18537092, 1.9545977}},
      {"sigmoid", {0.18242551, 0.57444257, 0.88079709}},
      {"hard_sigmoid", {0.25, 0.55000001, 0.83333331}},
      {"log_sigmoid", {-1.7014133, -0.55435526, -0.126928}},
      {"tanh", {-0.90514821, 0.29131261, 0.96402758}},
      {"hard_tanh", {-1, 0.30000001, 1}},
      {"tanh_shrink", {-0.59485179, 0.0086874068, 1.0359724}},
      {"silu", {-0.27363828, 0.17233278, 1.7615942}},
      {"hard_silu", {-0.375, 0.16500001, 1.6666666}},
      {"mish", {-0.2980997, 0.20800136, 1.943959}},
      {"softplus", {0.20141329, 0.85435528, 2.1269281}},
      {"softsign", {-0.60000002, 0.23076925, 0.66666669}},
      {"squareplus", {0.5, 1.1611874, 2.4142137}},
      {"hard_shrink", {-1.5, 0, 2}},
      {"soft_shrink", {-1, 0, 1.5}},
      {"exponential", {0.22313017, 1.3498589, 7.3890562}},
      {"softmax", {0.024897238, 0.15061951, 0.82448328}},
      {"log_softmax", {-3.6929984, -1.8929985, -0.19299839}},
  };
  const beck_scope s = scope_of(state);
  for (int c = 0; c < COUNT_OF(cases); c++) {
    const beck_layer layer = beck_layer_create_with(
        s, "Activation", BECK_ATTRS(beck_string_attr("activation", cases[c].description)));
    const beck_tensor y =
        beck_predict(s, beck_sequential(s, BECK_SHAPE(-1, 3), &layer, 1, 0),
                     BECK_TENSOR(s, BECK_FLOAT32, BECK_SHAPE(1, 3), -1.5, 0.3, 2));
    assert_fine(s);
    for (int i = 0; i < 3; i++)
      assert_near(beck_tensor_real(s, y, i), cases[c].outputs[i], cases[c].description);
  }
}

typedef struct {
  double training_loss, loss, prediction, accuracy;
} Outcome;

// Two epochs over ten weighted samples, from weights that are waves.
static void check_fit(beck_scope s, beck_network network, const char *optimizer, const char *loss,
                      beck_samples samples, Outcome expected) {
  for (int i = 0; i < beck_network_weight_count(s, network); i++) {
    const beck_weight weight = beck_network_weight(s, network, i);
    const beck_tensor start = tabulate(s, beck_tensor_shape(s, weight_of(s, network, i)), wave, i);
    if (weight.is_trainable)
      beck_variable_assign(s, weight.variable, beck_mul(s, start, beck_scalar(s, 0.5)));
  }
  const beck_trainer trainer =
      beck_trainer_create(s, network, beck_optimizer_create(s, optimizer), loss,
                          &(beck_trainer_options){.metrics = "accuracy"});
  beck_samples weighted = samples;
  weighted.weights = beck_add(s, tabulate(s, BECK_SHAPE(10), wave, 1), beck_scalar(s, 1.5));
  const beck_scores scores =
      beck_fit(s, trainer, weighted, &(beck_fit_options){2, .batch_size = 4, .keep_order = true})
          .scores;
  assert_fine(s);
  assert_near(beck_score_value(s, scores, "loss"), expected.training_loss, optimizer);
  assert_near(beck_score_value(s, scores, "accuracy"), expected.accuracy, optimizer);
  assert_near(beck_score_value(s, beck_evaluate(s, trainer, samples, 4), "loss"), expected.loss,
              optimizer);
  const beck_tensor y = beck_predict(s, network, samples.x);
  assert_near(beck_tensor_real(s, y, beck_tensor_shape(s, y).dims[1]), expected.prediction,
              optimizer);
}

static void a_convolutional_fit_matches(void **state) {
  const beck_scope s = scope_of(state);
  const beck_layer layers[] = {
      beck_layer_create(s, "Conv2D(5, 3, padding='same', activation='relu')"),
      beck_layer_max_pooling2d(s, 2),
      beck_layer_conv2d(s, 4, 2, "relu"),
      beck_layer_create(s, "MaxPooling2D(padding='same')"),
      beck_layer_create(s, "BatchNormalization(momentum=0.8)"),
      beck_layer_flatten(s),
      beck_layer_create(s, "Dense(3, 'softmax', kernel_regularizer=L1L2(0.01, 0.02))")};
  check_fit(s, beck_sequential(s, BECK_SHAPE(-1, 7, 6, 2), BECK_ALL(layers), 0), "SGD(0.05, 0.5)",
            "sparse_categorical_crossentropy",
            (beck_samples){.x = tabulate(s, BECK_SHAPE(10, 7, 6, 2), noise, 101),
                           .y = tabulate(s, BECK_SHAPE(10), cycle, 3)},
            (Outcome){1.5548707, 0.98588169, 0.1787129, 0.7});
}

static double square_cycle(int64_t i, double period) { return cycle(i * i, period); }

// Rows repeat within a batch. Keras was given the dense gradient, where they are summed.
static void fits_of_an_embedding_match(void **state) {
  static const struct {
    const char *optimizer;
    Outcome outcome;
  } cases[] = {
      {"SGD(0.1)", {1.1930306, 0.71559864, 0.59416217, 0.5}},
      {"Adagrad(0.1)", {1.1354568, 0.69954449, 0.55105263, 0.5}},
      {"Adam(0.1)", {1.0317388, 0.68149221, 0.46496904, 0.5}},
  };
  const beck_scope s = scope_of(state);
  for (int c = 0; c < COUNT_OF(cases); c++) {
    const beck_layer layers[] = {beck_layer_embedding(s, 7, 2), beck_layer_flatten(s),
                                 beck_layer_dense(s, 1, "sigmoid")};
    check_fit(s, beck_sequential(s, BECK_SHAPE(-1, 3), BECK_ALL(layers), 0), cases[c].optimizer,
              "binary_crossentropy",
              (beck_samples){.x = tabulate(s, BECK_SHAPE(10, 3), square_cycle, 7),
                             .y = tabulate(s, BECK_SHAPE(10), cycle, 2)},
              cases[c].outcome);
  }
}

TEST_MAIN(SCOPED(optimizers_match), SCOPED(losses_match), SCOPED(activations_match),
          SCOPED(a_convolutional_fit_matches), SCOPED(fits_of_an_embedding_match))
