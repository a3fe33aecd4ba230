// Ops that take the last axis of a tensor as sets or as sequences, one for each place before it.
#include <math.h>

#include "base/pace.h"
#include "ops/sparse/entries.h"

// The variant says which operands are sparse. Those take three inputs.
enum { FIRST_IS_SPARSE = 1, SECOND_IS_SPARSE = 2, BOTH_ARE_SPARSE = 3 };

typedef struct {
  int64_t group;  // Its place in the groups' shape, row-major.
  int side;
  const Tensor *values;
  int64_t position;
} Member;

typedef struct {
  Shape shape;  // Of the groups.
  Member *members;
  int64_t count;
} Groups;

static bool is_sparse(const OpCall *call, int side) { return op_variant(call) >> side & 1; }

static int first_input(const OpCall *call, int side) { return side * (is_sparse(call, 0) ? 3 : 1); }

static int side_count(const OpCall *call) {
  return call->input_count > first_input(call, 1) ? 2 : 1;
}

// Gives the operands' rank, if that is known.
static bool check_operands(OpCall *call, int64_t *rank) {
  *rank = UNKNOWN;
  for (int side = 0; side < side_count(call); side++) {
    const int first = first_input(call, side);
    Shape matrix = SHAPE(UNKNOWN, input_shape(call, first)->rank);
    if (is_sparse(call, side) && !input_sparse(call, first, first + 1, first + 2, &matrix))
      return false;
    const int64_t own = matrix.dims[1];
    REQUIRE(call, own == UNKNOWN || (own >= 2 && own <= MAX_RANK && dims_compatible(own, *rank)),
            "the operands need one rank, from 2 to %d, but one has rank %" PRId64, MAX_RANK, own);
    *rank = MAX(*rank, own);
  }
  return true;
}

static bool read_group_shape(OpCall *call, int side, Shape *shape) {
  const Tensor *const *inputs = call->inputs + first_input(call, side);
  *shape = inputs[0]->shape;
  if (!is_sparse(call, side)) return shape->rank--, true;
  return check_indices(call, inputs[0], inputs[2]) &&
         shape_from_dims(shape, inputs[2]->data, tensor_count(inputs[2]) - 1, call->error);
}

static const Tensor *values_of(const OpCall *call, int side) {
  return call->inputs[first_input(call, side) + is_sparse(call, side)];
}

static void add_members(const OpCall *call, int side, Groups *groups) {
  const Tensor *values = values_of(call, side), *indices = call->inputs[first_input(call, side)];
  const int64_t count = tensor_count(values);
  for (int64_t i = 0; i < count; i++) {
    int64_t group = is_sparse(call, side) ? 0 : i / values->shape.dims[groups->shape.rank];
    for (int axis = 0; is_sparse(call, side) && axis < groups->shape.rank; axis++) {
      group = group * groups->shape.dims[axis] + index_row(indices, i)[axis];
    }
    groups->members[groups->count++] = (Member){group, side, values, i};
  }
}

typedef enum { SAME_SHAPES, ANY_SHAPES } Fit;

static bool collect(OpCall *call, Fit fit, int (*compare)(const void *, const void *), Arena *arena,
                    Groups *groups) {
  *groups = (Groups){0};
  int64_t total = 0;
  for (int side = 0; side < side_count(call); side++) {
    Shape shape;
    if (!read_group_shape(call, side, &shape)) return false;
    REQUIRE(call, !side || fit == ANY_SHAPES || shape_equal(&shape, &groups->shape),
            "the operands may differ only in their last axis, but start with %s and %s",
            shape_text(&groups->shape).text, shape_text(&shape).text);
    for (int i = 0; i < shape.rank; i++) shape.dims[i] = MAX(shape.dims[i], groups->shape.dims[i]);
    groups->shape = shape;
    total += tensor_count(values_of(call, side));
  }
  if (!shape_check_size(&groups->shape, call->error)) return false;
  groups->members = ARENA_NEW(arena, Member, total);
  if (!groups->members) return out_of_memory(call->error);
  for (int side = 0; side < side_count(call); side++) add_members(call, side, groups);
  return sort_items(groups->members, total, sizeof(Member), compare, arena, call->error);
}

