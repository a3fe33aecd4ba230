// Building, inspecting, importing and exporting graphs.
#include <stdio.h>

#include "api/checks.h"
#include "formats/message.h"
#include "proto/graph.pb-c.h"

static const char *name_of(beck_scope s, beck_tensor tensor) {
  return beck_node_describe(s, beck_tensor_node(s, tensor)).name;
}

static void names_are_scoped_and_unique(void **state) {
  const beck_scope s = scope_of(state), g = beck_graph_scope(s, beck_graph_create(s));
  const beck_tensor x = beck_input(g, "x", BECK_FLOAT32, BECK_ANY_SHAPE);
  const beck_scope first = beck_name_scope(g, "layer"), second = beck_name_scope(g, "layer");
  assert_string_equal(name_of(s, beck_neg(first, x)), "layer/Neg");
  assert_string_equal(name_of(s, beck_neg(first, x)), "layer/Neg_1");
  assert_string_equal(name_of(s, beck_neg(beck_name_scope(second, "inner"), x)),
                      "layer_1/inner/Neg");
  assert_string_equal(name_of(s, beck_neg(beck_name_scope(g, "layer_1"), x)), "layer_1_1/Neg");
  assert_string_equal(name_of(s, beck_neg(beck_named(second, "y"), x)), "layer_1/y");
  assert_string_equal(name_of(s, beck_constant(beck_named(g, "x"), beck_int(s, 1))), "x_1");
  beck_named(g, "a:b");
  assert_error(s, BECK_INVALID_ARGUMENT, "'a:b' cannot name a node");
}

static void nodes_show_their_edges_and_attributes(void **state) {
  const beck_scope s = scope_of(state);
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  const beck_tensor x = beck_input(g, "x", BECK_FLOAT32, BECK_SHAPE(-1, 8, 8, 3));
  const beck_node gate = beck_no_op(g);
  const beck_tensor pooled =
      beck_max_pool_v1_with(beck_on_device(beck_after(g, &gate, 1), "/cpu:0"), x,
                            BECK_SIZES(1, 2, 2, 1), BECK_SIZES(1, 2, 2, 1), "VALID",
                            BECK_ATTRS(beck_floats_attr("_note", BECK_ARRAY(float, 0.5F))));
  beck_add(g, pooled, pooled);
  assert_prints(s, pooled, "float32 [?,4,4,3]");
  assert_int_equal(beck_graph_node_count(s, graph), 4);

  const beck_node pool = beck_graph_node_at(s, graph, 2);
  const beck_node_info info = beck_node_describe(s, pool);
  assert_string_equal(info.type, "MaxPool");
  assert_string_equal(info.device, "/cpu:0");
  assert_string_equal(name_of(s, beck_node_input(s, pool, 0)), "x");
  assert_string_equal(beck_node_describe(s, beck_node_control(s, pool, 0)).name, "NoOp");
  beck_node follower;
  assert_int_equal(beck_node_followers(s, gate, &follower, 1), 1);
  assert_int_equal(beck_node_describe(s, follower).index, 2);
  beck_consumer consumers[3];
  assert_int_equal(beck_tensor_consumers(s, beck_node_output(s, pool, 0), BECK_ALL(consumers)), 2);
  assert_string_equal(beck_node_describe(s, consumers[1].node).type, "AddV2");
  assert_int_equal(consumers[1].input, 1);

  const beck_attr strides = beck_node_attr(s, pool, "strides");
  assert_true(strides.kind == BECK_ATTR_INT && strides.is_list && strides.count == 4);
  assert_memory_equal(strides.value.items, ((int64_t[]){1, 2, 2, 1}), 4 * sizeof(int64_t));
  assert_string_equal(beck_node_attr(s, pool, "data_format").value.string.data, "NHWC");
  assert_string_equal(beck_node_attr_at(s, pool, info.attr_count - 1).name, "_note");
  assert_int_equal(beck_node_attr(s, beck_graph_node(s, graph, "x"), "shape").value.shape.dims[3],
                   3);
  // Field 6 of an AttrValue is its type.
  assert_memory_equal(beck_buffer_view(s, beck_node_attr_message(s, pool, "T")).data, "\x30\x01",
                      2);
  const beck_node constant = beck_tensor_node(s, beck_constant(g, BECK_INTS(s, 4, 2)));
  assert_prints(s, beck_node_attr(s, constant, "value").value.tensor, "int32 [2] = [4, 2]");

  beck_node_attr(s, pool, "size");
  assert_error(s, BECK_NOT_FOUND, "ksize");
  beck_node_output(s, pool, 1);
  assert_error(s, BECK_OUT_OF_RANGE, "no output 1");
  assert_false(beck_graph_has_node(s, graph, "y"));
  beck_graph_tensor(s, graph, "x:1");
  assert_error(s, BECK_NOT_FOUND, "x:1");
}

