// The typed op functions, variables and control flow. Each formula is checked in an eager scope,
// in a graph, and in that graph after it was exported and imported.
#include "api/checks.h"

typedef beck_tensor (*Formula)(beck_scope s);

static beck_tensor fetch_result(beck_scope s, beck_graph graph) {
  const beck_session session = beck_session_create(s, graph, NULL);
  beck_session_initialize(s, session);
  return beck_session_fetch(s, session, beck_graph_tensor(s, graph, "result"));
}

static void check_formula(void **state, Formula formula, const char *expected) {
  const beck_scope s = scope_of(state);
  assert_prints(s, formula(s), expected);
  const beck_graph graph = beck_graph_create(s), copy = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  beck_identity(beck_named(g, "result"), formula(g));
  assert_prints(s, fetch_result(s, graph), expected);
  const beck_bytes file = beck_buffer_view(s, beck_graph_export_meta(s, graph));
  beck_graph_import_meta(s, copy, file.data, file.size, NULL);
  assert_prints(s, fetch_result(s, copy), expected);
}

static beck_tensor square_matrix(beck_scope s) {
  return BECK_TENSOR(s, BECK_FLOAT32, BECK_SHAPE(2, 2), 1, 2, 3, 4);
}

static beck_tensor gram_sums(beck_scope s) {
  const beck_tensor x = square_matrix(s);
  return beck_sum(s, beck_matmul_with(s, x, x, BECK_ATTRS(beck_bool_attr("transpose_b", true))),
                  beck_int(s, 1));
}

static beck_tensor window_sums(beck_scope s) {
  const beck_tensor image = beck_reshape(s, square_matrix(s), BECK_INTS(s, 1, 2, 2, 1));
  const beck_tensor filter = beck_ones(s, BECK_FLOAT32, BECK_SHAPE(1, 2, 1, 1));
  return beck_squeeze(s, beck_conv2d(s, image, filter, BECK_SIZES(1, 1, 1, 1), "VALID"));
}

static void attributes_are_parameters_or_options(void **state) {
  check_formula(state, gram_sums, "float32 [2] = [16, 36]");
  check_formula(state, window_sums, "float32 [2] = [3, 7]");
}

static beck_tensor reversed_parts(beck_scope s) {
  beck_tensor parts[3];
  beck_split(s, 0, BECK_INTS(s, 1, 2, 3, 4, 5, 6), BECK_ALL(parts));
  return beck_concat(s, BECK_LIST(parts[2], parts[1], parts[0]), 0);
}

static beck_tensor top_places(beck_scope s) {
  return beck_top_k(s, BECK_FLOATS(s, 3, 9, 1, 7), 2).indices;
}

static beck_tensor stitched(beck_scope s) {
  return beck_dynamic_stitch(s, BECK_LIST(BECK_INTS(s, 0, 2), BECK_INTS(s, 1)),
                             BECK_LIST(BECK_FLOATS(s, 0.5, 2.5), BECK_INTS(s, 7)));
}

static void lists_and_several_outputs(void **state) {
  check_formula(state, reversed_parts, "int32 [6] = [5, 6, 3, 4, 1, 2]");
  check_formula(state, top_places, "int32 [2] = [1, 3]");
  check_formula(state, stitched, "float32 [3] = [0.5, 7, 2.5]");
}

static beck_tensor wide_tenth(beck_scope s) {
  return beck_mul(s, beck_scalar(s, 0.1), beck_ones(s, BECK_FLOAT64, BECK_SCALAR));
}

static beck_tensor narrow_sum(beck_scope s) {
  return beck_add(s, beck_ones(s, BECK_UINT8, BECK_SHAPE(1)), beck_int(s, 200));
}

static beck_tensor root_of_integer(beck_scope s) { return beck_sqrt(s, beck_int(s, 9)); }

static void literals_take_the_type_of_their_use(void **state) {
  check_formula(state, wide_tenth, "float64 [] = 0.1");
  check_formula(state, narrow_sum, "uint8 [1] = [201]");
  check_formula(state, root_of_integer, "float32 [] = 3");
}

