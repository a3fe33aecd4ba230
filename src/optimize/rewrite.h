// What passes are written with.
//
// A pass sees an engine graph: functions are inlined, there are no control inputs, `effects` holds
// the stateful nodes in order, and shapes are as whole as the feeds make them, which is not always
// whole. It never computes with weights. It emits nodes that do (a Mul, a Transpose, a packing op),
// and the last pass folds those once for all plans.
#pragma once

#include "base/pace.h"
#include "graph/graph.h"

// Failure is sticky: later calls do nothing and give values without a node, so calls can nest.
typedef struct {
  Graph *graph;
  const Node *current;  // New nodes take its name.
  Error *error;
  bool failed, has_replaced;
  Pace pace;
} Rewriter;

// Notes a call's failure in the rewriter. Gives whether all is still well.
static inline bool rewriter_check(Rewriter *rewriter, bool succeeded) {
  rewriter->failed |= !succeeded;
  return !rewriter->failed;
}

// The same for an allocation.
static inline bool rewriter_allocated(Rewriter *rewriter, bool allocated) {
  return rewriter_check(rewriter, allocated || rewriter->failed || out_of_memory(rewriter->error));
}

// For each turn of a loop over nodes: false after a failure, or once the thread is interrupted.
static inline bool rewriter_goes_on(Rewriter *rewriter) {
  enum { CYCLES_PER_NODE = 1000 };
  return !rewriter->failed &&
         rewriter_check(rewriter,
                        may_go_on_after(&rewriter->pace, CYCLES_PER_NODE, rewriter->error));
}

// Ends a pass: tidies the graph if anything was replaced.
bool rewriter_finish(const Rewriter *rewriter);

// These use the graph's arena, and fail the rewriter if memory runs out.
void *rewriter_alloc(Rewriter *rewriter, int count, size_t size);
#define REWRITER_NEW(rewriter, Type, count) ((Type *)rewriter_alloc(rewriter, count, sizeof(Type)))
void push_value(Rewriter *rewriter, ValueList *list, Value value);
void push_node(Rewriter *rewriter, NodeList *list, Node *node);

static inline Values values_of(const ValueList *list) { return (Values){list->items, list->count}; }

// Looks at a node and what feeds it, and may replace the node's outputs.
typedef void (*RewriteRule)(Rewriter *rewriter, Node *node);

// Applies the rule to each node of a tidy graph, inputs first, but not to the nodes that it emits.
// A node's inputs are the replaced ones by then. Ends with graph_tidy.
bool rewrite_graph(Graph *graph, RewriteRule rule, Error *error);

// Applies all replacements, drops the nodes that no result or effect needs, sorts the rest,
// numbers them anew and counts their uses.
bool graph_tidy(Graph *graph, Error *error);

// The same, after dropping the effects that only read state, for nothing that needs it.
bool graph_prune_effects(Graph *graph, Error *error);

// Adds a node, with types and counts taken from the inputs. Gives its first output.
Value emit(Rewriter *rewriter, const char *type, Values inputs, Attrs attrs);

static inline Value emit_binary(Rewriter *rewriter, const char *type, Value a, Value b) {
  return emit(rewriter, type, VALUES(a, b), NO_ATTRS);
}

// The same op and attributes as `node`, on other inputs of the same types.
Value emit_like(Rewriter *rewriter, const Node *node, Values inputs);

Value emit_constant(Rewriter *rewriter, const Tensor *tensor);
Value emit_scalar(Rewriter *rewriter, DType type, double value);
Value emit_ints(Rewriter *rewriter, const int64_t *values, int count);  // An int64 vector.

// Copies a constant of another graph, with the nodes that compute it. Gives a value without a node,
// and no failure, if that takes more than a few nodes.
Value emit_foreign_constant(Rewriter *rewriter, Value constant);

// Reshapes, unless the value has that shape. At most one dimension may be UNKNOWN.
Value emit_reshape(Rewriter *rewriter, Value value, const Shape *shape);

// Makes every user of `old` use `replacement`, which must not depend on `old`.
void replace(Rewriter *rewriter, Value old, Value replacement);

// How many inputs and results use the value. During a pass this may count too many, never too few.
static inline int value_uses(Value value) { return value_facts(value)->uses; }

// What has taken the value's place, or the value itself.
static inline Value value_successor(Value value) {
  while (value_facts(value)->replacement.node) value = value_facts(value)->replacement;
  return value;
}

// The node that gives the value if it has this type, or else NULL.
static inline Node *producer(Value value, const char *type) {
  return value.node && node_is(value.node, type) ? value.node : NULL;
}

// The same, if the value also has one use, so that its node can be fused into the user.
static inline Node *sole_producer(Value value, const char *type) {
  return producer(value, type) && value_uses(value) == 1 ? value.node : NULL;
}

// False too when the node lacks the attribute.
static inline bool node_attr_is(const Node *node, const char *name, const char *text) {
  const Attr *attr = node_attr(node, name);
  return attr && bytes_equal(attr->string, bytes_of(text));
}

// Whether a float32 factor or divisor may go into each term of a sum. An infinite factor may not,
// since terms of both signs would then add up to NaN. Only elements that are at hand are looked at.
bool distributes_over_sums(Value operand, bool divides);

// Whether the value is a real constant with one element, and what that is.
bool value_as_number(Value value, double *number);

// The elements of a constant if they are at hand, as they are for small ones, or else NULL.
static inline const Tensor *value_elements(Value value) {
  return value_tensor(value)->data ? value_tensor(value) : NULL;
}

// A Transpose's permutation, if it is known and has been checked. Axes are made positive.
bool read_permutation(const Node *node, Shape *axes);
