// The ops that advance a tf.random.Generator. Its variable holds a Philox counter and then a key.
#include <inttypes.h>

#include "kernels/random.h"
#include "ops/array/operands.h"
#include "ops/family.h"
#include "ops/state/handle.h"

enum { STATE_SIZE = 3, PHILOX = 1, AUTOMATIC = 3 };

static bool infer_skip(OpCall *call) {
  if (call->output_count > 0) call->outputs[0].shape = SHAPE(STATE_SIZE);
  return scalar_operands(call, 1, 3);
}

static bool advance(OpCall *call, const Tensor *state) {
  REQUIRE(call, state->shape.rank == 1 && tensor_count(state) >= STATE_SIZE,
          "the state must be a vector of %d numbers, but has the shape %s", STATE_SIZE,
          shape_text(&state->shape).text);
  uint64_t *words = state->data;
  if (call->output_count > 0) memcpy(call->outputs[0].data, words, STATE_SIZE * sizeof *words);
  const uint64_t elements = *(const uint64_t *)call->inputs[2]->data;
  const Philox next =
      philox_skip((Philox){0, {words[0], words[1]}}, elements * RANDOM_BLOCKS_PER_ELEMENT);
  memcpy(words, next.counter, sizeof next.counter);
  return true;
}

static bool run_skip(OpCall *call) {
  const int64_t algorithm = tensor_int(call->inputs[1], 0);
  REQUIRE(call, algorithm == PHILOX || algorithm == AUTOMATIC,
          "the algorithm is %" PRId64 ", but must be 1 (Philox) or 3 (automatic)", algorithm);
  return update_variable(call, DT_INT64, advance);
}

static const Op ops[] = {
    {"RngReadAndSkip(resource: resource, alg: int32, delta: uint64) -> (value: int64)", "",
     "Gives a generator's state, and moves it past so many random numbers.", .infer = infer_skip,
     .run = run_skip, .flags = OP_HAS_EFFECT | OP_ANY_RANK},
    {"RngSkip(resource: resource, algorithm: int64, delta: int64) -> ()", "",
     "Moves a generator past so many random numbers.", .infer = infer_skip, .run = run_skip,
     .flags = OP_HAS_EFFECT | OP_ANY_RANK},
};
OP_FAMILY(generator, ops);
