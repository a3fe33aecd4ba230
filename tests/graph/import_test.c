// Importing and exporting GraphDefs.
#include "graph/import.h"

#include <stdio.h>

#include "base/memory.h"
#include "graph/export.h"
#include "graph/function.h"
#include "graph/names.h"
#include "graph/uses.h"
#include "support/graphs.h"
#include "support/wire.h"

static Error error;

static Graph *imported(Bytes graph_def) {
  Graph *graph = test_graph();
  assert_ok(graph_import(graph, graph_def, NULL, NULL, &error), &error);
  return graph;
}

static Node *find(const Graph *graph, const char *name) {
  Node *node = graph_find(graph, bytes_of(name));
  if (!node) FAIL_TEST("there is no node '%s'", name);
  return node;
}

static Bytes exported(const Graph *graph, bool with_shapes) {
  Bytes bytes;
  assert_ok(graph_export(graph, with_shapes, &bytes, &error), &error);
  assert_true(arena_defer(test_arena(), mem_free, (void *)bytes.data));
  return bytes;
}

static void assert_computes(Graph *graph, const char *name, float x, float expected) {
  const Tensor *result;
  run_graph(graph, node_output(find(graph, name), 0), TENSORS(FLOATS(SCALAR, x)), &result);
  assert_tensor_equal(result, FLOATS(SCALAR, expected));
}

// y = -(x + 2), with every node before its inputs.
static Bytes backwards(void) {
  return JOIN(wire_float_op("y", "Neg", "sum ^two"), wire_float_op("sum", "AddV2", "x:0 two"),
              wire_bytes(1, wire_constant("two", 2)), wire_placeholder("x"));
}

static Bytes with_shape(const char *name, Shape shape) {
  const Bytes attrs =
      JOIN(wire_type_attr("dtype", DT_FLOAT), wire_attr("shape", wire_bytes(7, wire_shape(shape))));
  return wire_bytes(1, wire_node(name, "Placeholder", "", attrs));
}

static void nodes_come_in_any_order(void **state) {
  Graph *graph = imported(backwards());
  assert_computes(graph, "y", 5, -7);
  assert_ptr_equal(find(graph, "y")->controls[0], find(graph, "two"));
}

static void back_edges_are_connected(void **state) {
  const Bytes frame =
      JOIN(wire_type_attr("T", DT_FLOAT), wire_attr("frame_name", wire_text(2, "loop")));
  const Bytes loop =
      JOIN(wire_float_op("next", "NextIteration", "merge"),
           wire_float_op("merge", "Merge", "next enter"),
           wire_bytes(1, wire_node("enter", "Enter", "x", frame)), wire_placeholder("x"));
  Graph *graph = test_graph();
  assert_ok(graph_import(graph, loop, &(ImportOptions){.prefix = "p"}, NULL, &error), &error);
  assert_ptr_equal(find(graph, "p/merge")->inputs[0].node, find(graph, "p/next"));
  assert_ptr_equal(find(graph, "p/merge")->inputs[1].node, find(graph, "p/enter"));
  assert_string_equal(node_attr(find(graph, "p/enter"), "frame_name")->string.data, "p/loop");
}

static void unknown_ops_are_kept_and_typed_by_their_users(void **state) {
  Graph *graph = imported(
      JOIN(backwards(), wire_float_op("odd", "NoSuchOp", "x"), wire_float_op("z", "Neg", "odd:2")));
  const Node *odd = find(graph, "odd");
  assert_null(odd->def);
  assert_int_equal(odd->output_count, 3);
  assert_int_equal(odd->outputs[2].type, DT_FLOAT);
  assert_computes(graph, "y", 1, -3);
  assert_string_equal(find(imported(exported(graph, false)), "odd")->type, "NoSuchOp");
}

static void a_constant_of_an_unknown_type_is_kept_but_never_written_wrong(void **state) {
  const Bytes list = MESSAGE(15, wire_text(1, "tensorflow::TensorList"));
  const Bytes attrs = JOIN(wire_type_attr("dtype", DT_VARIANT),
                           wire_attr("value", MESSAGE(8, wire_int(1, DT_VARIANT), list)));
  Graph *graph = imported(JOIN(backwards(), wire_bytes(1, wire_node("list", "Const", "", attrs))));
  assert_null(find(graph, "list")->def);
  assert_computes(graph, "y", 1, -3);
  Bytes bytes;
  assert_fails(graph_export(graph, false, &bytes, &error), &error, CODE_UNIMPLEMENTED, "'list'");
}

