// Stretches that run part by part on two threads, against running each node eagerly.
#include "runtime/session.h"
#include "support/loops.h"
#include "support/sketch.h"

// All axes are alike, so that a rule that takes one for another still finds its shapes right.
enum { SIDE = 15 };

static const char *outer_steps_of(Value result) {
  steps_of(result);
  return last_outer_steps();
}

static const Tensor *small_weights(int64_t rows, int64_t columns) {
  return run_op("Mul", TENSORS(random_tensor(DT_FLOAT, SHAPE(rows, columns)), FLOATS(SCALAR, 0.1)),
                NO_ATTRS);
}

static Value dense(Value x, int64_t units) {
  const Shape *shape = value_shape(x);
  const Value weights = add_constant(graph, small_weights(shape->dims[shape->rank - 1], units));
  return OP("AddV2", OP("BatchMatMulV2", x, weights), WEIGHTS(units));
}

// Enough work to be worth dividing, with a cube as its result.
static Value layers(void) {
  begin();
  return dense(OP("Tanh", dense(dense(INPUT(SIDE, SIDE, SIDE), 40), 40)), SIDE);
}

static Value vector_along(int axis, int there, int elsewhere) {
  return LIST(axis == 0 ? there : elsewhere, axis == 1 ? there : elsewhere,
              axis == 2 ? there : elsewhere);
}

static Value along(int kind, Value x, int axis) {
  const Value number = add_int(graph, axis);
  Shape vector = SHAPE(1, 1, 1);
  vector.dims[axis] = SIDE;
  switch (kind) {
    case 0: return OP("ReverseV2", x, LIST(axis));
    case 1: return OP("Mean", x, LIST(axis - 3));
    case 2: return OP("ConcatV2", x, WEIGHTS(SIDE, SIDE, SIDE), number);
    case 3:
      return node_output(
          add_op(graph, "Split", VALUES(number, x), ATTRS(int_attr("num_split", 3))).node, 1);
    case 4: return OP("Slice", x, vector_along(axis, 2, 0), vector_along(axis, 7, SIDE));
    case 5: return OP("Tile", x, vector_along(axis, 2, 1));
    case 6: return add_op(graph, "Pack", VALUES(x, OP("Neg", x)), ATTRS(int_attr("axis", axis)));
    case 7:
      return node_output(
          add_op(graph, "Unpack", VALUES(x), ATTRS(int_attr("num", SIDE), int_attr("axis", axis)))
              .node,
          4);
    case 8:
      return add_op(graph, "StridedSlice",
                    VALUES(x, LIST(0, 0, 0), LIST(0, 0, 0), vector_along(axis, -1, 1)),
                    ATTRS(int_attr("begin_mask", 7), int_attr("end_mask", 7)));
    case 9: return OP("Softmax", OP("Transpose", x, LIST((axis + 1) % 3, (axis + 2) % 3, axis)));
    case 10: return OP("Mul", OP("Neg", x), add_constant(graph, random_tensor(DT_FLOAT, vector)));
    case 11:
      return OP("Sub", x,
                add_op(graph, "Max", VALUES(x, LIST(axis)), ATTRS(bool_attr("keep_dims", true))));
    case 12:
      return OP("BatchMatMulV2", x, OP("Transpose", x, LIST(axis, (axis + 1) % 3, (axis + 2) % 3)));
    default: return OP("AddV2", x, OP("Transpose", x, LIST(axis, (axis + 1) % 3, (axis + 2) % 3)));
  }
}

static void a_stretch_takes_in_what_leaves_its_axis_alone(void **state) {
  for (int kind = 0; kind < 14; kind++) {
    for (int axis = 0; axis < 3; axis++) {
      const char *steps = outer_steps_of(dense(along(kind, layers(), axis), 20));
      assert_contains(steps, "_Parts");
      if (kind < 12 && axis == 2) assert_string_equal(steps, "_Parts");
    }
  }
}

static void a_stretch_follows_its_axis_through_reshapes(void **state) {
  for (int is_outer = 0; is_outer < 2; is_outer++) {
    const Value turned = OP("Transpose", layers(), is_outer ? LIST(0, 2, 1) : LIST(2, 0, 1));
    assert_string_equal(outer_steps_of(dense(OP("Reshape", turned, LIST(-1, 5)), 30)), "_Parts");
  }
  assert_contains(outer_steps_of(dense(OP("Reshape", layers(), LIST(3, -1)), 30)), "_Parts _Dense");
}

