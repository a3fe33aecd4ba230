// Graph transforms and freezing.
#include "models/transform/transform.h"
#include "base/memory.h"
#include "graph/export.h"
#include "graph/import.h"
#include "models/frozen.h"
#include "support/graphs.h"

static Error error;

static Graph *read_back(Bytes graph_def) {
  Graph *graph = test_graph();
  assert_ok(graph_import(graph, graph_def, NULL, NULL, &error), &error);
  mem_free((void *)graph_def.data);
  return graph;
}

// NULL on failure.
static Graph *transformed(const Graph *graph, Value input, Value output, const char *transforms) {
  Bytes original, result;
  assert_ok(graph_export(graph, false, &original, &error), &error);
  const bool ok = graph_def_transform(original, input.node->name, output.node->name, transforms,
                                      &result, &error);
  mem_free((void *)original.data);
  return ok ? read_back(result) : NULL;
}

static const char *ops_of(const Graph *graph) {
  assert_ok(graph, &error);
  const char *ops = "";
  for (int n = 0; n < graph->nodes.count; n++) {
    const Node *node = graph->nodes.items[n];
    if (!node_is(node, "Const"))
      ops = arena_format(test_arena(), "%s%s%s", ops, *ops ? " " : "", node->type);
  }
  return ops;
}

static const Tensor *result_of(Graph *graph, const char *name, const Tensor *input) {
  Value value;
  const Tensor *result;
  assert_ok(graph_find_value(graph, name, &value, &error), &error);
  run_graph(graph, value, TENSORS(input), &result);
  return result;
}

static Value add_weights(Graph *graph, Shape shape) {
  return add_op(graph, "Identity", VALUES(add_constant(graph, random_tensor(DT_FLOAT, shape))),
                NO_ATTRS);
}

static void batch_norms_fold_into_the_layers_before_them(void **state) {
  Graph *graph = test_graph();
  const Tensor *image = random_tensor(DT_FLOAT, SHAPE(1, 5, 5, 3));
  const Attrs window =
      ATTRS(ints_attr("strides", (int64_t[]){1, 1, 1, 1}, 4), string_attr("padding", "SAME"));
  const Value x = add_placeholder(graph, DT_FLOAT, image->shape);
  Value y = add_op(graph, "DepthwiseConv2dNative", VALUES(x, add_weights(graph, SHAPE(3, 3, 3, 2))),
                   window);
  const Value variance = add_op(graph, "Exp", VALUES(add_weights(graph, SHAPE(6))), NO_ATTRS);
  y = add_op(graph, "FusedBatchNormV3",
             VALUES(y, add_weights(graph, SHAPE(6)), add_weights(graph, SHAPE(6)),
                    add_weights(graph, SHAPE(6)), variance),
             ATTRS(bool_attr("is_training", false)));
  y = add_op(graph, "Conv2D", VALUES(y, add_weights(graph, SHAPE(1, 1, 6, 20))), window);
  y = add_op(graph, "Mul", VALUES(add_weights(graph, SHAPE(20)), y), NO_ATTRS);
  assert_string_equal(ops_of(transformed(graph, x, y, "fold_constants")),
                      "Placeholder DepthwiseConv2dNative FusedBatchNormV3 Conv2D Mul");
  Graph *folded = transformed(graph, x, y, "fold_old_batch_norms\n fold_batch_norms");
  assert_string_equal(ops_of(folded), "Placeholder DepthwiseConv2dNative BiasAdd Conv2D");
  assert_tensor_near(result_of(folded, y.node->name, image), result_of(graph, y.node->name, image),
                     1e-5);
}

static void nodes_are_stripped_removed_merged_and_renamed(void **state) {
  Graph *graph = test_graph();
  const Value x =
      add_op(graph, "Neg", VALUES(add_placeholder(graph, DT_FLOAT, SHAPE(2))), NO_ATTRS);
  Value sides[2];
  for (int i = 0; i < 2; i++) {
    sides[i] = add_op(graph, "Mul",
                      VALUES(add_op(graph, "Identity", VALUES(x), NO_ATTRS),
                             add_constant(graph, FLOATS(SCALAR, 3))),
                      NO_ATTRS);
  }
  const Value y = add_op(graph, "AddV2", VALUES(sides[0], sides[1]), NO_ATTRS);
  add_op(graph, "Tanh", VALUES(y), NO_ATTRS);
  y.node->device = "/cpu:0";
  assert_string_equal(ops_of(transformed(graph, x, y, "remove_nodes(op=Neg, op=Identity)")),
                      "Placeholder Neg Mul Mul AddV2 Tanh");
  Graph *small = transformed(
      graph, x, y,
      "strip_unused_nodes(type=float, shape=\"-1\") remove_nodes(op=Identity) "
      "merge_duplicate_nodes "
      "remove_device rename_op(old_op_name=AddV2, new_op_name=Mul) sort_by_execution_order");
  assert_string_equal(ops_of(small), "Placeholder Mul Mul");
  assert_string_equal(graph_find(small, bytes_of(y.node->name))->device, "");
  assert_tensor_equal(result_of(small, y.node->name, FLOATS(SHAPE(3), 1, 2, 3)),
                      FLOATS(SHAPE(3), 9, 36, 81));

  assert_fails(transformed(graph, x, y, "fold_everything"), &error, CODE_INVALID_ARGUMENT,
               "fold_constants");
  assert_fails(transformed(graph, x, y, "remove_nodes(op"), &error, CODE_INVALID_ARGUMENT, "'='");
  assert_fails(transformed(graph, x, y, "remove_nodes"), &error, CODE_INVALID_ARGUMENT,
               "remove_nodes: the setting 'op'");
  assert_non_null(transformed(graph, x, y, "remove_nodes(ignore_errors=true)"));
}

static void a_frozen_signature_gives_the_models_results(void **state) {
  Model *model = model_load(SOURCE_DIR "/examples/digits/model", NULL, &error);
  assert_ok(model, &error);
  const Signature *signature = model_signature_at(model, 0);
  const Tensor *images = random_tensor(DT_FLOAT, SHAPE(3, 28, 28, 1));
  Tensor expected = {0};
  Bytes graph_def;
  Graph *frozen = signature_freeze(model, signature, &error);
  assert_ok(frozen && graph_export(frozen, false, &graph_def, &error) &&
                signature_run(signature, &images, &expected, NULL, &error),
            &error);
  graph_release(frozen);
  model_destroy(model);
  Graph *graph = read_back(graph_def);
  assert_null(strstr(ops_of(graph), "Var"));
  assert_string_equal(graph->nodes.items[0]->name, "image");
  assert_tensor_near(result_of(graph, "probabilities", images), test_adopt(expected), 1e-5);
}

TEST_MAIN(cmocka_unit_test(batch_norms_fold_into_the_layers_before_them),
          cmocka_unit_test(nodes_are_stripped_removed_merged_and_renamed),
          cmocka_unit_test(a_frozen_signature_gives_the_models_results))