static beck_tensor by_name(beck_scope s) {
  beck_tensor result;
  const beck_attr value = beck_tensor_attr("value", BECK_INTS(s, 1, 2, 3));
  beck_apply(s, "Const", NULL, 0, BECK_ATTRS(value, beck_type_attr("dtype", BECK_INT32)), &result,
             1);
  // An AttrValue whose field 5, the bool, is true.
  beck_apply(s, "Cumsum", BECK_LIST(result, beck_int(s, 0)),
             BECK_ATTRS(beck_message_attr("reverse", "\x28\x01", 2)), &result, 1);
  return result;
}

static void any_op_is_applied_by_name(void **state) {
  check_formula(state, by_name, "int32 [3] = [6, 5, 3]");
  assert_true(beck_has_op("Cumsum"));
  assert_false(beck_has_op("_Arg"));
}

static void mistakes_are_named_in_both_kinds_of_scope(void **state) {
  const beck_scope eager = scope_of(state);
  const beck_graph graph = beck_graph_create(eager);
  for (int in_graph = 0; in_graph < 2; in_graph++) {
    const beck_scope s = in_graph ? beck_graph_scope(eager, graph) : eager;
    const beck_tensor x = square_matrix(s), whole = beck_ones(s, BECK_INT32, BECK_SHAPE(3));
    beck_tensor outputs[2] = {x, x};
    beck_mul(s, whole, beck_scalar(s, 0.5));
    assert_error(s, BECK_INVALID_ARGUMENT, "Mul: the input 'y': int32 cannot hold 0.5");
    beck_mul(s, whole, x);
    assert_error(s, BECK_INVALID_ARGUMENT, "must be int32, but is float32");
    beck_matmul_with(s, x, x, BECK_ATTRS(beck_bool_attr("transpose", true)));
    assert_error(s, BECK_INVALID_ARGUMENT, "no attribute 'transpose': the op has transpose_a");
    beck_cast(s, x, (beck_type)374);
    assert_error(s, BECK_INVALID_ARGUMENT, "374");
    beck_dynamic_stitch(s, BECK_LIST(whole, whole, whole), BECK_LIST(whole));
    assert_error(s, BECK_INVALID_ARGUMENT, "differ in length");
    beck_apply(s, "Neg", &x, 1, NULL, 0, BECK_ALL(outputs));
    assert_error(s, BECK_INVALID_ARGUMENT, "Neg gives 1 output, not 2");
    assert_int_equal(outputs[0].id | outputs[1].id, 0);
    beck_apply(s, "Nope", NULL, 0, NULL, 0, NULL, 0);
    assert_error(s, BECK_NOT_FOUND, "no op 'Nope'");
  }
  assert_int_equal(beck_graph_node_count(eager, graph), 0);
}

static void repeated_ops_follow_their_inputs(void **state) {
  const beck_scope s = scope_of(state);
  for (int i = 0; i < 300; i++) {
    const beck_type type = (beck_type[]){BECK_FLOAT32, BECK_INT64, BECK_FLOAT16}[i / 2 % 3];
    const int rows = 1 + i / 6 % 4, columns = 1 + i / 24 % 3, axis = i % 2;
    const beck_tensor column = beck_mul(s, beck_ones(s, type, BECK_SHAPE(rows, 1)), beck_int(s, i));
    const beck_tensor table = beck_add(s, column, beck_ones(s, type, BECK_SHAPE(columns)));
    const beck_tensor sums = beck_sum(s, table, beck_int(s, axis));
    assert_int_equal(beck_tensor_type(s, sums), type);
    assert_int_equal(beck_tensor_count(s, sums), axis ? rows : columns);
    assert_int_equal(beck_tensor_int(s, sums, 0), (i + 1) * (axis ? columns : rows));
  }
  for (int divisor = 2; divisor >= 0; divisor--)
    beck_floor_div(s, beck_int(s, 1), beck_int(s, divisor));
  assert_error(s, BECK_INVALID_ARGUMENT, "FloorDiv");
}

static beck_tensor updated_variable(beck_scope s) {
  const beck_variable v = beck_variable_create(s, "v", BECK_FLOATS(s, 1, 2));
  s = beck_after(s, BECK_NODES(beck_variable_assign(s, v, BECK_INTS(s, 10, 20))));
  s = beck_after(s, BECK_NODES(beck_variable_add(s, v, BECK_FLOATS(s, 0.5, 0.5))));
  s = beck_after(s, BECK_NODES(beck_variable_sub(s, v, BECK_INTS(s, 1, 2))));
  return beck_variable_read(s, v);
}