static void *unpack(beck_scope s, beck_buffer buffer, const ProtobufCMessageDescriptor *descriptor,
                    Arena *arena) {
  const beck_bytes bytes = beck_buffer_view(s, buffer);
  Error error;
  void *message = message_unpack(descriptor, (Bytes){bytes.data, bytes.size}, arena, &error);
  assert_ok(message, &error);
  return message;
}

static void nodes_and_ops_are_serialized(void **state) {
  const beck_scope s = scope_of(state), g = beck_graph_scope(s, beck_graph_create(s));
  Arena arena = {0};
  const beck_node node =
      beck_tensor_node(s, beck_neg(g, beck_input(g, "x", BECK_INT32, BECK_SCALAR)));
  const Pb__NodeDef *def = unpack(s, beck_node_message(s, node), &pb__node_def__descriptor, &arena);
  assert_string_equal(def->op, "Neg");
  assert_string_equal(def->input[0], "x");
  const Pb__OpDef *op = unpack(s, beck_op_def(s, "ConcatV2"), &pb__op_def__descriptor, &arena);
  assert_string_equal(op->input_arg[1]->name, "axis");
  const Pb__OpList *ops = unpack(s, beck_op_list(s), &pb__op_list__descriptor, &arena);
  int found = 0;
  for (size_t i = 0; i < ops->n_op; i++) found += same_text(ops->op[i]->name, "Abs");
  assert_int_equal(found, 1);
  if (!test_engine()) assert_string_equal(ops->op[0]->name, "Abs");
  arena_free(&arena);
}

static void tensors_stay_in_their_own_world(void **state) {
  const beck_scope s = scope_of(state), g = beck_graph_scope(s, beck_graph_create(s));
  const beck_tensor x = beck_input(g, "x", BECK_FLOAT32, BECK_SCALAR);
  beck_neg(s, x);
  assert_error(s, BECK_FAILED_PRECONDITION, "'x:0' is a tensor of a graph");
  beck_tensor_real(s, x, 0);
  assert_error(s, BECK_FAILED_PRECONDITION, "until a session fetches it");
  beck_neg(beck_graph_scope(s, beck_graph_create(s)), x);
  assert_error(s, BECK_INVALID_ARGUMENT, "'x' belongs to another graph");
  beck_variable_read(g, beck_variable_create(s, "v", beck_int(s, 1)));
  assert_error(s, BECK_INVALID_ARGUMENT, "make it in the graph");
  beck_input(s, "x", BECK_FLOAT32, BECK_SCALAR);
  assert_error(s, BECK_INVALID_ARGUMENT, "beck_graph_scope");
}

