// Weights: the named variables of all that trains or is trained.
#pragma once

#include "base/array.h"
#include "builder/operand.h"
#include "ops/variable.h"

typedef enum {
  WEIGHT_LEARNED,  // Follows its gradient, unless it is frozen.
  WEIGHT_TRACKED,  // Set by the forward pass, as a moving mean is.
  WEIGHT_STATE,    // Matters only to training: a random state, an optimizer's slot, a count.
} WeightRole;

typedef struct Weight Weight;

struct Weight {
  Object object;
  Tensor handle;       // A resource that holds `variable`.
  Variable *variable;  // Always has a value, of this type and shape.
  DType type;
  Shape shape;
  WeightRole role;
  Weight *original;  // Itself, unless it is another name for a weight.
  bool is_frozen;    // Only the original's counts.
  Operand in_graph;  // Its counterpart in the last user's graph that it was used in, if any.
  double l1, l2;     // Its penalty is l1 * sum(|w|) + l2 * sum(w^2).
  char name[];       // "dense/kernel"
};

typedef Array(Weight *) WeightList;

// Each gives one reference: to a new variable that holds `value`, to one of zeros, or to a variable
// that exists and has a value.
Weight *weight_create(const char *name, const Tensor *value, WeightRole role, Error *error);
Weight *weight_create_zeros(const char *name, DType type, const Shape *shape, WeightRole role,
                            Error *error);
Weight *weight_of_variable(const char *name, Variable *variable, WeightRole role, Error *error);

// Fails, and names the weight, unless the value has its type and shape.
bool weight_check_fits(const Weight *weight, const Tensor *value, Error *error);
bool weight_assign(Weight *weight, const Tensor *value, Error *error);

static inline bool weight_is_trained(const Weight *weight) {
  return weight->role == WEIGHT_LEARNED && !weight->original->is_frozen;
}

// Adds the weight unless its variable is listed. The arena takes a reference of its own. Where the
// name is taken, it is listed with a number after it.
bool weights_add(WeightList *list, Weight *weight, Arena *arena, Error *error);

// The same under another name.
bool weights_add_as(WeightList *list, Weight *weight, const char *name, Arena *arena, Error *error);

// NULL when absent.
Weight *weights_find(const WeightList *list, const char *name);