static int order_of(int64_t a, int64_t b) { return (a > b) - (a < b); }

static int by_value(const void *first, const void *second) {
  const Member *a = first, *b = second;
  if (a->group != b->group) return order_of(a->group, b->group);
  if (a->values->type != DT_STRING) {
    return order_of(index_at(a->values, a->position), index_at(b->values, b->position));
  }
  const Bytes x = string_at(a->values, a->position), y = string_at(b->values, b->position);
  const int order = memcmp(x.data, y.data, MIN(x.size, y.size));
  return order ? order : order_of((int64_t)x.size, (int64_t)y.size);
}

// Leaves each value once in its group. Bit `sides` of `wanted` says whether to keep a value, where
// `sides` has a bit for each side that holds it.
static void keep_wanted(Groups *groups, unsigned wanted) {
  const Member *end = groups->members + groups->count;
  groups->count = 0;
  for (const Member *next = groups->members; next < end;) {
    const Member first = *next;
    unsigned sides = 0;
    while (next < end && by_value(&first, next) == 0) sides |= 1U << next++->side;
    if (wanted >> sides & 1) groups->members[groups->count++] = first;
  }
}

enum { ONLY_FIRST = 1 << 1, ONLY_SECOND = 1 << 2, IN_BOTH = 1 << 3 };

static bool infer_operation(OpCall *call) {
  const unsigned wanted = op_attr_is(call, "set_operation", "a-b")            ? ONLY_FIRST
                          : op_attr_is(call, "set_operation", "b-a")          ? ONLY_SECOND
                          : op_attr_is(call, "set_operation", "intersection") ? IN_BOTH
                          : op_attr_is(call, "set_operation", "union")
                              ? ONLY_FIRST | ONLY_SECOND | IN_BOTH
                              : 0;
  REQUIRE(call, wanted, "'set_operation' must be a-b, b-a, intersection or union, not '%.*s'",
          QUOTED(op_attr(call, "set_operation")->string));
  *NEW_PARAMS(call, unsigned) = wanted;
  int64_t rank;
  if (!check_operands(call, &rank)) return false;
  output_sparse(call, 0, 1, rank);
  return true;
}

static bool combine_sets(OpCall *call, Arena *arena) {
  Groups groups;
  if (!collect(call, SAME_SHAPES, by_value, arena, &groups)) return false;
  keep_wanted(&groups, *(const unsigned *)call->params);
  const int last = groups.shape.rank;
  if (!allocate_entries(call, 0, 1, groups.count, last + 1)) return false;
  int64_t *dims = call->outputs[2].data;
  memcpy(dims, groups.shape.dims, (size_t)last * sizeof *dims);
  dims[last] = 0;
  for (int64_t i = 0, place = 0; i < groups.count; i++, place++) {
    const Member *member = &groups.members[i];
    if (i > 0 && member[-1].group != member->group) place = 0;
    int64_t *index = index_row(&call->outputs[0], i), group = member->group;
    for (int axis = last - 1; axis >= 0; group /= dims[axis--]) index[axis] = group % dims[axis];
    index[last] = place;
    dims[last] = MAX(dims[last], place + 1);
    if (!copy_elements(&call->outputs[1], i, member->values, member->position, 1, call->error))
      return false;
  }
  return true;
}

static bool run_operation(OpCall *call) { return run_with_arena(call, combine_sets); }

static bool infer_per_group(OpCall *call) {
  int64_t rank;
  if (!check_operands(call, &rank)) return false;
  *NEW_PARAMS(call, bool) = op_flag(call, "normalize");
  call->outputs[0].shape = shape_unknown(rank == UNKNOWN ? UNKNOWN : (int)rank - 1);
  return true;
}

static bool output_zeros(OpCall *call, const Groups *groups) {
  if (!output_allocate(call, 0, &groups->shape)) return false;
  memset(call->outputs[0].data, 0, tensor_size(&call->outputs[0]));
  return true;
}

