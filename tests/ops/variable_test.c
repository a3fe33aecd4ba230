// Variables, and the ops that save and restore them.
#include "base/macros.h"
#include "support/files.h"
#include "support/graphs.h"

static const Tensor *new_variable(DType type, Shape shape) {
  return run_op("VarHandleOp", NO_TENSORS,
                ATTRS(type_attr("dtype", type), shape_attr("shape", &shape)));
}

static const Tensor *variable_with(const Tensor *value) {
  const Tensor *handle = new_variable(value->type, value->shape);
  run_op("AssignVariableOp", TENSORS(handle, value), NO_ATTRS);
  return handle;
}

static const Tensor *value_of(const Tensor *handle, DType type) {
  return run_op("ReadVariableOp", TENSORS(handle), ATTRS(type_attr("dtype", type)));
}

static void assert_holds(const Tensor *handle, const Tensor *expected) {
  assert_tensor_equal(value_of(handle, expected->type), expected);
}

static void a_variable_has_a_value_from_its_first_assignment(void **state) {
  const Tensor *handle = new_variable(DT_FLOAT, SHAPE(2));
  const Attr as_float = type_attr("dtype", DT_FLOAT);
  assert_tensor_equal(run_op("VarIsInitializedOp", TENSORS(handle), NO_ATTRS),
                      TENSOR(DT_BOOL, SCALAR, 0));
  assert_op_fails("ReadVariableOp", TENSORS(handle), ATTRS(as_float), CODE_FAILED_PRECONDITION,
                  "uninitialized");
  run_op("AssignVariableOp", TENSORS(handle, FLOATS(SHAPE(2), 1, 2)), NO_ATTRS);
  assert_tensor_equal(run_op("VarIsInitializedOp", TENSORS(handle), NO_ATTRS),
                      TENSOR(DT_BOOL, SCALAR, 1));
  assert_tensor_equal(run_op("VariableShape", TENSORS(handle), NO_ATTRS), INTS(SHAPE(1), 2));
  run_op("DestroyResourceOp", TENSORS(handle), NO_ATTRS);
  assert_op_fails("ReadVariableOp", TENSORS(handle), ATTRS(as_float), CODE_FAILED_PRECONDITION,
                  "uninitialized");
}

static void a_shared_name_gives_one_variable(void **state) {
  const Attrs attrs = ATTRS(type_attr("dtype", DT_INT32), shape_attr("shape", &SCALAR),
                            string_attr("shared_name", "v"));
  run_op("AssignVariableOp", TENSORS(run_op("VarHandleOp", NO_TENSORS, attrs), INTS(SCALAR, 7)),
         NO_ATTRS);
  assert_holds(run_op("VarHandleOp", NO_TENSORS, attrs), INTS(SCALAR, 7));
}

static void updates_leave_earlier_values_alone(void **state) {
  const Tensor *first = INTS(SHAPE(2), 1, 2), *handle = variable_with(first);
  run_op("AssignAddVariableOp", TENSORS(handle, INTS(SHAPE(2), 10, 20)), NO_ATTRS);
  const Tensor *second = value_of(handle, DT_INT32);
  run_op("AssignSubVariableOp", TENSORS(handle, first), NO_ATTRS);
  assert_tensor_equal(first, INTS(SHAPE(2), 1, 2));
  assert_tensor_equal(second, INTS(SHAPE(2), 11, 22));
  assert_holds(handle, INTS(SHAPE(2), 10, 20));
}

static void a_refused_update_changes_nothing(void **state) {
  const Tensor *handle = variable_with(INTS(SHAPE(2), 1, 2)), *three = INTS(SHAPE(3), 1, 2, 3);
  assert_op_fails("AssignVariableOp", TENSORS(handle, FLOATS(SCALAR, 1)), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "holds int32, not float32");
  assert_op_fails("AssignVariableOp", TENSORS(handle, three),
                  ATTRS(bool_attr("validate_shape", true)), CODE_INVALID_ARGUMENT, "[3]");
  assert_op_fails("AssignAddVariableOp", TENSORS(handle, three), NO_ATTRS, CODE_INVALID_ARGUMENT,
                  "[3]");
  assert_op_fails("ResourceScatterAdd", TENSORS(handle, INTS(SHAPE(3), 0, 1, 2), three), NO_ATTRS,
                  CODE_INVALID_ARGUMENT, "2");
  assert_holds(handle, INTS(SHAPE(2), 1, 2));
}

static void scatters_rows_and_slices(void **state) {
  const struct {
    const char *kind;
    int result;
    bool has_nd;
  } cases[] = {{"Update", 3, true}, {"Add", 17, true}, {"Sub", 7, true}, {"Mul", 72, false},
               {"Div", 2, false},   {"Min", 2, true},  {"Max", 12, true}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    for (int nd = 0; nd <= cases[i].has_nd; nd++) {
      const Tensor *handle = variable_with(INTS(SHAPE(2), 5, 12));
      run_op(arena_format(test_arena(), "ResourceScatter%s%s", nd ? "Nd" : "", cases[i].kind),
             TENSORS(handle, INTS(nd ? SHAPE(2, 1) : SHAPE(2), 1, 1), INTS(SHAPE(2), 2, 3)),
             NO_ATTRS);
      assert_holds(handle, INTS(SHAPE(2), 5, cases[i].result));
    }
  }
  const Tensor *handle = variable_with(INTS(SHAPE(3), 1, 2, 3));
  run_op("ResourceStridedSliceAssign",
         TENSORS(handle, INTS(SHAPE(1), 0), INTS(SHAPE(1), 3), INTS(SHAPE(1), 2),
                 INTS(SHAPE(2), 8, 9)),
         NO_ATTRS);
  assert_holds(handle, INTS(SHAPE(3), 8, 2, 9));
}

