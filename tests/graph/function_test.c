// Function libraries, and functions made from graphs.
#include "base/macros.h"
#include "graph/function_export.h"
#include "graph/import.h"
#include "support/graphs.h"
#include "support/wire.h"

static Error error;

enum { INPUT = 2, OUTPUT = 3, BODY = 3, RESULT = 4, EFFECT = 6 };

static Bytes float_arg(int role, const char *name) {
  return MESSAGE(role, wire_text(1, name), wire_int(3, DT_FLOAT));
}

static Bytes entry(int role, const char *key, const char *value) {
  return MESSAGE(role, wire_text(1, key), wire_text(2, value));
}

static Bytes body_node(const char *name, const char *op, const char *inputs, Bytes attrs) {
  return wire_bytes(BODY, wire_node(name, op, inputs, attrs));
}

// From the float "x" to the float "y".
static Bytes unary(const char *name, Bytes body, const char *result) {
  return JOIN(MESSAGE(1, wire_text(1, name), float_arg(INPUT, "x"), float_arg(OUTPUT, "y")), body,
              entry(RESULT, "y", result));
}

// sum(values: N * T) -> (total: T)
static Bytes generic_sum(void) {
  const Bytes signature =
      MESSAGE(1, wire_text(1, "sum"),
              MESSAGE(INPUT, wire_text(1, "values"), wire_text(4, "T"), wire_text(5, "N")),
              MESSAGE(OUTPUT, wire_text(1, "total"), wire_text(4, "T")), entry(4, "T", "type"),
              entry(4, "N", "int"));
  const Bytes attrs = JOIN(wire_attr("T", wire_text(9, "T")), wire_attr("N", wire_text(9, "N")));
  return JOIN(signature, body_node("add", "AddN", "values", attrs),
              entry(RESULT, "total", "add:sum:0"));
}

static const Function *add(Graph *graph, Bytes function_def) {
  return library_add(graph_library(graph, &error), function_def, NULL, &error);
}

static const Graph *body_of(Bytes function_def) {
  const Function *function = add(test_graph(), function_def);
  assert_ok(function, &error);
  return function_body(function, NO_ATTRS, &error);
}

static void assert_call_gives(Graph *graph, const char *name, float x, float expected) {
  const Tensor *result;
  const Value call =
      add_op(graph, name, VALUES(add_placeholder(graph, DT_FLOAT, SCALAR)), NO_ATTRS);
  run_graph(graph, call, TENSORS(FLOATS(SCALAR, x)), &result);
  assert_tensor_equal(result, FLOATS(SCALAR, expected));
}

// Each list is within the limit, and together they have 2^32 tensors.
static void many_long_lists_are_refused(void **state) {
  enum { LISTS = 1 << 12 };
  for (int role = INPUT; role <= OUTPUT; role++) {
    const Bytes list =
        MESSAGE(role, wire_text(1, "values"), wire_int(3, DT_FLOAT), wire_text(5, "N"));
    Bytes *lists = ARENA_NEW(test_arena(), Bytes, LISTS);
    for (int i = 0; i < LISTS; i++) lists[i] = list;
    Graph *graph = test_graph();
    const Function *many =
        add(graph, MESSAGE(1, wire_text(1, "many"), wire_join(lists, LISTS), entry(4, "N", "int")));
    assert_ok(many, &error);
    const NodeSpec spec = {.type = "many", .name = "call", .attrs = ATTRS(int_attr("N", 1 << 20))};
    assert_fails(graph_add(graph, &spec, &error), &error, CODE_INVALID_ARGUMENT,
                 "limit is 1048576");
  }
}

static void too_many_attributes_are_refused(void **state) {
  Bytes attrs[257];
  for (int i = 0; i < COUNT_OF(attrs); i++) attrs[i] = entry(4, "N", "int");
  assert_fails(
      add(test_graph(), MESSAGE(1, wire_text(1, "many"), wire_join(attrs, COUNT_OF(attrs)))),
      &error, CODE_INVALID_ARGUMENT, "limit is 256");
}

static void bodies_are_built_once_for_each_set_of_attributes(void **state) {
  const Function *sum = add(test_graph(), generic_sum());
  const Attrs three = ATTRS(type_attr("T", DT_INT32), int_attr("N", 3));
  const Graph *body = function_body(sum, three, &error);
  assert_ok(body, &error);
  assert_int_equal(body->parameters.count, 3);
  assert_int_equal(value_type(body->results.items[0]), DT_INT32);
  assert_ptr_equal(function_body(sum, three, &error), body);
  assert_int_equal(function_body(sum, ATTRS(type_attr("T", DT_INT32), int_attr("N", 2)), &error)
                       ->parameters.count,
                   2);
  assert_fails(function_body(sum, ATTRS(int_attr("N", 2)), &error), &error, CODE_INVALID_ARGUMENT,
               "'T'");
  assert_fails(function_body(sum, ATTRS(type_attr("T", DT_INT32), int_attr("N", -2)), &error),
               &error, CODE_INVALID_ARGUMENT, "-2 tensors");
}

