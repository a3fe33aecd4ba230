// Every kind of layer: its output's shape, its number of weights, and its gradients in training.
// tests/api/keras_files_test.c has the values that Keras gives.
#include "support/test.h"

#include <math.h>

#include "autodiff/gradients.h"
#include "base/macros.h"
#include "train/network.h"
#include "train/stage.h"

enum { BATCH = 2 };

typedef struct {
  const char *text;
  const char *input, *output;  // The dimensions of one sample, as digits.
  int64_t parameter_count;
  int more_inputs;  // Each is the same as the first.
} Case;

static const Case cases[] = {
    {"Conv1D(3, 2, padding=causal, dilation_rate=2)", "52", "[?,5,3]", .parameter_count = 15},
    {"Conv2D(4, 2, groups=2, data_format=channels_first)", "234", "[?,4,2,3]",
     .parameter_count = 20},
    {"Conv3D(2, 2, strides=2, padding=same)", "3331", "[?,2,2,2,2]", .parameter_count = 18},
    {"Conv3D(4, 2, groups=2)", "2322", "[?,1,2,1,4]", .parameter_count = 36},
    {"DepthwiseConv1D(2, strides=2, depth_multiplier=2)", "52", "[?,2,4]", .parameter_count = 12},
    {"DepthwiseConv2D(2)", "332", "[?,2,2,2]", .parameter_count = 10},
    {"DepthwiseConv2D(2, padding=same, dilation_rate=3)", "452", "[?,4,5,2]",
     .parameter_count = 10},
    {"SeparableConv1D(3, 2)", "42", "[?,3,3]", .parameter_count = 13},
    {"SeparableConv2D(3, 2, padding=same)", "332", "[?,3,3,3]", .parameter_count = 17},
    {"Conv1DTranspose(2, 3, strides=2)", "31", "[?,7,2]", .parameter_count = 8},
    {"Conv2DTranspose(1, 3, strides=2, padding=same)", "222", "[?,4,4,1]", .parameter_count = 19},
    {"Conv3DTranspose(1, 2)", "2221", "[?,3,3,3,1]", .parameter_count = 9},
    {"MaxPooling1D", "52", .output = "[?,2,2]"},
    {"AveragePooling3D(padding=same)", "3321", .output = "[?,2,2,1,1]"},
    {"GlobalAveragePooling1D", "52", .output = "[?,2]"},
    {"GlobalMaxPooling3D(keepdims=true)", "2223", .output = "[?,1,1,1,3]"},
    {"LayerNormalization", "25", "[?,2,5]", .parameter_count = 10},
    {"GroupNormalization(2)", "34", "[?,3,4]", .parameter_count = 8},
    {"RMSNormalization", "5", "[?,5]", .parameter_count = 5},
    {"UnitNormalization", "5", .output = "[?,5]"},
    {"SimpleRNN(3, go_backwards=true)", "42", "[?,3]", .parameter_count = 18},
    {"GRU(3, return_sequences=true)", "42", "[?,4,3]", .parameter_count = 63},
    {"GRU(3, reset_after=false)", "42", "[?,3]", .parameter_count = 54},
    {"LSTM(3, return_sequences=true, dropout=0.2, recurrent_dropout=0.2)", "42", "[?,4,3]",
     .parameter_count = 72},
    {"ConvLSTM1D(2, 2, return_sequences=true, dropout=0.2, recurrent_dropout=0.2)", "231",
     "[?,2,2,2]", .parameter_count = 56},
    {"ConvLSTM2D(1, 2, padding=same, data_format=channels_first)", "2223", "[?,1,2,3]",
     .parameter_count = 52},
    {"Bidirectional(LSTM(3))", "42", "[?,6]", .parameter_count = 144},
    {"Bidirectional(GRU(2, return_sequences=true), merge_mode=ave)", "42", "[?,4,2]",
     .parameter_count = 72},
    {"TimeDistributed(Conv1D(2, 2))", "341", "[?,3,3,2]", .parameter_count = 6},
    {"MultiHeadAttention(2, 3, use_causal_mask=true, dropout=0.2)", "34", "[?,3,4]", 118, 1},
    {"MultiHeadAttention(1, 2, attention_axes=1, output_shape=3)", "232", "[?,2,3,3]", 27, 2},
    {"GroupedQueryAttention(2, 2, 1, use_bias=false)", "34", "[?,3,4]", 48, 1},
    {"Attention(use_scale=true)", "34", "[?,3,4]", 1, 1},
    {"AdditiveAttention", "34", "[?,3,4]", 4, 1},
    {"Average", "3", "[?,3]", 0, 2},
    {"Multiply", "3", "[?,3]", 0, 1},
    {"Concatenate(1)", "32", "[?,6,2]", 0, 1},
    {"Dot(2)", "32", "[?,3,3]", 0, 1},
    {"Permute([2, 1])", "32", .output = "[?,2,3]"},
    {"RepeatVector(2)", "3", .output = "[?,2,3]"},
    {"ZeroPadding2D([1, 0, 0, 2])", "221", .output = "[?,3,4,1]"},
    {"Cropping1D([1, 2])", "52", .output = "[?,2,2]"},
    {"UpSampling1D(3)", "22", .output = "[?,6,2]"},
    {"UpSampling2D", "221", .output = "[?,4,4,1]"},
    {"UpSampling2D(interpolation=bilinear)", "221", .output = "[?,4,4,1]"},
    {"SpatialDropout1D(0.3)", "24", .output = "[?,2,4]"},
    {"GaussianNoise(0.3)", "4", .output = "[?,4]"},
    {"GaussianDropout(0.3)", "4", .output = "[?,4]"},
    {"AlphaDropout(0.3)", "4", .output = "[?,4]"},
    {"PReLU(shared_axes=1)", "23", "[?,2,3]", .parameter_count = 3},
    {"EinsumDense('abc,cde->abde', [2, 3, 2], bias_axes=e)", "24", "[?,2,3,2]",
     .parameter_count = 26},
    {"Rescaling(2, offset=1)", "3", .output = "[?,3]"},
    {"Resizing(3, 5)", "221", .output = "[?,3,5,1]"},
    {"CenterCrop(2, 1)", "431", .output = "[?,2,1,1]"},
};