static void variables_change_and_reads_do_not(void **state) {
  check_formula(state, updated_variable, "float32 [2] = [9.5, 18.5]");
  const beck_scope s = scope_of(state);
  const beck_variable v = beck_variable_create(s, "v", beck_int(s, 1));
  const beck_tensor before = beck_variable_read(s, v);
  beck_variable_add(s, v, beck_int(s, 1));
  assert_prints(s, before, "int32 [] = 1");
  beck_variable_assign(s, v, BECK_INTS(s, 1, 2));
  assert_error(s, BECK_INVALID_ARGUMENT, "[2]");
}

static void scale_up(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs, void *factor) {
  outputs[0] = beck_mul(s, inputs[0], *(beck_tensor *)factor);
}

static void negate(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs, void *context) {
  outputs[0] = beck_neg(s, inputs[0]);
}

static beck_tensor both_branches(beck_scope s) {
  beck_tensor factor = beck_square(s, beck_scalar(s, 3)), results[2];
  for (int i = 0; i < 2; i++) {
    beck_cond(s, beck_bool(s, i), scale_up, negate, &factor, BECK_LIST(beck_scalar(s, 2)),
              &results[i], 1);
  }
  return beck_pack(s, BECK_ALL(results));
}

static void is_not_one(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs,
                       void *context) {
  outputs[0] = beck_not_equal(s, inputs[0], beck_int(s, 1));
}

static void halve(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs, void *context) {
  outputs[0] = beck_floor_div(s, inputs[0], beck_int(s, 2));
}

static void triple_and_count(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs,
                             void *odds) {
  beck_variable_add(s, *(beck_variable *)odds, beck_int(s, 1));
  outputs[0] = beck_add(s, beck_mul(s, inputs[0], beck_int(s, 3)), beck_int(s, 1));
}

static void collatz_step(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs,
                         void *odds) {
  beck_cond(s, beck_floor_mod(s, inputs[0], beck_int(s, 2)), triple_and_count, halve, odds, inputs,
            1, outputs, 1);
  outputs[1] = beck_concat(s, BECK_LIST(inputs[1], beck_expand_dims(s, outputs[0], 0)), 0);
}

// The path from 3 to 1, and then how many odd numbers it left.
static beck_tensor collatz(beck_scope s) {
  beck_variable odds = beck_variable_create(s, "odds", beck_int(s, 0));
  beck_tensor results[2];
  beck_while_loop(s, is_not_one, collatz_step, &odds, BECK_LIST(beck_int(s, 3), BECK_INTS(s, 3)),
                  results);
  const beck_node loop = beck_apply(s, "Identity", &results[0], 1, NULL, 0, &results[0], 1);
  const beck_tensor count = beck_variable_read(beck_after(s, &loop, 1), odds);
  return beck_concat(s, BECK_LIST(results[1], beck_expand_dims(s, count, 0)), 0);
}

static void branches_and_loops_nest_and_capture(void **state) {
  check_formula(state, both_branches, "float32 [2] = [-2, 18]");
  check_formula(state, collatz, "int32 [9] = [3, 10, 5, 16, 8, 4, 2, 1, 2]");
}

static void accumulate(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs, void *total) {
  beck_variable_add(s, *(beck_variable *)total, beck_sum(s, inputs[0], beck_int(s, 0)));
  outputs[0] = beck_variable_read(s, *(beck_variable *)total);
}

static beck_tensor running_total(beck_scope s) {
  beck_variable total = beck_variable_create(s, "total", beck_scalar(s, 100));
  const beck_function add = beck_function_define(s, "accumulate", accumulate, &total,
                                                 BECK_SPECS({BECK_FLOAT32, BECK_SHAPE(-1)}), 1);
  beck_tensor result;
  beck_function_call(s, add, BECK_LIST(BECK_INTS(s, 1, 2, 3)), &result, 1);
  beck_function_call(s, add, BECK_LIST(beck_expand_dims(s, result, 0)), &result, 1);
  return result;
}

static beck_tensor function_as_attribute(beck_scope s) {
  const beck_function function =
      beck_function_define(s, "negate", negate, NULL, BECK_SPECS({BECK_INT32, BECK_ANY_SHAPE}), 1);
  beck_tensor result;
  beck_partitioned_call(s, BECK_LIST(beck_int(s, 4)), BECK_ARRAY(beck_type, BECK_INT32), function,
                        &result, 1);
  return result;
}

