// Ragged tensors inside variants, as loops over their rows carry them. The variant holds the row
// splits, outermost first, and then the values.
#include "ops/sparse/entries.h"
#include "ops/state/variant.h"

static bool infer_encode(OpCall *call) {
  const int ragged_rank = call->input_count - 1;
  const bool is_batched = *NEW_PARAMS(call, bool) = op_flag(call, "batched_input");
  for (int i = 0; i < ragged_rank; i++) {
    if (!require_rank(call, i, 1)) return false;
  }
  REQUIRE(call, input_shape(call, ragged_rank)->rank != 0 || (!is_batched && ragged_rank == 0),
          "the values must not be a scalar");
  const Shape *outer = input_shape(call, 0);
  const int64_t length = outer->rank > 0 ? outer->dims[0] : UNKNOWN;
  REQUIRE(call, ragged_rank == 0 || length != 0, "the row splits must not be empty");
  call->outputs[0].shape =
      is_batched ? SHAPE(length - (ragged_rank > 0 && length > 0)) : (Shape){0};
  return true;
}

static Tensor rows_of(const Tensor *whole, int64_t begin, int64_t end) {
  Tensor rows = *whole;
  rows.data = (char *)whole->data + begin * slice_size(whole, 1);
  rows.shape.dims[0] = end - begin;
  return rows;
}

static bool put_splits(OpCall *call, Sequence *parts, const Tensor *whole, int64_t begin,
                       int64_t end) {
  Tensor splits = {.type = whole->type, .shape = SHAPE(end - begin + 1)};
  if (!tensor_allocate(&splits, op_pool(call), call->error)) return false;
  for (int64_t i = begin; i <= end; i++) {
    set_index(&splits, i - begin, index_at(whole, i) - index_at(whole, begin));
  }
  const bool ok = sequence_put(call, parts, parts->length, &splits);
  tensor_release(&splits);
  return ok;
}

static bool put_row(OpCall *call, Sequence *parts, int64_t row) {
  const int ragged_rank = call->input_count - 1;
  int64_t begin = row, end = row + 1;
  for (int level = 0; level < ragged_rank; level++) {
    const Tensor *splits = call->inputs[level];
    if (level > 0 && !put_splits(call, parts, splits, begin, end)) return false;
    begin = index_at(splits, begin);
    end = index_at(splits, end);
  }
  Tensor values = rows_of(call->inputs[ragged_rank], begin, end);
  if (ragged_rank == 0) shape_remove(&values.shape, 0);
  return sequence_put(call, parts, parts->length, &values);
}

static bool run_encode(OpCall *call) {
  const int ragged_rank = call->input_count - 1;
  for (int level = 0; level < ragged_rank; level++) {
    const int64_t inner = input_shape(call, level + 1)->dims[0] - (level + 1 < ragged_rank);
    if (!check_splits(call, call->inputs[level], inner)) return false;
  }
  const bool is_batched = *(const bool *)call->params;
  for (int64_t row = 0; row < tensor_count(&call->outputs[0]); row++) {
    Variant *variant = variant_create(call, (Object **)call->outputs[0].data + row, &ragged_kind,
                                      DT_INVALID, &(Shape){.rank = UNKNOWN});
    if (!variant || (is_batched && !put_row(call, &variant->items, row))) return false;
    for (int i = 0; !is_batched && i <= ragged_rank; i++) {
      if (!sequence_put(call, &variant->items, i, call->inputs[i])) return false;
    }
  }
  return true;
}

// The params hold the ragged rank of each variant.
static bool infer_decode(OpCall *call) {
  const int whole = call->output_count - 1, outer = input_shape(call, 0)->rank;
  for (int i = 0; i < whole; i++) call->outputs[i].shape = SHAPE(UNKNOWN);
  if (outer == UNKNOWN) return true;
  const int64_t given = op_attr(call, "input_ragged_rank")->integer;
  const int inner = *NEW_PARAMS(call, int) = whole == 0 && outer == 1 ? 0 : whole - outer;
  REQUIRE(call, inner >= 0 && (given == UNKNOWN || given == inner),
          "variants of rank %d and ragged rank %" PRId64 " cannot give the ragged rank %d", outer,
          given, whole);
  return true;
}

// A part of one of the variants, which have been checked.
static const Tensor *part_of(const OpCall *call, int64_t index, int part) {
  return sequence_item(&((Variant *const *)call->inputs[0]->data)[index]->items, part);
}

static bool check_variants(OpCall *call, int inner) {
  for (int64_t i = 0; i < tensor_count(call->inputs[0]); i++) {
    const Variant *variant = as_variant(call, ((Object **)call->inputs[0]->data)[i], &ragged_kind);
    if (!variant) return false;
    REQUIRE(call, variant->items.length == inner + 1,
            "variant %" PRId64 " has the ragged rank %" PRId64 ", not %d", i,
            variant->items.length - 1, inner);
    for (int part = 0; part <= inner; part++) {
      const DType type = part_of(call, i, part)->type,
                  wanted = call->outputs[call->output_count - 1 - inner + part].type;
      REQUIRE(call, type == wanted, "variant %" PRId64 " holds %s, not %s", i, dtype_name(type),
              dtype_name(wanted));
    }
  }
  return true;
}