static void old_scalar_placeholders_have_unknown_shapes(void **state) {
  const Bytes node = with_shape("x", SCALAR);
  assert_int_equal(
      find(imported(JOIN(node, MESSAGE(4, wire_int(1, 21)))), "x")->outputs[0].shape.rank, UNKNOWN);
  assert_int_equal(
      find(imported(JOIN(node, MESSAGE(4, wire_int(1, 22)))), "x")->outputs[0].shape.rank, 0);
}

static void static_shapes_survive_only_if_asked(void **state) {
  Graph *graph = imported(JOIN(with_shape("x", SHAPE(-1, 3)), wire_float_op("y", "Neg", "x")));
  find(graph, "y")->outputs[0].shape.dims[0] = 7;
  assert_true(
      shape_equal(&find(imported(exported(graph, true)), "y")->outputs[0].shape, &SHAPE(7, 3)));
  assert_true(
      shape_equal(&find(imported(exported(graph, false)), "y")->outputs[0].shape, &SHAPE(-1, 3)));
}

static void names_are_made_unique_on_request(void **state) {
  Graph *graph = imported(backwards());
  assert_fails(graph_import(graph, backwards(), NULL, NULL, &error), &error, CODE_INVALID_ARGUMENT,
               "already has");
  const Bytes colocated = wire_attr("_class", MESSAGE(1, wire_text(2, "loc:@x")));
  const Bytes more =
      JOIN(wire_placeholder("x"), wire_bytes(1, wire_node("x_1", "Neg", "x", colocated)));
  assert_ok(graph_import(graph, more, &(ImportOptions){.uniquifies_names = true}, NULL, &error),
            &error);
  assert_string_equal(find(graph, "x_1")->inputs[0].node->name, "x_2");
  assert_string_equal(node_attr(find(graph, "x_1"), "_class")->strings[0].data, "loc:@x_2");
  assert_string_equal(graph_unique_name(graph, "x", NULL, test_arena()), "x_3");
  const ImportOptions scoped = {.prefix = "copy/", .uniquifies_prefix = true};
  for (int i = 0; i < 2; i++)
    assert_ok(graph_import(graph, backwards(), &scoped, NULL, &error), &error);
  assert_ptr_equal(find(graph, "copy_1/y")->inputs[0].node, find(graph, "copy_1/sum"));
}

static void inputs_are_mapped_and_results_returned(void **state) {
  Graph *graph = imported(
      JOIN(wire_placeholder("in"), wire_bytes(1, wire_node("first", "NoOp", "", NOTHING))));
  const Value in = node_output(find(graph, "in"), 0);
  Node *first = find(graph, "first"), *node;
  const InputMapping mappings[] = {{"x", in}, {"^two", {first, 0}}, {"absent:1", in}};
  const ImportOptions options = {.prefix = "p",
                                 .mappings = mappings,
                                 .mapping_count = 3,
                                 .controls = &first,
                                 .control_count = 1,
                                 .wanted_nodes = (const char *[]){"y"},
                                 .wanted_node_count = 1,
                                 .wanted_values = (const char *[]){"sum:0", "x:0"},
                                 .wanted_value_count = 2};
  Value values[2];
  bool unknown[3];
  assert_ok(
      graph_import(graph, backwards(), &options, &(ImportResults){&node, values, unknown}, &error),
      &error);
  assert_ptr_equal(node, find(graph, "p/y"));
  assert_ptr_equal(node->controls[0], first);
  assert_true(value_equal(values[0].node->inputs[0], in) && value_equal(values[1], in));
  assert_memory_equal(unknown, ((bool[]){false, false, true}), sizeof unknown);
  assert_ptr_equal(find(graph, "p/two")->controls[0], first);
  assert_int_equal(find(graph, "p/sum")->control_count, 0);
}