static bool count_members(OpCall *call, Arena *arena) {
  Groups groups;
  if (!collect(call, SAME_SHAPES, by_value, arena, &groups) || !output_zeros(call, &groups))
    return false;
  keep_wanted(&groups, ONLY_FIRST);
  for (int64_t i = 0; i < groups.count; i++)
    ((int32_t *)call->outputs[0].data)[groups.members[i].group]++;
  return true;
}

static bool run_size(OpCall *call) { return run_with_arena(call, count_members); }

static int by_place(const void *first, const void *second) {
  const Member *a = first, *b = second;
  return a->group != b->group ? order_of(a->group, b->group)
         : a->side != b->side ? a->side - b->side
                              : order_of(a->position, b->position);
}

// Levenshtein's, from [guess, truth) to [truth, end). `row` has a place more than the truth.
static int64_t count_edits(const Member *guess, const Member *truth, const Member *end,
                           int64_t *row, Pace *pace) {
  const int64_t length = end - truth;
  for (int64_t j = 0; j <= length; j++) row[j] = j;
  for (; guess < truth && keeps_going(pace, 10 * length); guess++) {
    const Bytes item = element_bytes(guess->values, guess->position);
    int64_t diagonal = row[0]++;
    for (int64_t j = 0; j < length; j++) {
      const int64_t replaced =
          diagonal + !bytes_equal(item, element_bytes(truth[j].values, truth[j].position));
      diagonal = row[j + 1];
      row[j + 1] = MIN(replaced, MIN(diagonal, row[j]) + 1);
    }
  }
  return row[length];
}

static bool measure_distances(OpCall *call, Arena *arena) {
  Groups groups;
  if (!collect(call, ANY_SHAPES, by_place, arena, &groups) || !output_zeros(call, &groups))
    return false;
  int64_t *row = ARENA_NEW(arena, int64_t, groups.count + 1);
  if (!row) return out_of_memory(call->error);
  const Member *last = groups.members + groups.count;
  Pace pace = {0};
  for (const Member *guess = groups.members, *end; guess < last; guess = end) {
    const Member *truth = guess;
    for (end = guess; end < last && end->group == guess->group; end++) truth += end->side == 0;
    const float edits = (float)count_edits(guess, truth, end, row, &pace);
    ((float *)call->outputs[0].data)[guess->group] = !*(const bool *)call->params ? edits
                                                     : end > truth ? edits / (float)(end - truth)
                                                                   : INFINITY;
  }
  return true;
}

static bool run_distance(OpCall *call) { return run_with_arena(call, measure_distances); }

#define SPARSE(name) name "_indices: int64, " name "_values: T, " name "_shape: int64"
#define SET_ATTRS \
  "validate_indices: bool = true; T: {int8, int16, int32, int64, uint8, uint16, string}"
#define SET_OPERATION(name, inputs, variant)                                               \
  {                                                                                        \
    name "SetOperation(" inputs ") -> (" SPARSE("result") ")",                             \
        "set_operation: string; " SET_ATTRS,                                               \
        "Gives the differences, intersections or unions of the sets along the last axis.", \
        infer_operation, run_operation, OP_ANY_RANK, variant                               \
  }

static const Op ops[] = {
    SET_OPERATION("DenseToDense", "set1: T, set2: T", 0),
    SET_OPERATION("DenseToSparse", "set1: T, " SPARSE("set2"), SECOND_IS_SPARSE),
    SET_OPERATION("SparseToSparse", SPARSE("set1") ", " SPARSE("set2"), BOTH_ARE_SPARSE),
    {"SetSize(" SPARSE("set") ") -> (size: int32)", SET_ATTRS,
     "Counts the different values along the last axis.", .infer = infer_per_group, .run = run_size,
     .flags = OP_ANY_RANK, .variant = FIRST_IS_SPARSE},
    {"EditDistance(" SPARSE("hypothesis") ", " SPARSE("truth") ") -> (output: float)",
     "normalize: bool = true; T: type",
     "Counts the edits between the sequences along the last axis, perhaps per item of the truth.",
     .infer = infer_per_group, .run = run_distance, .flags = OP_ANY_RANK,
     .variant = BOTH_ARE_SPARSE},
};
OP_FAMILY(groups, ops);