// With no ragged axis in the result, the values are stacked. Otherwise they are joined.
static bool join_values(OpCall *call, int inner) {
  const int output = call->output_count - 1;
  const int64_t count = tensor_count(call->inputs[0]);
  Shape row = {0};
  int64_t rows = 0;
  for (int64_t i = 0; i < count; i++) {
    Shape own = part_of(call, i, inner)->shape;
    REQUIRE(call, own.rank > 0 || output == 0, "the values of variant %" PRId64 " are a scalar", i);
    rows = dims_add(rows, output ? own.dims[0] : 1);
    if (output) shape_remove(&own, 0);
    REQUIRE(call, i == 0 || shape_equal(&own, &row), "the variants hold values of shapes %s and %s",
            shape_text(&row).text, shape_text(&own).text);
    row = own;
  }
  if (!shape_insert(&row, 0, rows, call->error) || !output_allocate(call, output, &row))
    return false;
  for (int64_t i = 0, done = 0; i < count; i++) {
    const Tensor *values = part_of(call, i, inner);
    if (!copy_elements(&call->outputs[output], done, values, 0, tensor_count(values), call->error))
      return false;
    done += tensor_count(values);
  }
  return true;
}

static bool join_splits(OpCall *call, int output, int part) {
  const int64_t count = tensor_count(call->inputs[0]);
  int64_t length = 1, offset = 0;
  for (int64_t i = 0; i < count; i++) length += tensor_count(part_of(call, i, part)) - 1;
  if (!output_allocate(call, output, &SHAPE(length))) return false;
  set_index(&call->outputs[output], 0, 0);
  for (int64_t i = 0, done = 1; i < count; i++) {
    const Tensor *splits = part_of(call, i, part);
    const int64_t last = tensor_count(splits) - 1;
    const int64_t end = dims_add(offset, index_at(splits, last));
    if (end == INT64_MAX) return out_of_memory(call->error);
    for (int64_t j = 1; j <= last; j++)
      set_index(&call->outputs[output], done++, offset + index_at(splits, j));
    offset = end;
  }
  return check_split_fits(call, output, offset);
}

// The splits for an axis of the variants' own shape.
static bool split_axis(OpCall *call, int axis, int inner) {
  const Shape *shape = input_shape(call, 0);
  const int64_t rows = shape_product(shape, 0, axis + 1);
  if (!output_allocate(call, axis, &SHAPE(rows + 1))) return false;
  int64_t split = 0;
  for (int64_t i = 0; i <= rows; i++) {
    set_index(&call->outputs[axis], i, split);
    if (i == rows) break;
    split += axis + 1 < shape->rank ? shape->dims[axis + 1]
                                    : part_of(call, i, 0)->shape.dims[0] - (inner > 0);
  }
  return check_split_fits(call, axis, split);
}

static bool run_decode(OpCall *call) {
  const int inner = *(const int *)call->params, outer = call->output_count - 1 - inner;
  if (!check_variants(call, inner)) return false;
  if (input_shape(call, 0)->rank == 0) {
    for (int part = 0; part <= inner; part++)
      call->outputs[part] = tensor_share(part_of(call, 0, part));
    return true;
  }
  bool ok = join_values(call, inner);
  for (int axis = 0; ok && axis < outer; axis++) ok = split_axis(call, axis, inner);
  for (int part = 0; ok && part < inner; part++) ok = join_splits(call, outer + part, part);
  return ok;
}

#define TYPES "Tvalues: type; Tsplits: {int32, int64} = int64"

static const Op ops[] = {
    {"RaggedTensorToVariant(rt_nested_splits: RAGGED_RANK * Tsplits, rt_dense_values: Tvalues) -> "
     "(encoded_ragged: variant)",
     "RAGGED_RANK: int >= 0; " TYPES "; batched_input: bool",
     "Puts a ragged tensor, or each of its rows, in a variant.", .infer = infer_encode,
     .run = run_encode, .flags = OP_ANY_RANK},
    {"RaggedTensorFromVariant(encoded_ragged: variant) -> (output_nested_splits: "
     "output_ragged_rank "
     "* Tsplits, output_dense_values: Tvalues)",
     "input_ragged_rank: int >= -1; output_ragged_rank: int >= 0; " TYPES,
     "Stacks the ragged tensors that variants hold.", .infer = infer_decode, .run = run_decode,
     .flags = OP_ANY_RANK | OP_MAKES_OUTPUTS},
};
OP_FAMILY(ragged_variant, ops);