static void a_function_calls_another_by_its_name(void **state) {
  const Bytes triple = unary("triple", body_node("x", "sum", "x x x", NOTHING), "x:total:0");
  Graph *graph = test_graph();
  assert_ok(graph_import(graph, MESSAGE(2, wire_bytes(1, triple), wire_bytes(1, generic_sum())),
                         NULL, NULL, &error),
            &error);
  assert_call_gives(graph, "triple", 5, 15);
}

static void static_shapes_pass_through_calls(void **state) {
  const Bytes call = JOIN(wire_attr("f", MESSAGE(10, wire_text(1, "stack"))),
                          wire_attr("Tout", MESSAGE(1, wire_int(6, DT_FLOAT))));
  const Bytes library = MESSAGE(
      2, wire_bytes(1, unary("stack", body_node("n", "Pack", "x x x", NOTHING), "n:output:0")),
      wire_bytes(1, unary("outer", body_node("n", "PartitionedCall", "x", call), "n:output:0")),
      wire_bytes(1, unary("endless",
                          JOIN(body_node("m", "endless", "x", NOTHING),
                               body_node("n", "endless", "m:y:0", NOTHING)),
                          "n:y:0")));
  const Bytes nodes =
      JOIN(wire_bytes(1, wire_constant("one", 1)), wire_float_op("a", "outer", "one"),
           wire_float_op("b", "outer", "a"), wire_float_op("c", "endless", "a"));
  Graph *graph = test_graph();
  assert_ok(graph_import(graph, JOIN(library, nodes), NULL, NULL, &error), &error);
  assert_true(shape_equal(&graph_find(graph, bytes_of("b"))->outputs[0].shape, &SHAPE(3, 3)));
  assert_int_equal(graph_find(graph, bytes_of("c"))->outputs[0].shape.rank, UNKNOWN);
}

static void outputs_are_found_by_argument_and_index(void **state) {
  const Bytes nodes =
      JOIN(body_node("pair", "IdentityN", "x x", NOTHING),
           body_node("merge", "Merge", "pair:output", NOTHING),
           body_node("cast", "Cast", "merge:value_index:0", wire_type_attr("DstT", DT_FLOAT)));
  const Graph *body = body_of(unary("f", nodes, "cast:y"));
  assert_ok(body, &error);
  const Value index = body->results.items[0].node->inputs[0];
  assert_int_equal(index.index, 1);
  assert_int_equal(index.node->inputs[1].index, 1);
}

static void the_outputs_of_an_unknown_op_may_differ_in_type(void **state) {
  const Bytes nodes = JOIN(body_node("odd", "NoSuchOp", "x", NOTHING),
                           body_node("a", "Neg", "odd:first:0", wire_type_attr("T", DT_INT64)),
                           body_node("b", "Neg", "odd:second:0", wire_type_attr("T", DT_FLOAT)));
  assert_ok(body_of(unary("f", nodes, "odd:third:4")), &error);
}

static void effects_are_listed_nodes_and_writes(void **state) {
  const Bytes handle =
      JOIN(wire_type_attr("dtype", DT_FLOAT), wire_attr("shape", wire_bytes(7, NOTHING)));
  const Bytes nodes =
      JOIN(body_node("v", "VarHandleOp", "", handle),
           body_node("write", "AssignVariableOp", "v:resource:0 x", NOTHING),
           body_node("unused", "Neg", "x", NOTHING), body_node("listed", "NoOp", "^x", NOTHING),
           entry(EFFECT, "done", "listed"));
  const Graph *body = body_of(unary("f", nodes, "x"));
  assert_ok(body, &error);
  assert_int_equal(body->effects.count, 2);
  assert_string_equal(body->effects.items[0]->name, "write");
  assert_string_equal(body->effects.items[1]->name, "listed");
}

static void a_bad_body_fails_only_when_it_is_needed(void **state) {
  const Bytes negate = body_node("n", "Neg", "x", NOTHING);
  assert_fails(body_of(unary("f", negate, "n:z:0")), &error, CODE_INVALID_ARGUMENT, "'n:z:0'");
  assert_fails(body_of(unary("f", negate, "n:y:1")), &error, CODE_INVALID_ARGUMENT, "'n:y:1'");
  assert_fails(body_of(unary("f", body_node("n", "Size", "x", NOTHING), "n:output:0")), &error,
               CODE_INVALID_ARGUMENT, "must be float32");
  assert_fails(
      body_of(unary("f", body_node("n", "Neg", "x", wire_attr("T", wire_text(9, "U"))), "x")),
      &error, CODE_INVALID_ARGUMENT, "$U");
  assert_fails(body_of(unary("f", wire_text(BODY, "\xff"), "x")), &error, CODE_INVALID_ARGUMENT,
               "corrupt");
}

