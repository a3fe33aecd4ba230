// Ops that repeat a tensor.
#include "ops/array/operands.h"
#include "ops/array/region.h"
#include "ops/family.h"

static bool infer_tile(OpCall *call) {
  Shape input = *input_shape(call, 0), multiples;
  if (!operand_per_axis(call, 1, &input) || !input_as_shape(call, 1, &multiples)) return false;
  Shape *shape = &call->outputs[0].shape;
  Region whole;
  region_init(&whole, &input);
  int64_t counts[STRIDED_MAX_AXES], strides[STRIDED_MAX_AXES];
  int loops = 0;
  shape->rank = input.rank;
  for (int i = 0; i < input.rank; i++) {
    counts[loops] = multiples.rank < 0 ? UNKNOWN : multiples.dims[i];
    shape->dims[i] = dims_multiply(input.dims[i], counts[loops]);
    strides[loops++] = 0;
    counts[loops] = input.dims[i];
    strides[loops++] = whole.strides[i];
  }
  return plan_loops(call, loops, counts, strides, 0);
}

static bool infer_broadcast_to(OpCall *call) {
  const Shape *input = input_shape(call, 0);
  Shape shape;
  if (!input_as_shape(call, 1, &shape)) return false;
  if (shape.rank < 0) return true;
  Region region;
  REQUIRE(call, input->rank <= shape.rank && region_broadcast(&region, input, &shape),
          "the shape %s cannot be broadcast to %s", shape_text(input).text,
          shape_text(&shape).text);
  return plan_region(call, &region);
}

static const Op ops[] = {
    {"Tile(input: T, multiples: Tmultiples) -> (output: T)",
     "T: type; Tmultiples: {int32, int64} = int32",
     "Repeats a tensor a given number of times along each axis.", .infer = infer_tile,
     .run = run_copy, .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
    {"BroadcastTo(input: T, shape: Tidx) -> (output: T)", "T: type; Tidx: {int32, int64} = int32",
     "Repeats a tensor along new axes and those of size 1, to reach a shape.",
     .infer = infer_broadcast_to, .run = run_copy, .flags = OP_MOVES_ELEMENTS | OP_ANY_RANK},
};

OP_FAMILY(repeat, ops);
