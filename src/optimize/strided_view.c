// Strided views of graph values.
#include "optimize/strided_view.h"

#include "base/macros.h"
#include "ops/array/slice.h"

enum { LONGEST_TRACE = 8 };

static bool append(StridedView *view, StridedAxis loop) {
  if (loop.count == 1) return true;
  if (view->count > 0 && view->loops[view->count - 1].stride == loop.count * loop.stride) {
    loop.count *= view->loops[--view->count].count;
  }
  if (view->count == COUNT_OF(view->loops)) return false;
  view->loops[view->count++] = loop;
  return true;
}

// Appends the loops of the axis that has `size` elements, with `inner` elements inside each.
static bool append_axis(StridedView *target, const StridedView *view, int64_t size, int64_t inner) {
  int64_t above = 1, found = 1;
  for (int i = 0; i < view->count; i++) above *= view->loops[i].count;
  for (int i = 0; i < view->count; i++) {
    const int64_t below = above / view->loops[i].count;
    const int64_t low = MAX(below, inner), high = MIN(above, size * inner);
    if (low < high) {
      if (low % below != 0 || high % low != 0 || above % high != 0 ||
          !append(target, (StridedAxis){high / low, view->loops[i].stride * (low / below)})) {
        return false;
      }
      found *= high / low;
    }
    above = below;
  }
  return found == size;
}

static bool append_shape_axis(StridedView *target, const StridedView *view, const Shape *shape,
                              int axis) {
  return append_axis(target, view, shape->dims[axis], shape_product(shape, axis + 1, shape->rank));
}

StridedView view_dense(Value value) {
  StridedView view = {.base = value};
  append(&view, (StridedAxis){shape_count(value_shape(value)), 1});
  return view;
}

bool view_repeat(StridedView *view, const Shape *from, const Shape *to) {
  StridedView repeated = {.base = view->base};
  for (int i = 0; i < to->rank; i++) {
    const int axis = i - (to->rank - from->rank);
    if (!append(&repeated, (StridedAxis){to->dims[i] / (axis < 0 ? 1 : from->dims[axis]), 0}) ||
        (axis >= 0 && !append_shape_axis(&repeated, view, from, axis))) {
      return false;
    }
  }
  *view = repeated;
  return true;
}

bool view_transpose(StridedView *view, const Shape *shape, const Shape *permutation) {
  StridedView moved = {.base = view->base};
  for (int i = 0; i < shape->rank; i++) {
    if (!append_shape_axis(&moved, view, shape, (int)permutation->dims[i])) return false;
  }
  *view = moved;
  return true;
}

static bool moves_elements(const Node *node) {
  return (node_is(node, "Reshape") || node_is(node, "Transpose") || node_is(node, "Tile") ||
          node_is(node, "BroadcastTo")) &&
         shape_is_known(value_shape(node->inputs[0]));
}

// Turns a view of the node's input into one of its output.
static bool follow(StridedView *view, const Node *node) {
  const Shape *shape = value_shape(node->inputs[0]);
  if (node_is(node, "Reshape")) return true;
  if (!node_is(node, "Transpose")) return view_repeat(view, shape, &node->outputs[0].shape);
  Shape permutation;
  return read_permutation(node, &permutation) && view_transpose(view, shape, &permutation);
}

StridedView view_traced(Value value) {
  Node *steps[LONGEST_TRACE];
  int count = 0;
  for (; count < LONGEST_TRACE && moves_elements(value.node); value = value.node->inputs[0]) {
    steps[count++] = value.node;
  }
  StridedView view = view_dense(value);
  while (count-- > 0) {
    if (!follow(&view, steps[count])) view = view_dense(node_output(steps[count], 0));
  }
  return view;
}

static bool single_loop(const StridedView *view, int64_t size, int64_t inner, StridedAxis *loop) {
  StridedView axis = {.loops = {{1, 0}}};
  if (!append_axis(&axis, view, size, inner) || axis.count > 1) return false;
  *loop = axis.loops[0];
  return true;
}

bool view_as_heads(const StridedView *view, int64_t rows, int64_t columns, HeadLayout *layout) {
  int64_t count = 1;
  for (int i = 0; i < view->count; i++) count *= view->loops[i].count;
  StridedView heads = {0};
  *layout = (HeadLayout){0};
  if (count % (rows * columns) != 0 || !single_loop(view, columns, 1, &layout->columns) ||
      !single_loop(view, rows, columns, &layout->rows) ||
      !append_axis(&heads, view, count / (rows * columns), rows * columns) ||
      heads.count > MAX_HEAD_AXES) {
    return false;
  }
  layout->head_rank = heads.count;
  memcpy(layout->head_axes, heads.loops, (size_t)heads.count * sizeof *heads.loops);
  return true;
}

bool read_slice_region(const Node *node, Region *region) {
  const Tensor *inputs[4];
  for (int i = 0; i < 4; i++) inputs[i] = value_tensor(node->inputs[i]);
  Error ignored;
  OpCall call = {.inputs = inputs, .def = node->def, .attrs = node->attrs.items, .error = &ignored};
  return infer_slice_region(&call, &inputs[0]->shape, region) && !call.lacks_values;
}
