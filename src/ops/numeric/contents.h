// What the ops that decode and encode whole files share.
#pragma once

#include "base/text.h"
#include "graph/op_call.h"
#include "tensor/string_element.h"

// The bytes of input 0, a scalar string.
static inline Bytes input_contents(const OpCall *call) {
  return string_bytes(call->inputs[0]->data);
}

// Makes the text an element of output 0, if it `is_encoded`. Frees it either way.
static inline bool output_contents(OpCall *call, int64_t index, Text *contents, bool is_encoded) {
  const bool ok = is_encoded && (string_set((String *)call->outputs[0].data + index,
                                            (Bytes){contents->data, contents->size}) ||
                                 out_of_memory(call->error));
  text_free(contents);
  return ok;
}
