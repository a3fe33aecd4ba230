// Layers that merge several inputs into one.
#include "base/macros.h"
#include "train/layers/axes.h"

enum { ADD, SUBTRACT, MULTIPLY, AVERAGE, MAXIMUM, MINIMUM };

static bool masks_as_keras2(const LayerCall *call) {
  return setting_flag(call->settings, "keras2_masking");
}

// In Keras 3 a step is real if it is in any input. In Keras 2 it must be in all.
static Term merged_mask(const LayerCall *call) {
  const bool needs_all = masks_as_keras2(call);
  Term merged = NULL;
  for (int i = 0; i < call->inputs.count; i++) {
    const Term mask = call->inputs.items[i].mask;
    if (!mask && !needs_all) return NULL;
    if (mask) merged = merged ? OP(needs_all ? "LogicalAnd" : "LogicalOr", merged, mask) : mask;
  }
  return merged;
}

// An input of lower rank gets its new axes after the batch.
static Term with_rank(Term x, int rank) {
  for (int i = term_static_rank(x); i < rank; i++) x = MATH("ExpandDims(x, 1)", x);
  return x;
}

static Term select_by_step(Term mask, Term x, Term other) {
  return mask ? MATH("SelectV2(ExpandDims(mask, -1), x, other)", mask, x, other) : x;
}

static Term merge(LayerCall *call) {
  static const char *const ops[] = {"AddV2", "Sub", "Mul", "AddV2", "Maximum", "Minimum"};
  const int variant = call->layer->kind->variant, count = call->inputs.count;
  LAYER_REQUIRE(call, variant != SUBTRACT || count == 2, "it takes 2 inputs, not %d", count);
  int rank = 0;
  for (int i = 0; i < count; i++) rank = MAX(rank, term_static_rank(call->inputs.items[i].value));
  // In Keras 3 a masked step has no say in a product, a maximum or a minimum.
  const bool skips = !masks_as_keras2(call);
  Term y = call->x, y_mask = NULL;
  for (int i = 0; i < count; i++) {
    const Term mask = skips ? call->inputs.items[i].mask : NULL;
    Term x = with_rank(call->inputs.items[i].value, rank);
    if (variant == MULTIPLY) x = select_by_step(mask, x, term_real(call->sheet, 1));
    if (i && variant >= MAXIMUM) {
      x = select_by_step(mask, x, y);
      y = select_by_step(y_mask, y, x);
    }
    y_mask = !i ? mask : y_mask && mask ? OP("LogicalOr", y_mask, mask) : NULL;
    y = i ? OP(ops[variant], y, x) : x;
  }
  call->outputs[0].mask = merged_mask(call);
  if (variant == MULTIPLY) return select_by_step(y_mask, y, term_real(call->sheet, 0));
  return variant == AVERAGE ? OP("RealDiv", y, term_real(call->sheet, count)) : y;
}

// For a join along an axis that the masks have too.
static Term joined_mask(LayerCall *call, int axis) {
  Term *masks = terms_create(call->sheet, call->inputs.count);
  bool has_any = false;
  for (int i = 0; i < call->inputs.count; i++) has_any |= call->inputs.items[i].mask != NULL;
  if (!masks || !has_any) return NULL;
  const Term yes = term_cast(term_int(call->sheet, 1), DT_BOOL);
  for (int i = 0; i < call->inputs.count; i++) {
    const Term x = call->inputs.items[i].value, mask = call->inputs.items[i].mask;
    masks[i] = mask ? mask : MATH("Fill(shape(x)[:-1], yes)", x, yes);
  }
  return term_concatenate((Terms){masks, call->inputs.count}, axis);
}

static Term concatenate(LayerCall *call) {
  const int axis = term_axis(call->x, setting_int(call->settings, "axis"));
  Term *parts = terms_create(call->sheet, call->inputs.count);
  if (!parts) return call->x;
  for (int i = 0; i < call->inputs.count; i++) parts[i] = call->inputs.items[i].value;
  call->outputs[0].mask =
      axis == term_static_rank(call->x) - 1 ? merged_mask(call) : joined_mask(call, axis);
  return term_concatenate((Terms){parts, call->inputs.count}, axis);
}

// The result has the batch, then the other axes of the first input, then those of the second.
static Term dot(LayerCall *call) {
  const Attr *axes = attrs_find(call->settings, "axes");
  LAYER_REQUIRE(call, call->inputs.count == 2 && (axes->count == 1 || axes->count == 2),
                "it takes 2 inputs, and one axis or one for each");
  Term factors[2], dims[2 * MAX_RANK] = {term_extent(call->x, 0)};
  int rank = 1;
  for (int i = 0; i < 2; i++) {
    Term x = call->inputs.items[i].value;
    const int axis = term_axis(x, axes->integers[MIN(i, axes->count - 1)]);
    const int last = term_static_rank(x) - 1;
    LAYER_REQUIRE(call, axis > 0, "the product cannot go over the batch");
    x = term_move_axis(x, axis, last);
    if (setting_flag(call->settings, "normalize")) {
      x = term_unit_length(x, term_int(call->sheet, -1), 1e-12);
    }
    Term rows = term_int(call->sheet, 1);
    for (int d = 1; d < last; d++) {
      dims[rank] = term_extent(x, d);
      rows = OP("Mul", rows, dims[rank++]);
    }
    factors[i] = OP("Reshape", x, OP("Pack", dims[0], rows, term_extent(x, last)));
  }
  if (rank == 1) dims[rank++] = term_int(call->sheet, 1);
  return OP("Reshape",
            OP_WITH("BatchMatMulV2", ATTRS(bool_attr("adj_y", true)), factors[0], factors[1]),
            term_op("Pack", (Terms){dims, rank}, NO_ATTRS));
}

static const LayerKind kinds[] = {
    {{"Add", KERAS2_MASKING}, merge, LAYER_TAKES_MANY, ADD},
    {{"Subtract", KERAS2_MASKING}, merge, LAYER_TAKES_MANY, SUBTRACT},
    {{"Multiply", KERAS2_MASKING}, merge, LAYER_TAKES_MANY, MULTIPLY},
    {{"Average", KERAS2_MASKING}, merge, LAYER_TAKES_MANY, AVERAGE},
    {{"Maximum", KERAS2_MASKING}, merge, LAYER_TAKES_MANY, MAXIMUM},
    {{"Minimum", KERAS2_MASKING}, merge, LAYER_TAKES_MANY, MINIMUM},
    {{"Concatenate", "axis: int = -1; " KERAS2_MASKING}, concatenate, .flags = LAYER_TAKES_MANY},
    {{"Dot", "axes: list(int); normalize: bool = false"}, dot, .flags = LAYER_TAKES_MANY},
};
LAYER_FAMILY(merging, kinds);
