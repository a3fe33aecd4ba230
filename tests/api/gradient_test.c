// Gradients through the C API. Most tests run twice: on a tape, and in a graph.
#include "api/checks.h"

typedef struct {
  beck_scope s;  // Ops are applied here.
  beck_graph graph;
} Place;

static beck_tensor value_of(Place place, beck_tensor tensor) {
  if (!place.graph.id) return tensor;
  const beck_session session = beck_session_create(place.s, place.graph, NULL);
  beck_session_initialize(place.s, session);
  return beck_session_fetch(place.s, session, tensor);
}

static void check_numbers(Place place, beck_tensor tensor, const double *expected, int count) {
  const beck_tensor value = value_of(place, tensor);
  assert_fine(place.s);
  assert_int_equal(beck_tensor_count(place.s, value), count);
  for (int i = 0; i < count; i++)
    assert_float_equal(beck_tensor_real(place.s, value, i), expected[i], 1e-5);
}

#define assert_numbers(place, tensor, ...) \
  check_numbers(place, tensor, BECK_ARRAY(double, __VA_ARGS__))

static beck_tensor leaf(Place place, beck_tensor value) { return beck_identity(place.s, value); }

#define VECTOR(place, ...) leaf(place, BECK_FLOATS((place).s, __VA_ARGS__))

#define TWICE(name)                                                         \
  static void name##_at(Place place, beck_scope s);                         \
  static void name(void **state) {                                          \
    const beck_scope outer = scope_of(state), tape = beck_tape_open(outer); \
    name##_at((Place){.s = tape}, tape);                                    \
    const beck_graph graph = beck_graph_create(outer);                      \
    const beck_scope g = beck_tape_open(beck_graph_scope(outer, graph));    \
    name##_at((Place){g, graph}, g);                                        \
  }                                                                         \
  static void name##_at(Place place, beck_scope s)

TWICE(slices_and_gathers_count_each_use) {
  const beck_tensor x = leaf(place, beck_ones(s, BECK_FLOAT32, BECK_SHAPE(6, 8)));
  const beck_tensor ys[] = {
      beck_strided_slice_with(
          s, x, BECK_INTS(s, 1, 0), BECK_INTS(s, 5, 0), BECK_INTS(s, 2, -1),
          BECK_ATTRS(beck_int_attr("begin_mask", 2), beck_int_attr("end_mask", 2))),
      beck_slice(s, x, BECK_INTS(s, 1, 2), BECK_INTS(s, 2, 3)),
      beck_gather(s, x, BECK_INTS(s, 0, 2, 2), 0)};
  double expected[3][48];
  for (int i = 0; i < 48; i++) {
    const int row = i / 8, column = i % 8;
    expected[0][i] = row == 1 || row == 3;
    expected[1][i] = row >= 1 && row < 3 && column >= 2 && column < 5;
    expected[2][i] = row == 2 ? 2 : row == 0;
  }
  for (int i = 0; i < 3; i++) check_numbers(place, beck_gradient(s, ys[i], x), expected[i], 48);
}

TWICE(gradients_have_gradients) {
  const beck_tensor x = VECTOR(place, 2, 3);
  beck_tensor y = beck_mul(s, beck_square(s, x), beck_square(s, x));
  assert_numbers(place, y = beck_gradient(s, y, x), 32, 108);
  assert_numbers(place, y = beck_gradient(s, y, x), 48, 108);
  assert_numbers(place, beck_gradient(s, y, x), 48, 72);
}

static void an_outer_tape_sees_an_inner_one(void **state) {
  const Place outer = {.s = beck_tape_open(scope_of(state))};
  const beck_scope inner = beck_tape_open(outer.s);
  const beck_tensor x = BECK_FLOATS(scope_of(state), 3);
  const beck_tensor slope = beck_gradient(inner, beck_mul(inner, x, beck_square(inner, x)), x);
  beck_move(outer.s, slope);
  beck_scope_close(inner);
  assert_numbers(outer, beck_gradient(outer.s, slope, x), 18);
}

static void a_tape_keeps_what_wrapped_memory_held(void **state) {
  const Place place = {.s = beck_tape_open(scope_of(state))};
  float memory = 3;
  const beck_tensor x =
      beck_tensor_wrap(place.s, BECK_FLOAT32, BECK_SCALAR, &memory, sizeof memory, NULL, NULL);
  const beck_tensor y = beck_square(place.s, x);
  memory = 100;
  assert_numbers(place, beck_gradient(place.s, y, x), 6);
}

