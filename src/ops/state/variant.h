// What the elements of a variant tensor point to: lists, optionals, ragged tensors and data sets.
// They are values: an op changes one in place only if nothing else can see it.
#pragma once

#include "ops/state/sequence.h"
#include "tensor/object.h"

typedef struct {
  Object object;
  Storage *memory;  // Holds this struct.
  int64_t limit;    // On pushing to a list, or UNKNOWN.
  Sequence items;   // An optional's may have any types, and are none if it has no value.
} Variant;

extern const ObjectKind list_kind, optional_kind, ragged_kind, dataset_kind;

// Makes an empty one, and stores its only reference in `*element`, over what was there.
Variant *variant_create(OpCall *call, Object **element, const ObjectKind *kind, DType type,
                        const Shape *item_shape);

// The same, as the scalar output 0.
Variant *output_variant(OpCall *call, const ObjectKind *kind, DType type, const Shape *item_shape);

// The object, which must be of this kind.
Variant *as_variant(OpCall *call, Object *object, const ObjectKind *kind);

// The same for an input with one element.
Variant *input_variant(OpCall *call, int index, const ObjectKind *kind);

// For an op whose attribute `output_shapes` declares the tensors that it takes out of a variant:
// its `infer`, and what checks and shares each in `run`.
bool infer_declared(OpCall *call);
bool output_declared(OpCall *call, int index, const Tensor *item);

// Puts in `result`, which may be `a`, the sums of the items of `a` and `b`. If `b` is NULL it puts
// zeros like the items of `a`.
bool sequences_add(OpCall *call, Sequence *result, const Sequence *a, const Sequence *b);

// The `run` of ZerosLike and AddN for variants, which gradients of loops and branches use.
bool run_variant_zeros(OpCall *call);
bool run_variant_sum(OpCall *call);