static Shape batch_of(const char *digits, int64_t batch) {
  Shape shape = SHAPE(batch);
  for (; *digits; digits++) shape.dims[shape.rank++] = *digits - '0';
  return shape;
}

// NULL after an error. The layer `before` may be NULL.
static Trainable *build(const Case *test, const char *before, Error *error) {
  Network *network = network_create(1, error);
  Link links[MOST_LAYER_OUTPUTS];
  const Shape shape = batch_of(test->input, UNKNOWN);
  bool ok = network_add_input(network, NULL, DT_FLOAT, &shape, links, error);
  for (int i = !before; ok && i < 2; i++) {
    Layer *layer = layer_create(i ? test->text : before, NO_ATTRS, error);
    const Link inputs[] = {links[0], links[0], links[0]};
    ok = layer && network_connect(network, layer, inputs, 1 + i * test->more_inputs, links, error);
    object_release((Object *)layer);
  }
  if (ok && network_finish(network, links, NULL, 1, error)) return network_trainable(network);
  object_release((Object *)network);
  return NULL;
}

static void shapes_and_weights_are_those_of_keras(void **state) {
  Error error;
  for (int c = 0; c < COUNT_OF(cases); c++) {
    Trainable *network = build(&cases[c], NULL, &error);
    assert_ok(network, &error);
    int64_t count = 0;
    for (int i = 0; i < network->weights.count; i++) {
      const Weight *weight = network->weights.items[i];
      if (weight->role == WEIGHT_LEARNED) count += shape_count(&weight->shape);
    }
    const ShapeText shape = shape_text(&network->outputs.items[0].shape);
    if (count != cases[c].parameter_count || !same_text(shape.text, cases[c].output)) {
      FAIL_TEST("%s gives %s with %d parameters", cases[c].text, shape.text, (int)count);
    }
    object_release(&network->object);
  }
}

// A loss, and its gradients for the input and for the first weight if there is one.
static void record_gradients(Stage *stage, Trainable *network, Error *error) {
  stage_open(stage, true, error);
  const Signal *output = stage_apply(stage, network);
  assert_ok(output, error);
  const Term y = output->value, loss = MATH("Sum(Sin(Reshape(y, [-1]) + 0.3), 0)", y);
  Term sources[] = {term_of_value(&stage->sheet, stage->feeds.items[0]), NULL};
  if (network->weights.count && weight_is_trained(network->weights.items[0])) {
    sources[1] = forward_handle(&stage->forward, network->weights.items[0]);
  }
  const int count = sources[1] ? 2 : 1;
  Gradient gradients[2];
  assert_ok(graph_gradients(&stage->sheet, TERMS(loss), NULL, (Terms){sources, count}, gradients),
            error);
  assert_ok(stage_finish(stage, TERMS(loss, gradients[0].values, gradients[count - 1].values),
                         &(SessionOptions){.threads = 1}),
            error);
}