TWICE(seeds_weigh_the_values) {
  const beck_tensor xs[] = {VECTOR(place, 1, 2), VECTOR(place, 5)};
  const beck_tensor ys[] = {beck_square(s, xs[0]), xs[0]};
  beck_tensor seeds[] = {BECK_FLOATS(s, 10, 100), beck_scalar(s, 1)}, gradients[2];
  const beck_gradient_request request = {BECK_ALL(ys), BECK_ALL(xs), seeds, true};
  beck_differentiate(s, &request, gradients, NULL);
  assert_numbers(place, gradients[0], 21, 401);
  assert_int_equal(gradients[1].id, 0);
  seeds[0] = VECTOR(place, 1, 2, 3);
  beck_differentiate(s, &request, gradients, NULL);
  assert_error(s, BECK_INVALID_ARGUMENT, "a seed is float32 [3], but must be float32 [2]");
}

TWICE(a_table_keeps_a_sparse_gradient) {
  const beck_variable table =
      beck_variable_create(s, "table", beck_ones(s, BECK_FLOAT32, BECK_SHAPE(4, 1)));
  const beck_tensor handle = beck_variable_resource(s, table);
  const beck_tensor picked = beck_resource_gather(s, handle, BECK_INTS(s, 3, 1), BECK_FLOAT32);
  const beck_tensor y =
      beck_add(s, picked, beck_gather(s, beck_variable_read(s, table), BECK_INTS(s, 3), 0));
  beck_tensor values, rows;
  beck_differentiate(s, &(beck_gradient_request){&y, 1, .xs = &handle, .x_count = 1}, &values,
                     &rows);
  assert_numbers(place, rows, 3, 3, 1);
  assert_numbers(place, values, 2, 1, 1);
  assert_numbers(place, beck_gradient(s, y, handle), 0, 1, 0, 3);
  const beck_tensor corner = beck_resource_gather_nd(s, handle, BECK_INTS(s, 0, 0), BECK_FLOAT32);
  beck_variable_gradients(s, beck_add(s, y, corner), &table, 1, &values);
  assert_numbers(place, values, 2, 1, 0, 3);
}

TWICE(some_ops_stop_gradients) {
  const beck_tensor x = VECTOR(place, 0.2, 0.4, 0.6);
  assert_numbers(place, beck_gradient(s, beck_mul(s, x, beck_stop_gradient(s, x)), x), 0.2, 0.4,
                 0.6);
  beck_gradient(
      s, beck_prevent_gradient_with(s, x, BECK_ATTRS(beck_string_attr("message", "not here"))), x);
  assert_error(s, BECK_NOT_FOUND, "not here");
  const beck_tensor ruleless = beck_zeta(s, beck_add(s, x, beck_scalar(s, 1)), x);
  beck_gradient(s, ruleless, x);
  assert_error(s, BECK_NOT_FOUND, "the gradient of Zeta");
  assert_numbers(place, beck_gradient(s, beck_add(s, x, beck_stop_gradient(s, ruleless)), x), 1, 1,
                 1);
  beck_gradient(s, beck_argmax(s, x, 0), x);
  assert_error(s, BECK_INVALID_ARGUMENT, "not int64");
}

static void a_loss_that_left_the_tape_is_not_connected(void **state) {
  const beck_scope s = scope_of(state), tape = beck_tape_open(s);
  const char *const names[] = {"w1", "b1", "w2", "b2"};
  beck_variable variables[4];
  beck_tensor loss = beck_scalar(tape, 1), gradients[4];
  for (int i = 0; i < 4; i++) {
    variables[i] = beck_variable_create(s, names[i], beck_scalar(s, 2));
    loss = beck_mul(tape, loss, beck_variable_read(tape, variables[i]));
  }
  beck_variable_gradients(tape, beck_scalar(tape, beck_tensor_real(tape, loss, 0)),
                          BECK_ALL(variables), gradients);
  assert_error(s, BECK_INVALID_ARGUMENT, "the loss is not connected to 'w1', 'b1', 'w2', 'b2'");
  beck_variable_gradients(s, loss, BECK_ALL(variables), gradients);
  assert_error(s, BECK_INVALID_ARGUMENT, "beck_tape_open");
  beck_variable_gradients(tape, loss, BECK_ALL(variables), gradients);
  assert_prints(s, gradients[3], "float32 [] = 8");
}

static void round_off(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs,
                      void *context) {
  outputs[0] = beck_round(s, inputs[0]);
}

// dy * y + x * factor.
static void made_up(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs, void *factor) {
  outputs[0] = beck_add(s, beck_mul(s, inputs[2], inputs[1]),
                        beck_mul(s, inputs[0], *(beck_tensor *)factor));
}

static void too_short(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs,
                      void *context) {
  outputs[0] = beck_sum(s, inputs[2], beck_int(s, 0));
}

