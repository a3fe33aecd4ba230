// Shorthand for a test that builds one graph at a time, on random feeds and weights.
#pragma once

#include "base/macros.h"
#include "support/graphs.h"

static Graph *graph;
static const Tensor *feeds[8];
static int feed_count;

static inline void begin(void) {
  graph = test_graph();
  feed_count = 0;
}

static inline Value fed(const Tensor *tensor) {
  feeds[feed_count++] = tensor;
  return add_placeholder(graph, tensor->type, tensor->shape);
}

#define INPUT(...) fed(random_tensor(DT_FLOAT, SHAPE(__VA_ARGS__)))
#define WEIGHTS(...) add_constant(graph, random_tensor(DT_FLOAT, SHAPE(__VA_ARGS__)))
#define NUMBER(value) add_constant(graph, FLOATS(SCALAR, value))
#define LIST(...) add_constant(graph, INTS(SHAPE(COUNT_OF(((int[]){__VA_ARGS__}))), __VA_ARGS__))
#define OP(type, ...) add_op(graph, type, VALUES(__VA_ARGS__), NO_ATTRS)

static inline Value fed_mask(Shape shape) {
  const Tensor *noise = random_tensor(DT_FLOAT, shape);
  return fed(run_op("Less", TENSORS(noise, FLOATS(SCALAR, 0.3)), NO_ATTRS));
}

// The steps that ran, but for the reshapes, which cost nothing.
static inline const char *steps_of(Value result) {
  char *steps = arena_text(
      test_arena(), bytes_of(check_against_eager(graph, result, (Tensors){feeds, feed_count})));
  for (char *at; (at = strstr(steps, "Reshape "));) memmove(at, at + 8, strlen(at + 8) + 1);
  char *last = strstr(steps, " Reshape");
  if (last) *last = '\0';
  return steps;
}