static Value heads(Value x, Value order) {
  return OP("Transpose", OP("Reshape", dense(x, 24), LIST(4, 20, 3, 8)), order);
}

static void attention_is_divided_by_sample(void **state) {
  for (int has_own_masks = 0; has_own_masks < 2; has_own_masks++) {
    begin();
    const Value x = INPUT(4, 20, 24), mask = fed_mask(SHAPE(has_own_masks ? 4 : 1, 1, 20, 20));
    const Value scores =
        OP("BatchMatMulV2", heads(x, LIST(0, 2, 1, 3)), heads(x, LIST(0, 2, 3, 1)));
    const Value weights = OP("Softmax", OP("SelectV2", mask, scores, NUMBER(-1e9)));
    const Value mixed = OP("BatchMatMulV2", weights, heads(x, LIST(0, 2, 1, 3)));
    const Value joined = OP("Reshape", OP("Transpose", mixed, LIST(0, 2, 1, 3)), LIST(4, 20, 24));
    assert_string_equal(outer_steps_of(OP("AddV2", dense(joined, 24), x)), "_Parts");
  }
}

enum { TURNS = 31, UNITS = 112 };

// Two recurrent layers, of which the second reads the first's results or else the same input.
static const char *steps_of_recurrences(int batch, bool are_stacked) {
  begin();
  const Tensor *u = small_weights(UNITS, UNITS), *v = small_weights(UNITS, UNITS), *result;
  const Value x = INPUT(TURNS, batch, UNITS), limit = add_int(graph, TURNS);
  const Value first = add_recurrence(graph, x, limit, u, v);
  Value source = x;
  if (are_stacked) source = OP("Reshape", first, LIST(TURNS, batch, UNITS));
  const Value sum = OP("Sub", first, add_recurrence(graph, source, limit, v, u));
  run_graph(graph, sum, (Tensors){feeds, 1}, &result);
  const Tensor *expected = recur_eagerly(feeds[0], u, v);
  const Tensor *second = recur_eagerly(are_stacked ? expected : feeds[0], v, u);
  assert_tensor_near(result, run_op("Sub", TENSORS(expected, second), NO_ATTRS), 1e-5);
  return last_outer_steps();
}

static void scans_are_divided_by_sample_or_else_by_layer(void **state) {
  for (int batch = 1; batch < 12; batch += 3) {
    for (int are_stacked = 0; are_stacked < 2; are_stacked++) {
      const char *steps = steps_of_recurrences(batch, are_stacked);
      assert_contains(steps, "_Parts");
      assert_null(strstr(steps, "_Scan"));
    }
  }
}

static void an_error_in_any_part_is_the_runs(void **state) {
  const Value cube = layers();
  const Value counts =
      add_op(graph, "Cast", VALUES(OP("Mul", cube, NUMBER(0))), ATTRS(type_attr("DstT", DT_INT32)));
  const Tensor *divisors =
      run_op("Fill", TENSORS(INTS(SHAPE(3), SIDE, SIDE, SIDE), INTS(SCALAR, 1)), NO_ATTRS);
  const Value divisor = fed(divisors), quotient = OP("FloorDiv", counts, divisor);
  assert_string_equal(outer_steps_of(quotient), "_Parts");
  Error error;
  Session *session = session_create(graph, &(SessionOptions){.threads = 2}, &error);
  assert_ok(session, &error);
  const Endpoints endpoints = {VALUES(node_output(graph->nodes.items[0], 0), divisor),
                               VALUES(quotient), NULL, 0};
  for (int at = 0; at < SIDE * SIDE * SIDE; at += SIDE * SIDE * SIDE - 1) {
    tensor_set_real(divisors, at, 0);
    assert_fails(session_run_once(session, &endpoints, feeds, &(Tensor){0}, &error), &error,
                 CODE_INVALID_ARGUMENT, "division by zero");
    tensor_set_real(divisors, at, 1);
  }
  session_destroy(session);
}

TEST_MAIN(cmocka_unit_test(a_stretch_takes_in_what_leaves_its_axis_alone),
          cmocka_unit_test(a_stretch_follows_its_axis_through_reshapes),
          cmocka_unit_test(attention_is_divided_by_sample),
          cmocka_unit_test(scans_are_divided_by_sample_or_else_by_layer),
          cmocka_unit_test(an_error_in_any_part_is_the_runs))
