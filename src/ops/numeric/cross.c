// The cross product.
#include "kernels/pointwise/formula.h"
#include "kernels/strided.h"
#include "ops/family.h"

enum { CROSS_TILE = 256 };

static bool infer_cross(OpCall *call) {
  Shape *shape = &call->outputs[0].shape;
  *shape = *input_shape(call, 0);
  REQUIRE(call,
          shape_merge(shape, input_shape(call, 1)) && shape->rank >= 1 &&
              dims_compatible(shape->dims[shape->rank - 1], 3),
          "both inputs must have one shape that ends in 3, but have %s and %s",
          shape_text(input_shape(call, 0)).text, shape_text(input_shape(call, 1)).text);
  return true;
}

// Transposes a tile of vectors, so that each component is one run.
static bool run_cross(OpCall *call) {
  const Tensor *product = &call->outputs[0];
  const int64_t size = (int64_t)dtype_size(product->type), total = tensor_count(product) / 3;
  const Formula multiply = formula_of(DO_MUL, product->type);
  const Formula subtract = formula_of(DO_SUB, product->type);
  _Alignas(8) char a[3 * CROSS_TILE * 8], b[sizeof a], c[sizeof a], term[CROSS_TILE * 8];
  for (int64_t first = 0; first < total; first += CROSS_TILE) {
    const int64_t count = MIN(CROSS_TILE, total - first), at = 3 * first * size;
    transpose_matrix(a, (const char *)call->inputs[0]->data + at, (size_t)size, count, 3, 1);
    transpose_matrix(b, (const char *)call->inputs[1]->data + at, (size_t)size, count, 3, 1);
    for (int i = 0; i < 3; i++) {
      const int64_t next = (i + 1) % 3 * count * size, last = (i + 2) % 3 * count * size;
      char *result = c + i * count * size;
      formula_apply(multiply, result, a + next, b + last, a, count);
      formula_apply(multiply, term, a + last, b + next, a, count);
      formula_apply(subtract, result, result, term, a, count);
    }
    transpose_matrix((char *)product->data + at, c, (size_t)size, 3, count, 1);
  }
  return true;
}

static const Op ops[] = {
    {"Cross(a: T, b: T) -> (product: T)", "T: realnumbertype",
     "Gives the cross products of vectors along the last axis.", .infer = infer_cross,
     .run = run_cross},
};

OP_FAMILY(cross, ops);
