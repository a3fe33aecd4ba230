// Variables: the objects behind VarHandleOp and VariableV2. Thread-safe.
//
// In the engine a TF1 reference is a resource tensor too: an op with a Ref(T) argument gets or
// gives the variable's handle, and a read is put before every other use.
#pragma once

#include "graph/graph.h"
#include "ops/snapshot.h"

typedef struct {
  Object object;
  Mutex lock;
  Tensor value;  // Readers share it. Without data while unassigned, or in `snapshot`.
  Snapshot *snapshot;
  bool has_left_snapshot;    // Then it is being trained or set, and gets no other.
  _Atomic uint64_t version;  // Grows with every change.
  char name[];
} Variable;

extern const ObjectKind variable_kind;

// The shared name that TensorFlow's bindings give a variable that belongs to its handle alone.
#define ANONYMOUS_VARIABLE_NAME "cd2c89b7-88b7-44c8-ad83-06c2a9158347"

static inline bool is_variable_node(const Node *node) {
  return node_is(node, "VarHandleOp") || node_is(node, "VariableV2") || node_is(node, "Variable");
}

// With one reference. NULL when out of memory.
Variable *variable_create(const char *name, DType type);

// The variable that a VarHandleOp, Variable or VariableV2 node stands for, borrowed. It is made on
// first use.
Variable *variable_find(Resources *resources, const char *node_name, Attrs attrs, Error *error);

// The variable that a resource tensor points to, borrowed.
Variable *variable_of(const Tensor *handle, Error *error);

// Shares the present value, which later changes leave alone. `version` may be NULL.
bool variable_read(Variable *variable, Tensor *value, uint64_t *version, Error *error);

// Moves the large values of all these variables into snapshots, one for those that share storage.
bool variables_take_snapshots(Resources *resources, Error *error);

// Like variable_read, but reads no snapshot: gives a reference to it instead, or else NULL. The
// value has no data then, nor if the variable is uninitialized.
Snapshot *variable_peek(Variable *variable, Tensor *value, uint64_t *version);

bool variable_is_initialized(Variable *variable);

// Keeps `value` (tensor_keep), which must have the variable's type.
bool variable_assign(Variable *variable, const Tensor *value, Error *error);

// Two for a caller that holds the lock. The first takes over the value's reference, and gives that
// of the old one. The second takes the value out of its snapshot, if it is in one.
Storage *variable_exchange(Variable *variable, const Tensor *value);
bool variable_unpack(Variable *variable, Error *error);

// Makes it uninitialized again.
void variable_clear(Variable *variable);

// Locks the variable and gives its value to change in place, copied first if a reader shares it.
// Unless it gives NULL, variable_end_update must follow.
Tensor *variable_begin_update(Variable *variable, Error *error);
void variable_end_update(Variable *variable);

// Grows with every change to any variable: while it stands still, so do all versions.
uint64_t variables_epoch(void);
