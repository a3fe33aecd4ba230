// Each Apply op makes the step that TensorFlow's documentation gives for it.
#include "support/ops.h"

#include <math.h>

#include "base/macros.h"
#include "ops/variable.h"

static const Tensor *variable_with(const Tensor *value) {
  Error error;
  Tensor handle;
  Variable *variable = variable_create("v", value->type);
  assert_non_null(variable);
  assert_ok(variable_assign(variable, value, &error), &error);
  assert_ok(tensor_create(&handle, DT_RESOURCE, &SCALAR, &error), &error);
  *(Object **)handle.data = &variable->object;
  return test_adopt(handle);
}

static const Tensor *value_of(const Tensor *handle) { return &(*(Variable **)handle->data)->value; }

static const Tensor *filled(DType type, Shape shape, double value) {
  const Tensor *tensor = random_tensor(type, shape);
  for (int64_t i = 0; i < tensor_count(tensor); i++) tensor_set_real(tensor, i, value);
  return tensor;
}

// The variable is 2, its slots are 1, 4 and 9, and the gradient is 3.
static void rules_follow_their_formulas(void **state) {
  const double adam_rate = 0.5 * sqrt(1 - 0.75) / (1 - 0.25), ftrl_sigma = (sqrt(10) - 1) / 0.5;
  const struct {
    const char *op;
    int slots, gradient_place, scalar_count;
    double scalars[6], expected;
    const char *flag;
  } cases[] = {
      {"GradientDescent", 0, 1, 1, {0.5}, 0.5, NULL},
      {"ProximalGradientDescent", 0, 3, 3, {0.5, 0.25, 2}, (0.5 - 0.125) / 2, NULL},
      {"Momentum", 1, 1, 2, {0.5, 0.25}, 2 - 0.5 * 3.25, NULL},
      {"Momentum", 1, 1, 2, {0.5, 0.25}, 2 - 1.5 - 0.125 * 3.25, "use_nesterov"},
      {"KerasMomentum", 1, 1, 2, {0.5, 0.25}, 2 + (0.25 - 1.5), NULL},
      {"KerasMomentum", 1, 1, 2, {0.5, 0.25}, 2 - 1.25 * 0.25 - 1.5, "use_nesterov"},
      {"Adam",
       2,
       6,
       6,
       {0.25, 0.75, 0.5, 0.5, 0.75, 1},
       2 - adam_rate * 2 / (sqrt(5.25) + 1),
       NULL},
      {"Adam",
       2,
       6,
       6,
       {0.25, 0.75, 0.5, 0.5, 0.75, 1},
       2 - adam_rate * 2.5 / (sqrt(5.25) + 1),
       "use_nesterov"},
      {"AdamWithAmsgrad",
       3,
       6,
       6,
       {0.25, 0.75, 0.5, 0.5, 0.75, 1},
       2 - adam_rate * 2 / (3 + 1),
       NULL},
      {"AdaMax", 2, 5, 5, {0.25, 0.5, 0.5, 0.875, 1}, 2 - 0.5 / 0.75 * 2 / (3.5 + 1), NULL},
      {"Adagrad", 1, 1, 1, {0.5}, 2 - 1.5 / sqrt(10), NULL},
      {"AdagradV2", 1, 2, 2, {0.5, 1}, 2 - 1.5 / (sqrt(10) + 1), NULL},
      {"ProximalAdagrad", 1, 3, 3, {0.5, 1, 2}, (2 - 2 / sqrt(10)) / (1 + 1 / sqrt(10)), NULL},
      {"AdagradDA", 2, 0, 4, {0.5, 1, 2, 3}, -0.5 * (4 - 3) / (3 + sqrt(13)), NULL},
      {"Adadelta", 2, 3, 3, {0.5, 0.75, 1}, 2 - 0.5 * sqrt(5) / 2 * 3, NULL},
      {"RMSProp", 2, 4, 4, {0.5, 0.75, 0.125, 1}, 2 - (0.5 + 1.5 / 2), NULL},
      {"CenteredRMSProp",
       3,
       4,
       4,
       {0.5, 0.75, 0.125, 1},
       2 - (1.125 + 1.5 / sqrt(5.25 - 2.25 + 1)),
       NULL},
      {"Ftrl",
       2,
       0,
       4,
       {0.5, 0.25, 1, -0.5},
       (-0.25 - (7 - ftrl_sigma * 2)) / (sqrt(10) / 0.5 + 2),
       NULL},
      {"Ftrl",
       2,
       0,
       4,
       {0.5, 0.25, 1, -1},
       (-0.125 - (5.5 - 9 * 2)) / (10 + 1),
       "multiply_linear_by_lr"},
      {"FtrlV2",
       2,
       0,
       5,
       {0.5, 0.25, 1, 2, -0.5},
       (0.25 - (15 - ftrl_sigma * 2)) / (sqrt(10) / 0.5 + 2),
       NULL},
      {"AddSign", 1, 4, 4, {0.5, 2, 0.25, 0.5}, 2 - 1.5 * 2.25, NULL},
      {"PowerSign", 1, 4, 4, {0.5, 2, 0.25, 0.5}, 2 - 1.5 * exp(0.5), NULL},
  };
  const DType types[] = {DT_FLOAT, DT_DOUBLE, DT_HALF};
  const Shape shape = SHAPE(301);
  for (int c = 0; c < COUNT_OF(cases); c++) {
    for (int t = 0; t < COUNT_OF(types); t++) {
      const Tensor *inputs[11];
      int count = 0;
      for (; count <= cases[c].slots; count++)
        inputs[count] = variable_with(filled(types[t], shape, count ? count * count : 2));
      for (int i = 0; i <= cases[c].scalar_count; i++) {
        const bool is_step = same_text(cases[c].op, "AdagradDA") && i == 3;
        if (i == cases[c].gradient_place) inputs[count++] = filled(types[t], shape, 3);
        if (i < cases[c].scalar_count)
          inputs[count++] = filled(is_step ? DT_INT64 : types[t], SCALAR, cases[c].scalars[i]);
      }
      const Attr flag = bool_attr(cases[c].flag, true);
      run_op(arena_format(test_arena(), "ResourceApply%s", cases[c].op), (Tensors){inputs, count},
             (Attrs){&flag, flag.name != NULL});
      assert_tensor_near(value_of(inputs[0]), filled(types[t], shape, cases[c].expected),
                         types[t] == DT_HALF ? 2e-3 : 2e-6);
    }
  }
}

