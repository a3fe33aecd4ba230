// Weights that are held only in their packed form come back bit for bit.
#include <math.h>
#include <pthread.h>

#include "ops/variable.h"
#include "runtime/session.h"
#include "support/graphs.h"

static Error error;

// y = x * weights * scale, where a second variable shares the weights' storage.
typedef struct {
  Session *session;
  Value x, y, read, twin_read, nudge;
  const Tensor *weights, *scale;
} Layer;

static Tensor run(const Layer *layer, Value fetch, const Tensor *x) {
  Error own;
  const Endpoints endpoints = {VALUES(layer->x), VALUES(fetch), NULL, 0};
  Program *program = session_program(layer->session, &endpoints, &own);
  Tensor result = {0};
  assert_ok(program && program_run(program, &x, &result, NULL, &own), &own);
  return result;
}

static Value add_variable(Graph *graph, const char *name) {
  return add_op(graph, "VarHandleOp", NO_VALUES,
                ATTRS(type_attr("dtype", DT_FLOAT), string_attr("shared_name", name),
                      shape_attr("shape", &(Shape){.rank = UNKNOWN})));
}

static Value add_read(Graph *graph, Value variable) {
  return add_op(graph, "ReadVariableOp", VALUES(variable), ATTRS(type_attr("dtype", DT_FLOAT)));
}

static Variable *variable_for(const Layer *layer, Value read) {
  const Node *handle = read.node->inputs[0].node;
  return variable_find(session_resources(layer->session), handle->name, handle->attrs, &error);
}

static Layer open_layer(const Tensor *weights, const Tensor *scale) {
  Graph *graph = test_graph();
  const Value variable = add_variable(graph, "weights");
  Layer layer = {.x = add_placeholder(graph, DT_FLOAT, shape_unknown(2)),
                 .read = add_read(graph, variable),
                 .twin_read = add_read(graph, add_variable(graph, "twin")),
                 .weights = weights,
                 .scale = scale};
  layer.y = add_op(graph, "MatMul", VALUES(layer.x, layer.read), NO_ATTRS);
  if (scale) layer.y = add_op(graph, "Mul", VALUES(layer.y, add_constant(graph, scale)), NO_ATTRS);
  layer.nudge = add_op(graph, "AssignAddVariableOp", VALUES(variable, add_constant(graph, weights)),
                       NO_ATTRS);
  layer.session = session_create(graph, NULL, &error);
  Tensor loaded;
  assert_ok(layer.session && tensor_copy(&loaded, weights, NULL, &error) &&
                variable_assign(variable_for(&layer, layer.read), &loaded, &error) &&
                variable_assign(variable_for(&layer, layer.twin_read), &loaded, &error),
            &error);
  tensor_release(&loaded);
  return layer;
}

static void check_product(const Layer *layer, int64_t batch, const Tensor *weights) {
  const Tensor *x = random_tensor(DT_FLOAT, SHAPE(batch, weights->shape.dims[0]));
  const Tensor *expected = run_op("MatMul", TENSORS(x, weights), NO_ATTRS);
  if (layer->scale) expected = run_op("Mul", TENSORS(expected, layer->scale), NO_ATTRS);
  assert_tensor_near(test_adopt(run(layer, layer->y, x)), expected, 1e-5);
}

static void check_bits(const Layer *layer, Value read) {
  Tensor value;
  assert_ok(variable_read(variable_for(layer, read), &value, NULL, &error), &error);
  assert_true(shape_equal(&value.shape, &layer->weights->shape));
  assert_memory_equal(value.data, layer->weights->data, tensor_size(&value));
  tensor_release(&value);
}

// Spread over many exponents, with zeros of both signs.
static const Tensor *varied(Shape shape) {
  const Tensor *tensor = random_tensor(DT_FLOAT, shape);
  float *values = tensor->data;
  for (int64_t i = 0; i < tensor_count(tensor); i++) {
    values[i] = i % 101 == 100 ? 0 * values[i] : ldexpf(values[i], (int)(i % 40) - 30);
  }
  return tensor;
}

static void packed_weights_come_back_exactly(void **state) {
  static const int64_t widths[] = {64, 77, 200};
  for (int i = 0; i < 6; i++) {
    const int64_t width = widths[i / 2];
    const Layer layer =
        open_layer(varied(SHAPE(301, width)), i % 2 ? random_tensor(DT_FLOAT, SHAPE(width)) : NULL);
    check_product(&layer, 1, layer.weights);
    check_product(&layer, 9, layer.weights);
    check_bits(&layer, layer.twin_read);
    check_bits(&layer, layer.read);
    check_product(&layer, 9, layer.weights);
    check_product(&layer, 4, layer.weights);
    session_destroy(layer.session);
  }
}

static void packing_takes_the_place_of_the_original(void **state) {
  const Layer layer = open_layer(varied(SHAPE(256, 64)), random_tensor(DT_FLOAT, SHAPE(64)));
  const float *original = variable_for(&layer, layer.read)->value.data;
  check_product(&layer, 1, layer.weights);
  check_product(&layer, 2, layer.weights);
  assert_memory_not_equal(original, layer.weights->data, tensor_size(layer.weights));
  session_destroy(layer.session);
}

static void what_scaling_would_lose_is_kept(void **state) {
  static const float cases[][2] = {{1e-42F, 1}, {1e-30F, 1e-20F}, {1e30F, 1e20F},
                                   {0.3F, 0},   {NAN, 2},         {0.3F, INFINITY}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    const Tensor *weights = varied(SHAPE(200, 64)), *scale = random_tensor(DT_FLOAT, SHAPE(64));
    ((float *)weights->data)[64 * 199 + 5] = cases[i][0];
    ((float *)scale->data)[5] = cases[i][1];
    const Layer layer = open_layer(weights, scale);
    test_adopt(run(&layer, layer.y, random_tensor(DT_FLOAT, SHAPE(1, 200))));
    check_bits(&layer, layer.read);
    session_destroy(layer.session);
  }
}

static void an_update_starts_from_the_original(void **state) {
  const Layer layer = open_layer(varied(SHAPE(200, 64)), random_tensor(DT_FLOAT, SHAPE(64)));
  check_product(&layer, 1, layer.weights);
  const Endpoints nudge = {.targets = &layer.nudge.node, .target_count = 1};
  assert_ok(session_run_once(layer.session, &nudge, NULL, NULL, &error), &error);
  check_product(&layer, 1, run_op("AddV2", TENSORS(layer.weights, layer.weights), NO_ATTRS));
  check_bits(&layer, layer.twin_read);
  session_destroy(layer.session);
}

static void *read_twin(void *layer) {
  for (int i = 0; i < 20; i++) check_bits(layer, ((const Layer *)layer)->twin_read);
  return NULL;
}

static void readers_may_meet_the_packing(void **state) {
  const Tensor *weights = varied(SHAPE(200, 64)), *scale = random_tensor(DT_FLOAT, SHAPE(64));
  for (int i = 0; i < 10; i++) {
    Layer layer = open_layer(weights, scale);
    pthread_t reader;
    assert_int_equal(pthread_create(&reader, NULL, read_twin, &layer), 0);
    check_product(&layer, 1, weights);
    pthread_join(reader, NULL);
    session_destroy(layer.session);
  }
}

TEST_MAIN(cmocka_unit_test(packed_weights_come_back_exactly),
          cmocka_unit_test(packing_takes_the_place_of_the_original),
          cmocka_unit_test(what_scaling_would_lose_is_kept),
          cmocka_unit_test(an_update_starts_from_the_original),
          cmocka_unit_test(readers_may_meet_the_packing))