static void only_a_function_for_xla_convolves_volumes_in_groups(void **state) {
  const Bytes ones = JOIN(wire_int(3, 1), wire_int(3, 1), wire_int(3, 1), wire_int(3, 1));
  const Bytes attrs = JOIN(wire_attr("strides", MESSAGE(1, ones, wire_int(3, 1))),
                           wire_attr("padding", wire_text(2, "VALID")),
                           wire_attr("data_format", wire_text(2, "NDHWC")));
  const Bytes plain =
      JOIN(MESSAGE(1, wire_text(1, "f"), float_arg(INPUT, "x"), float_arg(INPUT, "w"),
                   float_arg(OUTPUT, "y")),
           body_node("c", "Conv3D", "x w", attrs), entry(RESULT, "y", "c:output:0"));
  const Tensor *x = FLOATS(SHAPE(1, 1, 1, 1, 2), 2, 3), *w = FLOATS(SHAPE(1, 1, 1, 1, 2), 5, 7);
  Graph *graph = test_graph();
  const Bytes mark = MESSAGE(5, wire_text(1, "_XlaMustCompile"), MESSAGE(2, wire_int(5, 1)));
  assert_ok(add(graph, JOIN(plain, mark)), &error);
  const Value call = add_op(graph, "f",
                            VALUES(add_placeholder(graph, DT_FLOAT, x->shape),
                                   add_placeholder(graph, DT_FLOAT, w->shape)),
                            NO_ATTRS);
  const Tensor *result;
  run_graph(graph, call, TENSORS(x, w), &result);
  assert_tensor_equal(result, FLOATS(x->shape, 10, 21));

  const Node *kept = body_of(plain)->results.items[0].node;
  const NodeSpec spec = {.type = kept->type,
                         .name = "grouped",
                         .inputs = node_inputs(call.node),
                         .attrs = kept->attrs};
  assert_fails(graph_add(graph, &spec, &error), &error, CODE_INVALID_ARGUMENT, "only Conv");
}

static void a_name_belongs_to_one_function(void **state) {
  Graph *graph = test_graph();
  const Bytes a = wire_type_attr("T", DT_FLOAT), b = wire_attr("_note", wire_int(3, 1));
  const Function *first = add(graph, unary("f", body_node("n", "Neg", "x", JOIN(a, b)), "n:y:0"));
  assert_ok(first, &error);
  assert_ptr_equal(add(graph, unary("f", body_node("n", "Neg", "x", JOIN(b, a)), "n:y:0")), first);
  assert_fails(add(graph, unary("f", NOTHING, "x")), &error, CODE_INVALID_ARGUMENT,
               "different function");
  assert_fails(add(graph, unary("Neg", NOTHING, "x")), &error, CODE_INVALID_ARGUMENT, "no op has");
  assert_true(library_remove(graph->library, "f"));
  assert_ok(add(graph, unary("f", NOTHING, "x")), &error);
  assert_call_gives(graph, "f", 3, 3);
}

static void a_body_becomes_a_function_with_those_that_it_calls(void **state) {
  Graph *body = test_graph(), *caller = test_graph();
  assert_ok(add(body, generic_sum()), &error);
  const Value x =
      node_output(graph_add_parameter(body, "The/Input", DT_FLOAT, NULL, NULL, &error), 0);
  const Value sum =
      add_op(body, "sum", VALUES(x, add_op(body, "Square", VALUES(x), NO_ATTRS)), NO_ATTRS);
  assert_true(ARRAY_PUSH(&body->arena, &body->results, sum));
  Library *library = graph_library(caller, &error);
  const Function *function = library_add_graph(library, body, "f", &error);
  assert_ok(function, &error);
  assert_ptr_equal(library_add_graph(library, body, "f", &error), function);
  assert_string_equal(function_signature(function)->inputs[0].name, "the_input");
  assert_call_gives(caller, function_signature(function)->name, 3, 12);
}

TEST_MAIN(cmocka_unit_test(too_many_attributes_are_refused),
          cmocka_unit_test(many_long_lists_are_refused),
          cmocka_unit_test(bodies_are_built_once_for_each_set_of_attributes),
          cmocka_unit_test(a_function_calls_another_by_its_name),
          cmocka_unit_test(static_shapes_pass_through_calls),
          cmocka_unit_test(outputs_are_found_by_argument_and_index),
          cmocka_unit_test(the_outputs_of_an_unknown_op_may_differ_in_type),
          cmocka_unit_test(effects_are_listed_nodes_and_writes),
          cmocka_unit_test(a_bad_body_fails_only_when_it_is_needed),
          cmocka_unit_test(only_a_function_for_xla_convolves_volumes_in_groups),
          cmocka_unit_test(a_name_belongs_to_one_function),
          cmocka_unit_test(a_body_becomes_a_function_with_those_that_it_calls))