TWICE(a_custom_gradient_stands_in_for_the_ops) {
  beck_tensor x = VECTOR(place, 1.25, 2.75), factor = VECTOR(place, 100), y;
  beck_custom_gradient(s, round_off, made_up, &factor, &x, 1, &y, 1);
  assert_numbers(place, y, 1, 3);
  assert_numbers(place, beck_gradient(s, beck_square(s, y), x), 127, 293);
  beck_custom_gradient(s, round_off, too_short, NULL, &x, 1, &y, 1);
  beck_gradient(s, y, x);
  assert_error(s, BECK_INVALID_ARGUMENT,
               "a custom gradient is float32 [], but must be float32 [2]");
}

static void scale_at_random(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs,
                            void *weight) {
  const beck_tensor noise = beck_random_uniform(s, BECK_INTS(s, 3), BECK_FLOAT32);
  outputs[0] = beck_sub(s, inputs[0], beck_int(s, 1));
  outputs[1] = beck_mul(s, beck_mul(s, inputs[1], beck_add(s, noise, beck_scalar(s, 0.5))),
                        beck_variable_read(s, *(beck_variable *)weight));
}

static void loop_at_random(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs,
                           void *weight) {
  beck_tensor loop[] = {beck_int(s, 4), inputs[0]};
  beck_while_loop(s, is_above_zero, scale_at_random, weight, BECK_ALL(loop), loop);
  outputs[0] = loop[1];
}

// y is x w^4 times noise, so x dy/dx is y and w dy/dw is 4 y, but only if the noise is the same.
TWICE(the_way_back_sees_the_same_random_numbers) {
  beck_variable weight = beck_variable_create(s, "weight", beck_scalar(s, 2));
  const beck_function function = beck_function_define(s, "f", loop_at_random, &weight,
                                                      BECK_SPECS({BECK_FLOAT32, BECK_SHAPE(3)}), 1);
  const beck_tensor x = VECTOR(place, 1, 2, 3);
  beck_tensor y, dw;
  beck_function_call(s, function, &x, 1, &y, 1);
  assert_numbers(place, beck_div(s, beck_mul(s, beck_gradient(s, y, x), x), y), 1, 1, 1);
  beck_variable_gradients(s, y, &weight, 1, &dw);
  assert_numbers(place, beck_div(s, dw, beck_sum(s, y, beck_int(s, 0))), 2);
}

#define BRANCHES SOURCE_DIR "/tests/fixtures/branches"

static void a_loaded_model_has_tensorflows_gradients_in_each_branch(void **state) {
  const beck_scope s = beck_tape_open(scope_of(state));
  const beck_model model = beck_model_load(s, BRANCHES, NULL);
  const beck_tensor expected = beck_tensor_load(s, BRANCHES "/gradients.npy");
  const char *const names[] = {"first", "first_bias", "second", "second_bias"};
  int64_t place = 0;
  for (int sign = 1; sign >= -1; sign -= 2) {
    const beck_tensor x =
        BECK_TENSOR(s, BECK_FLOAT32, BECK_SHAPE(2, 3), 0.5, -0.25, 1, 0.75, 0.5, -0.5);
    beck_tensor xs[5] = {beck_mul(s, x, beck_scalar(s, sign))}, gradients[5];
    for (int i = 0; i < 4; i++)
      xs[1 + i] = beck_variable_resource(s, beck_model_variable(s, model, names[i]));
    const beck_tensor y = beck_model_call(s, model, xs[0]);
    beck_differentiate(s, &(beck_gradient_request){&y, 1, BECK_ALL(xs), .allows_unconnected = true},
                       gradients, NULL);
    assert_fine(s);
    for (int i = 0; i < 5; i++) {
      for (int j = 0; j < (i == 2 || i == 4 ? 2 : 6); j++) {
        const double actual = gradients[i].id ? beck_tensor_real(s, gradients[i], j) : 0;
        assert_float_equal(actual, beck_tensor_real(s, expected, place++), 1e-5);
      }
    }
  }
}

TEST_MAIN(SCOPED(slices_and_gathers_count_each_use), SCOPED(gradients_have_gradients),
          SCOPED(an_outer_tape_sees_an_inner_one), SCOPED(a_tape_keeps_what_wrapped_memory_held),
          SCOPED(seeds_weigh_the_values), SCOPED(a_table_keeps_a_sparse_gradient),
          SCOPED(some_ops_stop_gradients), SCOPED(a_loss_that_left_the_tape_is_not_connected),
          SCOPED(a_custom_gradient_stands_in_for_the_ops),
          SCOPED(the_way_back_sees_the_same_random_numbers),
          SCOPED(a_loaded_model_has_tensorflows_gradients_in_each_branch))