static void collections_hold_variables_nodes_and_tensors(void **state) {
  const beck_scope s = scope_of(state);
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  const beck_variable steps = beck_variable_create(g, "steps", beck_int(s, 0));
  beck_variable_create(g, "weight", BECK_FLOATS(s, 1, 2));
  beck_collection_add_node(s, graph, BECK_TRAIN_OPS, beck_variable_add(g, steps, beck_int(s, 1)));
  beck_collection_add_tensor(s, graph, "counters", beck_variable_read(g, steps));
  assert_int_equal(beck_collection_count(s, graph, BECK_VARIABLES), 2);
  assert_int_equal(beck_collection_count(s, graph, BECK_TRAINABLE_VARIABLES), 1);
  assert_int_equal(beck_collection_count(s, graph, "losses"), 0);
  const beck_session session = beck_session_create(s, graph, NULL);
  beck_session_initialize(s, session);
  beck_session_run(s, session, beck_collection_node(s, graph, BECK_TRAIN_OPS, 0));
  assert_prints(s, beck_session_fetch(s, session, beck_collection_tensor(s, graph, "counters", 0)),
                "int32 [] = 1");
  const beck_variable weight = beck_collection_variable(s, graph, BECK_TRAINABLE_VARIABLES, 0);
  assert_prints(s, beck_session_fetch(s, session, beck_variable_read(g, weight)),
                "float32 [2] = [1, 2]");
  beck_collection_variable(s, graph, BECK_TRAIN_OPS, 0);
  assert_error(s, BECK_INVALID_ARGUMENT, "is no variable");

  beck_graph_finalize(s, graph);
  assert_true(beck_graph_is_final(s, graph));
  beck_no_op(g);
  assert_error(s, BECK_FAILED_PRECONDITION, "final");
}

static beck_buffer doubling_graph(beck_scope s) {
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  beck_mul(beck_named(g, "y"), beck_input(g, "x", BECK_INT32, BECK_ANY_SHAPE), beck_int(s, 2));
  return beck_graph_export(s, graph, true);
}

static void imports_are_prefixed_mapped_and_undone(void **state) {
  const beck_scope s = scope_of(state);
  const beck_graph graph = beck_graph_create(s);
  const char *path = BUILD_DIR "/api_graph_test.pb";
  beck_buffer_save(s, doubling_graph(s), path);
  beck_named_tensor input = {"x", beck_constant(beck_graph_scope(s, graph), beck_int(s, 5))},
                    output = {.name = "y:0"};
  beck_named_node node = {.name = "y"};
  beck_import_options options = {"twice", true, &input, 1, &output, 1, &node, 1};
  for (int i = 0; i < 2; i++) {
    beck_graph_import_file(s, graph, path, &options);
    input.tensor = output.tensor;
  }
  assert_string_equal(beck_node_describe(s, node.node).name, "twice_1/y");
  assert_prints(s, beck_session_fetch(s, beck_session_create(s, graph, NULL), output.tensor),
                "int32 [] = 20");

  const int count = beck_graph_node_count(s, graph);
  beck_graph_import_file(s, graph, "/dev/null", &options);
  assert_true(beck_failed(s) && !output.tensor.id && !node.node.id);
  beck_error_clear(s);
  input.name = "z";
  beck_graph_import_file(s, graph, path, &options);
  assert_error(s, BECK_INVALID_ARGUMENT, "the input 'z' is not in the GraphDef");
  assert_int_equal(output.tensor.id, 0);
  beck_graph_import_file(s, graph, path, &(beck_import_options){.prefix = "twice"});
  assert_error(s, BECK_INVALID_ARGUMENT, "twice");
  assert_int_equal(beck_graph_node_count(s, graph), count);
  remove(path);
}

static void a_long_chain_is_built_exported_and_run(void **state) {
  enum { LENGTH = 10000 };
  const beck_scope s = scope_of(state);
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  const beck_tensor step = beck_input(g, "step", BECK_INT32, BECK_SCALAR);
  beck_tensor total = step;
  for (int i = 1; i < LENGTH; i++) total = beck_add(g, total, step);
  assert_int_equal(beck_tensor_int(s, beck_model_call(s, model_of(s, graph, 1), beck_int(s, 3)), 0),
                   3 * LENGTH);
}

TEST_MAIN(SCOPED(names_are_scoped_and_unique), SCOPED(nodes_show_their_edges_and_attributes),
          SCOPED(nodes_and_ops_are_serialized), SCOPED(tensors_stay_in_their_own_world),
          SCOPED(collections_hold_variables_nodes_and_tensors),
          SCOPED(imports_are_prefixed_mapped_and_undone),
          SCOPED(a_long_chain_is_built_exported_and_run))
