// Rules for lists. A list's gradient is a list as long, whose unset elements stand for zeros.
#include "autodiff/rule.h"
#include "base/macros.h"

static Term element_shape(Term list) {
  return OP_WITH("TensorListElementShape", ATTRS(type_attr("shape_type", DT_INT32)), list);
}

static void push(Backward *backward) {
  const Term rest = rule_formula(backward, "TensorListPopBack(dy, shape(b), ...)");
  backward->dx[0].values = rest;
  backward->dx[1].values = term_output(rest, 1);
}

static Term zeros_of(const Backward *backward, Term list) {
  const Term each = element_shape(list);
  return RULE_MATH(backward, "TensorListReserve(each, TensorListLength(list), ...)", each, list);
}

static void pop(Backward *backward) {
  const Term rest = backward->dy[0] ? backward->dy[0] : zeros_of(backward, backward->y[0]);
  backward->dx[0].values = OP("TensorListPushBack", rest, rule_dy(backward, 1));
}

static void get_item(Backward *backward) {
  const Term zeros = zeros_of(backward, backward->x[0]);
  GIVE(backward, 0, "TensorListSetItem(zeros, b, dy)", zeros);
}

// The item is read first, so that the list can then be changed in place.
static void set_item(Backward *backward) {
  if (backward->wants[2])
    backward->dx[2].values = rule_formula(backward, "TensorListGetItem(dy, b, shape(c), ...)");
  if (!backward->wants[0]) return;
  const Term list = rule_formula(backward, "TensorListSetItem(dy, b, ZerosLike(c))");
  const bool may_grow = rule_flag(backward, "resize_if_index_out_of_bounds");
  GIVE(backward, 0, may_grow ? "TensorListResize(list, TensorListLength(a))" : "list", list);
}

static void concat(Backward *backward) {
  const Term each = element_shape(backward->x[0]), lengths = backward->y[1];
  GIVE(backward, 0, "TensorListSplit(dy, each, lengths)", each, lengths);
}

static const Rule rules[] = {
    {"TensorListPushBack", .write = push},
    {"TensorListPopBack", .write = pop},
    {"TensorListGetItem", .write = get_item},
    {"TensorListSetItem", .write = set_item},
    {"TensorListFromTensor", .dx = {"TensorListStack(dy, shape(a)[1:], ...)"}},
    {"TensorListStack", .dx = {"TensorListFromTensor(dy, shape(dy)[1:])"}},
    {"TensorListGather",
     .dx = {"TensorListFromTensor(UnsortedSegmentSum(dy, b, TensorListLength(a)), shape(dy)[1:])"}},
    {"TensorListScatter TensorListScatterV2", .dx = {"TensorListGather(dy, b, shape(a)[1:], ...)"}},
    {"TensorListScatterIntoExistingList",
     .dx = {"TensorListResize(TensorListScatterIntoExistingList(dy, ZerosLike(b), c), "
            "TensorListLength(a))",
            "TensorListGather(dy, c, shape(b)[1:], ...)"}},
    {"TensorListConcat TensorListConcatV2", .write = concat},
    {"TensorListSplit", .dx = {"TensorListConcatV2(dy, ConcatV2([-1], shape(a)[1:], 0), c, ...)"}},
    {"TensorListResize", .dx = {"TensorListResize(dy, TensorListLength(a))"}},
};

const Rules list_rules = {rules, COUNT_OF(rules)};