static void sparse_updates_take_rows_in_turn(void **state) {
  const Tensor *x = variable_with(FLOATS(SHAPE(3, 2), 1, 2, 3, 4, 5, 6)),
               *sums = variable_with(filled(DT_FLOAT, SHAPE(3, 2), 0));
  const Tensor *rate = FLOATS(SCALAR, 1), *gradient = FLOATS(SHAPE(2, 2), 3, -3, 4, -4);
  const char *op = "ResourceSparseApplyAdagrad";
  assert_op_fails(op, TENSORS(x, sums, rate, gradient, INTS(SHAPE(2), 0, 3)), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "index 3 is not in [0, 3)");
  assert_op_fails(op, TENSORS(x, sums, rate, gradient, INTS(SHAPE(1), 0)), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "must have [1,2]");
  assert_op_fails(op, TENSORS(x, x, rate, gradient, INTS(SHAPE(2), 0, 1)), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "given twice");
  run_op(op, TENSORS(x, sums, rate, gradient, INTS(SHAPE(2), 2, 2)), NO_ATTRS);
  assert_tensor_near(value_of(x), FLOATS(SHAPE(3, 2), 1, 2, 3, 4, 3.2, 7.8), 1e-6);
  assert_tensor_equal(value_of(sums), FLOATS(SHAPE(3, 2), 0, 0, 0, 0, 25, 25));
}

TEST_MAIN(cmocka_unit_test(rules_follow_their_formulas),
          cmocka_unit_test(sparse_updates_take_rows_in_turn))