static void run(const Stage *stage, const Tensor *x, Tensor results[3]) {
  Error error;
  memset(results, 0, 3 * sizeof *results);
  assert_ok(program_run(stage->program, &x, results, NULL, &error), &error);
}

// The loss with one element of the input, or else of the weight, moved by `step`.
static float loss_after(const Stage *stage, Tensor *x, Weight *weight, int64_t place, float step) {
  Error error;
  ((float *)(weight ? variable_begin_update(weight->variable, &error) : x)->data)[place] += step;
  if (weight) variable_end_update(weight->variable);
  Tensor results[3];
  run(stage, x, results);
  const float loss = *(const float *)results[0].data;
  for (int i = 0; i < 3; i++) tensor_release(&results[i]);
  return loss;
}

static void check_gradients(const Case *test, bool masks) {
  Error error;
  Trainable *network = build(test, masks ? "Masking(7)" : NULL, &error);
  assert_ok(network, &error);
  Stage stage;
  record_gradients(&stage, network, &error);
  Tensor x, results[3];
  const Shape shape = batch_of(test->input, BATCH);
  assert_ok(tensor_create(&x, DT_FLOAT, &shape, &error), &error);
  const int64_t padding = masks ? shape.dims[2] : 0;
  for (int i = 0; i < tensor_count(&x); i++) {
    ((float *)x.data)[i] = i < padding ? 7 : (float)(i * 37 % 61) / 30 - 1.01F;
  }
  run(&stage, &x, results);
  const bool has_weight = network->weights.count && weight_is_trained(network->weights.items[0]);
  for (int source = 0; source <= has_weight; source++) {
    Weight *weight = source ? network->weights.items[0] : NULL;
    for (int64_t i = source ? 0 : padding; i < tensor_count(&results[1 + source]); i += 3) {
      const float step = 0.004F, above = loss_after(&stage, &x, weight, i, step);
      const float slope = (above - loss_after(&stage, &x, weight, i, -2 * step)) / (2 * step);
      const float claimed = ((const float *)results[1 + source].data)[i];
      loss_after(&stage, &x, weight, i, step);
      if (!(fabsf(slope - claimed) < 0.01F * (1 + fabsf(slope)))) {
        FAIL_TEST("%s: gradient %d has %g at %d, not %g", test->text, source, claimed, (int)i,
                  slope);
      }
    }
  }
  for (int i = 0; i < 3; i++) tensor_release(&results[i]);
  tensor_release(&x);
  stage_close(&stage);
  object_release(&network->object);
}

static void gradients_match_finite_differences(void **state) {
  for (int c = 0; c < COUNT_OF(cases); c++) check_gradients(&cases[c], false);
}

static void gradients_pass_through_masks(void **state) {
  for (int c = 0; c < COUNT_OF(cases); c++) {
    if (strlen(cases[c].input) == 2) check_gradients(&cases[c], true);
  }
}

static void a_new_lstm_keeps_its_memory(void **state) {
  Error error;
  Trainable *network = build(&(Case){"LSTM(2)", .input = "31"}, NULL, &error);
  assert_ok(network, &error);
  const float expected[] = {0, 0, 1, 1, 0, 0, 0, 0};
  assert_memory_equal(weights_find(&network->weights, "lstm/bias")->variable->value.data, expected,
                      sizeof expected);
  object_release(&network->object);
}

static void wrong_settings_are_named(void **state) {
  static const Case wrong[] = {
      {"Conv1D(3, 2, groups=2)", "52", .output = "groups must divide"},
      {"Conv2D(3, 2)", "52", .output = "needs 4 axes"},
      {"LSTM(3)", "5", .output = "needs a batch, steps and features"},
      {"LSTM(3, dropout=1)", "52", .output = "the dropout is 1"},
      {"Bidirectional(Dense(3))", "52", .output = "must wrap"},
      {"GroupNormalization(3)", "52", .output = "3 groups do not divide 2"},
      {"LayerNormalization(axis=4)", "52", .output = "no axis 4"},
      {"MultiHeadAttention(1, 2)", "52", .output = "takes a query, a value"},
      {"Cropping1D(3)", "52", .output = "leaves nothing"},
  };
  Error error;
  for (int c = 0; c < COUNT_OF(wrong); c++) {
    assert_fails(build(&wrong[c], NULL, &error), &error, CODE_INVALID_ARGUMENT, wrong[c].output);
  }
}

TEST_MAIN(cmocka_unit_test(shapes_and_weights_are_those_of_keras),
          cmocka_unit_test(gradients_match_finite_differences),
          cmocka_unit_test(gradients_pass_through_masks),
          cmocka_unit_test(a_new_lstm_keeps_its_memory), cmocka_unit_test(wrong_settings_are_named))