static void gathers_from_a_variable(void **state) {
  const char *text = "a string too long to lie within its element";
  const Tensor *handle = variable_with(STRINGS(SHAPE(2, 2), "a", "b", text, "d"));
  const Attr type = type_attr("dtype", DT_STRING);
  assert_tensor_equal(run_op("ResourceGather", TENSORS(handle, INTS(SCALAR, 1)), ATTRS(type)),
                      STRINGS(SHAPE(2), text, "d"));
  assert_tensor_equal(run_op("ResourceGather", TENSORS(handle, INTS(SHAPE(2), 1, 0)),
                             ATTRS(type, int_attr("batch_dims", 1))),
                      STRINGS(SHAPE(2), "b", text));
  assert_tensor_equal(
      run_op("ResourceGatherNd", TENSORS(handle, INTS(SHAPE(2), 1, 0)), ATTRS(type)),
      STRINGS(SCALAR, text));
  assert_op_fails("ResourceGather", TENSORS(handle, INTS(SHAPE(2), 1, 2)), ATTRS(type),
                  CODE_INVALID_ARGUMENT, "2");
}

static void counts_up_to_a_limit(void **state) {
  const Tensor *handle = variable_with(INTS(SCALAR, 4));
  const Attrs attrs = ATTRS(int_attr("limit", 5), type_attr("T", DT_INT32));
  assert_tensor_equal(run_op("ResourceCountUpTo", TENSORS(handle), attrs), INTS(SCALAR, 4));
  assert_op_fails("ResourceCountUpTo", TENSORS(handle), attrs, CODE_OUT_OF_RANGE, "limit of 5");
}

static void references_pass_from_update_to_update(void **state) {
  Graph *graph = test_graph();
  const Value x = add_placeholder(graph, DT_FLOAT, SHAPE(2));
  Value ref = add_op(graph, "VariableV2", NO_VALUES,
                     ATTRS(type_attr("dtype", DT_FLOAT), shape_attr("shape", &SHAPE(2))));
  ref = add_op(graph, "AssignAdd", VALUES(add_op(graph, "Assign", VALUES(ref, x), NO_ATTRS), x),
               NO_ATTRS);
  ref = add_op(graph, "ScatterSub", VALUES(ref, add_constant(graph, INTS(SHAPE(2), 1, 1)), x),
               NO_ATTRS);
  assert_string_equal(shape_text(value_shape(ref)).text, "[2]");
  const Tensor *result;
  run_graph(graph, ref, TENSORS(FLOATS(SHAPE(2), 1, 5)), &result);
  assert_tensor_equal(result, FLOATS(SHAPE(2), 2, 4));
}

static void saves_merges_and_restores(void **state) {
  const Tensor *base = run_op(
      "StringJoin", TENSORS(STRINGS(SCALAR, scratch_path("temporary")), STRINGS(SCALAR, "part")),
      ATTRS(string_attr("separator", "/")));
  const Tensor *shard =
      run_op("ShardedFilename", TENSORS(base, INTS(SCALAR, 0), INTS(SCALAR, 1)), NO_ATTRS);
  assert_tensor_equal(shard, STRINGS(SCALAR, scratch_path("temporary/part-00000-of-00001")));
  const Tensor *names = STRINGS(SHAPE(1), "v"), *parts = STRINGS(SHAPE(1), ""),
               *value = random_tensor(DT_HALF, SHAPE(2, 3));
  const Tensor *prefix = STRINGS(SCALAR, scratch_path("saved"));
  run_op("SaveV2", TENSORS(shard, names, parts, value), NO_ATTRS);
  run_op("MergeV2Checkpoints", TENSORS(shard, prefix), NO_ATTRS);
  assert_int_equal(path_kind(scratch_path("temporary")), PATH_MISSING);
  const Attr types = types_attr("dtypes", &value->type, 1);
  assert_tensor_equal(run_op("RestoreV2", TENSORS(prefix, names, parts), ATTRS(types)), value);
  assert_op_fails("RestoreV2", TENSORS(prefix, STRINGS(SHAPE(2), "v", "w"), parts), ATTRS(types),
                  CODE_INVALID_ARGUMENT, "'tensor_names'");
}

static void matches_the_patterns_that_savers_use(void **state) {
  const Tensor *paths = STRINGS(SHAPE(4), "s3://bucket", "s3:/", "/s3://", "s3://a\nb");
  assert_tensor_equal(
      run_op("StaticRegexFullMatch", TENSORS(paths), ATTRS(string_attr("pattern", "^s3://.*"))),
      TENSOR(DT_BOOL, SHAPE(4), 1, 0, 0, 0));
}

TEST_MAIN(cmocka_unit_test(a_variable_has_a_value_from_its_first_assignment),
          cmocka_unit_test(a_shared_name_gives_one_variable),
          cmocka_unit_test(updates_leave_earlier_values_alone),
          cmocka_unit_test(a_refused_update_changes_nothing),
          cmocka_unit_test(scatters_rows_and_slices), cmocka_unit_test(gathers_from_a_variable),
          cmocka_unit_test(counts_up_to_a_limit),
          cmocka_unit_test(references_pass_from_update_to_update),
          cmocka_unit_test(saves_merges_and_restores),
          cmocka_unit_test(matches_the_patterns_that_savers_use))
