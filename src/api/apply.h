// Applying ops: the one call behind beck_apply and all the generated functions.
#pragma once

#include <beck/op.h>

// One argument of an op: tensors, or a plain number such as an axis.
typedef struct {
  const beck_tensor *tensors;
  int count;
  bool is_number;
  int64_t number;
} Argument;

typedef struct {
  int op;  // Its place in the registry.
  int argument_count, required_count, attr_count, output_count;
  const Argument *arguments;
  const beck_attr *required, *attrs;  // The function's own parameters, and what its caller adds.
  beck_tensor *outputs;
} Application;

// Gives the node only for an op with no outputs.
beck_node apply_typed(beck_scope scope, const Application *application);