static beck_tensor functions_as_a_list(beck_scope s) {
  beck_tensor three = beck_int(s, 3), result;
  const beck_tensor_spec spec = {BECK_INT32, BECK_SCALAR};
  const beck_function branches[] = {
      beck_function_define(s, "negate", negate, NULL, &spec, 1, 1),
      beck_function_define(s, "scale", scale_up, &three, &spec, 1, 1)};
  beck_case(s, beck_int(s, 1), &three, 1, BECK_ARRAY(beck_type, BECK_INT32), BECK_ALL(branches),
            &result, 1);
  return result;
}

static void functions_keep_the_order_of_their_effects(void **state) {
  check_formula(state, functions_as_a_list, "int32 [] = 9");
  check_formula(state, running_total, "float32 [] = 212");
  check_formula(state, function_as_attribute, "int32 [] = -4");
}

static void static_shapes_pass_through_callbacks(void **state) {
  const beck_scope s = scope_of(state), g = beck_graph_scope(s, beck_graph_create(s));
  beck_variable odds = beck_variable_create(g, "odds", beck_int(s, 0));
  beck_tensor results[2];
  beck_while_loop(g, is_not_one, collatz_step, &odds, BECK_LIST(beck_int(s, 3), BECK_INTS(s, 3)),
                  results);
  assert_prints(s, results[0], "int32 []");
  const beck_function function =
      beck_function_define(s, "negate", negate, NULL, BECK_SPECS({BECK_INT32, BECK_SHAPE(-1)}), 1);
  beck_function_call(g, function, &results[1], 1, &results[1], 1);
  assert_prints(s, results[1], "int32 [?]");
  beck_function_call(g, function, results, 1, results, 1);
  assert_error(s, BECK_INVALID_ARGUMENT, "input 0 has the shape [], but must have [?]");
}

static void to_float(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs, void *context) {
  outputs[0] = beck_cast(s, inputs[0], BECK_FLOAT32);
}

static void forget_output(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs,
                          void *context) {}

static void nest_for_ever(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs,
                          void *context) {
  beck_cond(s, inputs[0], nest_for_ever, negate, NULL, inputs, 1, outputs, 1);
}

static void bad_callbacks_are_errors(void **state) {
  const beck_scope s = scope_of(state), g = beck_graph_scope(s, beck_graph_create(s));
  beck_tensor two = beck_int(s, 2), result;
  beck_cond(g, two, negate, to_float, NULL, &two, 1, &result, 1);
  assert_error(s, BECK_INVALID_ARGUMENT,
               "output 0 is int32 in one branch and float32 in the other");
  nest_for_ever(g, &two, &result, NULL);
  assert_error(s, BECK_INVALID_ARGUMENT, "only 100 deep");
  for (int in_graph = 0; in_graph < 2; in_graph++) {
    beck_while_loop(in_graph ? g : s, is_not_one, to_float, NULL, &two, 1, &result);
    assert_error(s, BECK_INVALID_ARGUMENT, "is int32 before a step and float32 after it");
    beck_cond(in_graph ? g : s, two, forget_output, negate, NULL, &two, 1, &result, 1);
    assert_error(s, BECK_INVALID_HANDLE, "output 0 of the callback");
    beck_cond(in_graph ? g : s, BECK_INTS(s, 0, 0), negate, negate, NULL, &two, 1, &result, 1);
    assert_error(s, BECK_INVALID_ARGUMENT, "must be a scalar");
  }
}

TEST_MAIN(SCOPED(attributes_are_parameters_or_options), SCOPED(lists_and_several_outputs),
          SCOPED(literals_take_the_type_of_their_use), SCOPED(any_op_is_applied_by_name),
          SCOPED(mistakes_are_named_in_both_kinds_of_scope),
          SCOPED(repeated_ops_follow_their_inputs), SCOPED(variables_change_and_reads_do_not),
          SCOPED(branches_and_loops_nest_and_capture),
          SCOPED(functions_keep_the_order_of_their_effects),
          SCOPED(static_shapes_pass_through_callbacks), SCOPED(bad_callbacks_are_errors))
