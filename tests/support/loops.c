// Loops for tests.
#include "support/loops.h"

Graph *body_for(Values values, Value *parameters) {
  Graph *body = test_graph();
  for (int i = 0; i < values.count; i++) {
    Error error;
    Node *node = graph_add_parameter(body, arena_format(test_arena(), "p%d", i),
                                     value_type(values.items[i]), NULL, NULL, &error);
    assert_ok(node, &error);
    parameters[i] = node_output(node, 0);
  }
  return body;
}

Graph *giving(Graph *body, Values results) {
  for (int i = 0; i < results.count; i++)
    assert_true(ARRAY_PUSH(&body->arena, &body->results, results.items[i]));
  return body;
}

Node *with_bodies(Value value, Graph *first, Graph *second) {
  value.node->bodies = ARENA_COPY(test_arena(), ((Graph *[]){first, second}), 2);
  value.node->body_count = 2;
  return value.node;
}

Value add_int(Graph *graph, int value) { return add_constant(graph, INTS(SCALAR, value)); }

Value add_binary(Graph *graph, const char *type, Value a, Value b) {
  return add_op(graph, type, VALUES(a, b), NO_ATTRS);
}

Node *add_loop(Graph *graph, Values inputs, Graph *body) {
  Value p[16];
  DType types[16];
  for (int i = 0; i < inputs.count; i++) types[i] = value_type(inputs.items[i]);
  Graph *condition = body_for(inputs, p);
  giving(condition, VALUES(add_binary(condition, "Less", p[0], p[1])));
  return with_bodies(
      add_op(graph, "_While", inputs, ATTRS(types_attr("Tstate", types, inputs.count))), condition,
      body);
}

Value add_recurrence(Graph *graph, Value x, Value limit, const Tensor *w, const Tensor *u) {
  const int64_t *dims = value_shape(x)->dims;
  const Attrs of_floats = ATTRS(type_attr("element_dtype", DT_FLOAT));
  const Value any = add_int(graph, -1);
  const Value zeros =
      add_binary(graph, "Fill", add_constant(graph, INTS(SHAPE(2), dims[1], u->shape.dims[0])),
                 add_constant(graph, FLOATS(SCALAR, 0)));
  const Values inputs = VALUES(
      add_int(graph, 0), limit,
      add_op(graph, "TensorListReserve", VALUES(any, add_int(graph, (int)dims[0])), of_floats),
      zeros, add_binary(graph, "TensorListFromTensor", x, any), add_constant(graph, w),
      add_constant(graph, u));
  Value p[7];
  Graph *body = body_for(inputs, p);
  const Value row =
      add_op(body, "TensorListGetItem", VALUES(p[4], p[0], add_int(body, -1)), of_floats);
  const Value sum = add_binary(body, "AddV2", add_binary(body, "MatMul", row, p[5]),
                               add_binary(body, "MatMul", p[3], p[6]));
  const Value h = add_op(body, "Tanh", VALUES(sum), NO_ATTRS);
  giving(body, VALUES(add_binary(body, "AddV2", p[0], add_int(body, 1)), p[1],
                      add_op(body, "TensorListSetItem", VALUES(p[2], p[0], h), NO_ATTRS), h, p[4],
                      p[5], p[6]));
  return add_op(graph, "TensorListStack",
                VALUES(node_output(add_loop(graph, inputs, body), 2), any), of_floats);
}

const Tensor *recur_eagerly(const Tensor *x, const Tensor *w, const Tensor *u) {
  const int turns = (int)x->shape.dims[0];
  const Tensor *rows = run_op("Unpack", TENSORS(x), ATTRS(int_attr("num", turns)));
  const Tensor **h = ARENA_NEW(test_arena(), const Tensor *, turns);
  for (int t = 0; t < turns; t++) {
    const Tensor *sum = run_op("MatMul", TENSORS(&rows[t], w), NO_ATTRS);
    if (t)
      sum =
          run_op("AddV2", TENSORS(sum, run_op("MatMul", TENSORS(h[t - 1], u), NO_ATTRS)), NO_ATTRS);
    h[t] = run_op("Tanh", TENSORS(sum), NO_ATTRS);
  }
  return run_op("Pack", (Tensors){h, turns}, NO_ATTRS);
}