static void a_failed_import_changes_nothing(void **state) {
  const Bytes library = MESSAGE(2, MESSAGE(1, MESSAGE(1, wire_text(1, "f"))));
  const struct {
    Bytes nodes;
    const char *message;
  } cases[] = {
      {wire_float_op("z", "Neg", "absent"), "there is no 'absent'"},
      {wire_float_op("z", "Neg", "y:1"), "no such output"},
      {wire_float_op("y", "Neg", "x"), "two nodes are named 'y'"},
      {wire_float_op("a b", "Neg", "x"), "cannot name a node"},
      {wire_float_op("z", "Neg", "x x"), "2 inputs"},
      {JOIN(wire_float_op("a", "Neg", "b"), wire_float_op("b", "Neg", "a")), "depends on itself"},
      {wire_bytes(1, wire_node("z", "Neg", "x", wire_type_attr("T", DT_INT32))), "must be int32"},
      {MESSAGE(4, wire_int(2, 1000000)), "cannot be read"},
  };
  Graph *graph = imported(wire_placeholder("kept"));
  const Bytes before = exported(graph, true);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    assert_fails(
        graph_import(graph, JOIN(library, backwards(), cases[i].nodes), NULL, NULL, &error), &error,
        CODE_INVALID_ARGUMENT, cases[i].message);
    assert_true(bytes_equal(exported(graph, true), before));
  }
  assert_ok(graph_import(graph, JOIN(library, backwards()), NULL, NULL, &error), &error);
  assert_int_equal(library_count(graph->library), 1);
}

// Each attempt has a heap block of its own size, so that the sanitizer sees any read past it.
static bool imports_or_leaves_nothing(Bytes bytes, size_t damaged, char mask) {
  char *copy = memcpy(mem_alloc(bytes.size), bytes.data, bytes.size);
  if (damaged < bytes.size) copy[damaged] = (char)(copy[damaged] ^ mask);
  Graph *graph = test_graph();
  const bool ok = graph_import(graph, (Bytes){copy, bytes.size}, NULL, NULL, &error);
  mem_free(copy);
  if (!ok) assert_int_equal(graph->nodes.count, 0);
  return ok;
}

static void damaged_bytes_are_refused_or_read(void **state) {
  const Bytes whole = JOIN(backwards(), with_shape("shaped", SHAPE(2, 3)));
  int readable_prefixes = 0;
  for (size_t i = 1; i < whole.size; i++) {
    readable_prefixes += imports_or_leaves_nothing((Bytes){whole.data, i}, i, 0);
    for (int bit = 0; bit < 8; bit++) imports_or_leaves_nothing(whole, i, (char)(1 << bit));
  }
  assert_int_equal(readable_prefixes, 1);  // The one that ends with the node "x".
}

static void a_long_chain_needs_no_deep_stack(void **state) {
  enum { LENGTH = 100000 };
  Bytes *nodes = ARENA_NEW(test_arena(), Bytes, LENGTH + 1);
  for (int i = 0; i < LENGTH; i++) {
    char name[16], input[16];
    snprintf(name, sizeof name, "n%d", i);
    snprintf(input, sizeof input, "n%d", i + 1);
    nodes[i] = wire_float_op(name, "Identity", input);
  }
  nodes[LENGTH] = wire_placeholder("n100000");
  Graph *graph = imported(exported(imported(wire_join(nodes, LENGTH + 1)), false));
  for (int i = 0; i < LENGTH; i++) {
    Uses uses;
    assert_true(node_uses(graph->nodes.items[i], &uses) && uses.count == 1);
    assert_ptr_equal(uses.items[0].user, graph->nodes.items[i + 1]);
  }
  assert_computes(graph, "n0", 4, 4);
}

static void the_engines_own_ops_are_never_written(void **state) {
  Graph *graph = test_graph();
  add_op(graph, "_While", NO_VALUES, ATTRS(types_attr("Tstate", NULL, 0)));
  Bytes graph_def;
  assert_fails(graph_export(graph, false, &graph_def, &error), &error, CODE_UNIMPLEMENTED,
               "_While 'n0' cannot be written");
}

TEST_MAIN(cmocka_unit_test(the_engines_own_ops_are_never_written),
          cmocka_unit_test(nodes_come_in_any_order), cmocka_unit_test(back_edges_are_connected),
          cmocka_unit_test(unknown_ops_are_kept_and_typed_by_their_users),
          cmocka_unit_test(a_constant_of_an_unknown_type_is_kept_but_never_written_wrong),
          cmocka_unit_test(old_scalar_placeholders_have_unknown_shapes),
          cmocka_unit_test(static_shapes_survive_only_if_asked),
          cmocka_unit_test(names_are_made_unique_on_request),
          cmocka_unit_test(inputs_are_mapped_and_results_returned),
          cmocka_unit_test(a_failed_import_changes_nothing),
          cmocka_unit_test(damaged_bytes_are_refused_or_read),
          cmocka_unit_test(a_long_chain_needs_no_deep_stack))
