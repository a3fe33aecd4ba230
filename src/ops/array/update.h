// For the ops that give their first input with some of its elements changed.
#pragma once

#include "graph/op_call.h"
#include "kernels/strided.h"

// For `run`, with OP_MAKES_OUTPUTS: sets output 0 to the elements of input 0, ready to be changed.
// An input that nothing else will read is not copied, so a loop of small updates stays cheap.
static inline bool output_for_update(OpCall *call) {
  const Tensor *input = call->inputs[0];
  Tensor *output = &call->outputs[0];
  bool reuses = input_is_donated(call, 0);
  for (int i = 1; i < call->input_count; i++) reuses &= call->inputs[i]->storage != input->storage;
  if (reuses) {
    *output = tensor_share(input);
    storage_touch(output->storage);
    return true;
  }
  output->shape = input->shape;
  if (!tensor_allocate(output, op_pool(call), call->error)) return false;
  copy_bytes(output->data, input->data, tensor_size(input), call->threads);
  return elements_adopt(output->type, output->data, tensor_count(output)) ||
         out_of_memory(call->error);
}
