// Random recurrent layers, as loops over lists.
#pragma once

#include "optimize/random_graphs/layers.h"
#include "support/loops.h"

enum { TURN, TURN_COUNT, OUTPUTS, HIDDEN, MEMORY, ROWS, INPUT_WEIGHTS, STATE_WEIGHTS, BIAS, SLOTS };

static Known output_at(Known first, int index) {
  return (Known){node_output(first.value.node, index), first.tensor + index};
}

// A plain cell has one gate, a GRU three and an LSTM four. Sets the hidden state and the memory.
static void apply_cell(int gates, Known row, Known *slots) {
  const Known given = OP("BiasAdd", OP("MatMul", row, slots[INPUT_WEIGHTS]), slots[BIAS]);
  const Known recalled = OP("MatMul", slots[HIDDEN], slots[STATE_WEIGHTS]);
  const Attrs split = ATTRS(int_attr("num_split", gates));
  if (gates == 1) {
    slots[HIDDEN] = OP("Tanh", OP("AddV2", given, recalled));
  } else if (gates == 3) {
    const Known x = OP_WITH("Split", split, integer(1), given);
    const Known h = OP_WITH("Split", split, integer(-1), recalled);
    const Known keep = OP("Sigmoid", OP("AddV2", x, h));
    const Known reset = OP("Sigmoid", OP("AddV2", output_at(x, 1), output_at(h, 1)));
    const Known fresh = OP("Tanh", OP("AddV2", output_at(x, 2), OP("Mul", reset, output_at(h, 2))));
    slots[HIDDEN] =
        OP("AddV2", OP("Mul", keep, slots[HIDDEN]), OP("Mul", OP("Sub", scalar(1), keep), fresh));
  } else {
    const Known z = OP_WITH("Split", split, integer(1), OP("AddV2", given, recalled));
    slots[MEMORY] = OP("AddV2", OP("Mul", OP("Sigmoid", output_at(z, 1)), slots[MEMORY]),
                       OP("Mul", OP("Sigmoid", z), OP("Tanh", output_at(z, 2))));
    slots[HIDDEN] = OP("Mul", OP("Sigmoid", output_at(z, 3)), OP("Tanh", slots[MEMORY]));
  }
}

// Gives the body for one turn, and moves the slots' tensors on to the next.
static Graph *take_turn(int gates, int turn, const Value *inputs, Known *slots) {
  Graph *outer = sample.graph;
  const int computed = sample.computed.count;
  const bool has_disguises = sample.has_disguises;
  sample.has_disguises = false;  // One body serves all turns.
  Value parameters[SLOTS], results[SLOTS];
  sample.graph = body_for((Values){inputs, SLOTS}, parameters);
  for (int i = 0; i < SLOTS; i++) slots[i].value = parameters[i];
  slots[TURN].tensor = INTS(SCALAR, turn);
  const Known row = OP_WITH("TensorListGetItem", ATTRS(type_attr("element_dtype", sample.type)),
                            slots[ROWS], slots[TURN], integer(-1));
  apply_cell(gates, row, slots);
  slots[OUTPUTS] = OP("TensorListSetItem", slots[OUTPUTS], slots[TURN], slots[HIDDEN]);
  slots[TURN] = OP("AddV2", slots[TURN], integer(1));
  for (int i = 0; i < SLOTS; i++) results[i] = slots[i].value;
  Graph *body = giving(sample.graph, (Values){results, SLOTS});
  sample.graph = outer;
  sample.computed.count = computed;
  sample.has_disguises = has_disguises;
  return body;
}

static Known recurrence(Known x) {
  x = of_rank(x, 3);
  if (!tensor_count(x.tensor) || shape_of(x).dims[0] > 8)
    x = fed(noise(sample.type, SHAPE(1 + below(6), any_size(), any_size())));
  const int64_t *dims = x.tensor->shape.dims, units = any_size();
  const int gates = ANY_OF(int, 1, 3, 4);
  const Attrs of_type = ATTRS(type_attr("element_dtype", sample.type));
  Known slots[SLOTS];
  slots[TURN] = integer(0);
  slots[TURN_COUNT] = one_in(6) ? fed(int_tensor(SCALAR, dims)) : integer(dims[0]);
  slots[OUTPUTS] = OP_WITH("TensorListReserve", of_type, integer(-1), integer(dims[0]));
  slots[HIDDEN] = operand(SHAPE(dims[1], units));
  slots[MEMORY] = operand(SHAPE(dims[1], units));
  slots[ROWS] = OP("TensorListFromTensor", x, integer(-1));
  slots[INPUT_WEIGHTS] = modest_weights(SHAPE(dims[2], gates * units));
  slots[STATE_WEIGHTS] = modest_weights(SHAPE(units, gates * units));
  slots[BIAS] = weights(SHAPE(gates * units));
  Value inputs[SLOTS];
  for (int i = 0; i < SLOTS; i++) inputs[i] = slots[i].value;
  Graph *body = NULL;
  for (int turn = 0; turn < dims[0]; turn++) body = take_turn(gates, turn, inputs, slots);
  Node *loop = add_loop(sample.graph, (Values){inputs, SLOTS}, body);
  for (int i = 0; i < SLOTS; i++) slots[i].value = node_output(loop, i);
  const Known last = OP("Identity", slots[gates == 4 && one_in(2) ? MEMORY : HIDDEN]);
  return one_in(2) ? last : OP_WITH("TensorListStack", of_type, slots[OUTPUTS], integer(-1));
}
