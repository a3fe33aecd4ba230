// Finds layer, RMS and group normalisation and softmax where they are written out in several nodes,
// and opens up batch normalisation so that it can fold into weights.
#include "base/macros.h"
#include "kernels/normalize.h"
#include "optimize/passes.h"

// A set of axes of `x`, one bit each.
typedef struct {
  Value x;
  uint32_t axes;
} Reduced;

// The factor 1 / sqrt(variance + epsilon), times `scale` if that has a node.
typedef struct {
  Reduced over;
  bool centers;
  float epsilon;
  Value scale;
} Deviation;

static Value input_of(Value value, const char *type, int index) {
  const Node *node = producer(value, type);
  return node ? node->inputs[index] : (Value){0};
}

// The operand of a commutative op that is not `known`.
static Value other_operand(Value value, const char *type, Value known) {
  if (value_equal(input_of(value, type, 0), known)) return input_of(value, type, 1);
  return value_equal(input_of(value, type, 1), known) ? input_of(value, type, 0) : (Value){0};
}

// Whether the value is a reduction of this type, shaped to broadcast against what it reduced.
static bool is_reduction(Value value, const char *type, Reduced *reduced) {
  const Node *node = producer(producer(value, "Reshape") ? value.node->inputs[0] : value, type);
  if (!node || !shape_is_known(&node->outputs[0].shape)) return false;
  const Tensor *axes = value_elements(node->inputs[1]);
  Shape kept = *value_shape(node->inputs[0]);
  if (!axes || shape_count(&kept) <= 0) return false;
  *reduced = (Reduced){node->inputs[0], 0};
  for (int64_t i = 0; i < tensor_count(axes); i++) {
    const int64_t axis = (tensor_int(axes, i) + kept.rank) % kept.rank;
    reduced->axes |= 1U << axis;
    kept.dims[axis] = 1;
  }
  return shape_equal(&kept, value_shape(value));
}

static bool is_reduction_over(Value value, const char *type, Reduced over) {
  Reduced reduced;
  return is_reduction(value, type, &reduced) && value_equal(reduced.x, over.x) &&
         reduced.axes == over.axes;
}

// Whether the value is `type(x, mean of x)`.
static bool is_about_mean(Value value, const char *type, Reduced over) {
  return producer(value, type) && value_equal(value.node->inputs[0], over.x) &&
         is_reduction_over(value.node->inputs[1], "Mean", over);
}

static bool match_variance(Value value, Deviation *deviation) {
  const Value square_of_mean = input_of(value, "Sub", 1);
  Reduced squares;
  if (!is_reduction(square_of_mean.node ? value.node->inputs[0] : value, "Mean", &squares)) {
    return false;
  }
  const Value root = input_of(squares.x, "Square", 0);
  Reduced *over = &deviation->over;
  deviation->centers = true;
  *over = (Reduced){root, squares.axes};
  if (square_of_mean.node) {
    return is_reduction_over(input_of(square_of_mean, "Square", 0), "Mean", *over);
  }
  over->x = input_of(squares.x, "SquaredDifference", 0);
  if (is_about_mean(squares.x, "SquaredDifference", *over)) return true;
  over->x = input_of(root, "Sub", 0);
  if (is_about_mean(root, "Sub", *over)) return true;
  over->x = root;
  deviation->centers = false;
  return root.node != NULL;
}

// Matches `root(variance + epsilon)`.
static bool match_root(Value value, const char *root, Deviation *deviation) {
  const Node *sum = producer(input_of(value, root, 0), "AddV2");
  double epsilon;
  if (!sum || !value_as_number(sum->inputs[1], &epsilon) ||
      !shape_equal(&sum->outputs[0].shape, value_shape(sum->inputs[0]))) {
    return false;
  }
  deviation->epsilon = (float)epsilon;
  deviation->scale = (Value){0};
  return match_variance(sum->inputs[0], deviation);
}

static bool match_factor(Value value, Deviation *deviation) {
  if (match_root(value, "Rsqrt", deviation) ||
      match_root(input_of(value, "Reciprocal", 0), "Sqrt", deviation)) {
    return true;
  }
  if (match_root(input_of(value, "RealDiv", 1), "Sqrt", deviation)) {
    deviation->scale = input_of(value, "RealDiv", 0);
    return true;
  }
  for (int i = 0; i < 2; i++) {
    if (match_root(input_of(value, "Mul", i), "Rsqrt", deviation)) {
      deviation->scale = input_of(value, "Mul", 1 - i);
      return true;
    }
  }
  return false;
}

// The axes must come in runs of kept, reduced, kept and reduced ones.
static bool find_groups(Reduced over, GroupNorm *norm) {
  const Shape *shape = value_shape(over.x);
  int64_t runs[] = {1, 1, 1, 1};
  int run = 0;
  for (int i = 0; i < shape->rank; i++) {
    if (shape->dims[i] == 1) continue;
    if ((int)(over.axes >> i & 1) != run % 2) run++;
    if (run == COUNT_OF(runs)) return false;
    runs[run] *= shape->dims[i];
  }
  *norm = run == 1 ? (GroupNorm){.length = 1, .groups = 1, .group_size = runs[1]}
                   : (GroupNorm){.length = runs[1], .groups = runs[2], .group_size = runs[3]};
  return run > 0;
}

static Value emit_filled(Rewriter *rewriter, int64_t count, double number) {
  return emit(rewriter, "Fill",
              VALUES(emit_ints(rewriter, &count, 1), emit_scalar(rewriter, DT_FLOAT, number)),
              NO_ATTRS);
}

// Gives a value without a node for axes that the kernel does not serve.
static Value emit_normalize(Rewriter *rewriter, const Deviation *deviation) {
  GroupNorm norm;
  if (!find_groups(deviation->over, &norm)) return (Value){0};
  const int64_t channels = norm.groups * norm.group_size;
  return emit(
      rewriter, "_Normalize",
      VALUES(deviation->over.x, emit_filled(rewriter, channels, 1),
             emit_filled(rewriter, channels, 0)),
      ATTRS(int_attr("length", norm.length), int_attr("groups", norm.groups),
            float_attr("epsilon", deviation->epsilon), bool_attr("centers", deviation->centers)));
}

// The shape with all but its last `count` elements' axes set to 1, if it divides there.
static bool keep_last_elements(Shape *shape, int64_t count) {
  int64_t product = 1;
  for (int i = shape->rank - 1; i >= 0; i--) {
    if (product >= count) shape->dims[i] = 1;
    product *= shape->dims[i];
  }
  return product == count;
}

// Takes a Mul or an AddV2 by constants for each channel into the _Normalize before it. Gives a
// value without a node when that cannot be done.
static Value emit_absorbed(Rewriter *rewriter, const char *type, Value normalized, Value operand) {
  const Node *norm = producer(
      producer(normalized, "Reshape") ? normalized.node->inputs[0] : normalized, "_Normalize");
  if (!norm || !value_is_constant(operand) || !shape_is_known(value_shape(normalized))) {
    return (Value){0};
  }
  const bool scales = same_text(type, "Mul");
  if (scales && !distributes_over_sums(operand, false)) return (Value){0};
  Shape channels = *value_shape(normalized), both;
  if (!keep_last_elements(&channels, shape_count(value_shape(norm->inputs[1]))) ||
      !shape_is_known(value_shape(operand)) ||
      !shape_broadcast(&channels, value_shape(operand), &both) || !shape_equal(&both, &channels)) {
    return (Value){0};
  }
  Value inputs[] = {emit_reshape(rewriter, norm->inputs[0], value_shape(normalized)),
                    norm->inputs[1], norm->inputs[2]};
  for (int i = scales ? 1 : 2; i < COUNT_OF(inputs); i++) {
    inputs[i] = emit(rewriter, type, VALUES(emit_reshape(rewriter, inputs[i], &channels), operand),
                     NO_ATTRS);
  }
  return emit_like(rewriter, norm, (Values){inputs, COUNT_OF(inputs)});
}

static Value emit_step(Rewriter *rewriter, const char *type, Value normalized, Value operand) {
  if (!normalized.node || !operand.node) return normalized;
  const Value absorbed = emit_absorbed(rewriter, type, normalized, operand);
  return absorbed.node ? absorbed : emit(rewriter, type, VALUES(normalized, operand), NO_ATTRS);
}

static Value emit_scaled(Rewriter *rewriter, const Deviation *deviation) {
  return emit_step(rewriter, "Mul", emit_normalize(rewriter, deviation), deviation->scale);
}

static bool is_numerator(Value value, const Deviation *deviation) {
  return deviation->centers ? is_about_mean(value, "Sub", deviation->over)
                            : value_equal(value, deviation->over.x);
}

// (x - mean) * factor, and its kin.
static Value fuse_product(Rewriter *rewriter, const Node *node) {
  const bool divides = node_is(node, "RealDiv");
  for (int i = divides; i < 2; i++) {
    Deviation deviation;
    if ((divides ? match_root(node->inputs[i], "Sqrt", &deviation)
                 : match_factor(node->inputs[i], &deviation)) &&
        is_numerator(node->inputs[1 - i], &deviation)) {
      return emit_scaled(rewriter, &deviation);
    }
  }
  return (Value){0};
}

static bool is_mean_times(Value value, Value factor, Reduced over) {
  return is_reduction_over(other_operand(value, "Mul", factor), "Mean", over);
}

static bool is_minus_mean_times(Value value, Value factor, Reduced over) {
  return is_mean_times(input_of(value, "Neg", 0), factor, over) ||
         is_reduction_over(input_of(other_operand(value, "Mul", factor), "Neg", 0), "Mean", over);
}

// Matches offset - mean * factor, in which the offset is optional.
static bool match_shift(Value value, Value factor, Reduced over, Value *offset) {
  *offset = input_of(value, "Sub", 0);
  if (is_minus_mean_times(value, factor, over) ||
      is_mean_times(input_of(value, "Sub", 1), factor, over)) {
    return true;
  }
  for (int i = 0; i < 2; i++) {
    *offset = input_of(value, "AddV2", 1 - i);
    if (is_minus_mean_times(input_of(value, "AddV2", i), factor, over)) return true;
  }
  return false;
}

// x * factor + (offset - mean * factor).
static Value fuse_sum(Rewriter *rewriter, const Node *node) {
  for (int i = 0; i < 4; i++) {
    const Value product = node->inputs[i / 2], factor = input_of(product, "Mul", i % 2);
    Deviation deviation;
    Value offset;
    if (match_factor(factor, &deviation) && deviation.centers &&
        value_equal(product.node->inputs[1 - i % 2], deviation.over.x) &&
        match_shift(node->inputs[1 - i / 2], factor, deviation.over, &offset)) {
      return emit_step(rewriter, "AddV2", emit_scaled(rewriter, &deviation), offset);
    }
  }
  return (Value){0};
}

// exp(x - max(x)) over its sum, along the last axis.
static Value fuse_softmax(Rewriter *rewriter, const Node *node) {
  const Value terms = node->inputs[0], shifted = input_of(terms, "Exp", 0);
  const Value x = input_of(shifted, "Sub", 0);
  if (!x.node || value_shape(x)->rank < 1) return (Value){0};
  const uint32_t last_axis = 1U << (value_shape(x)->rank - 1);
  if (!is_reduction_over(shifted.node->inputs[1], "Max", (Reduced){x, last_axis}) ||
      !is_reduction_over(node->inputs[1], "Sum", (Reduced){terms, last_axis})) {
    return (Value){0};
  }
  return emit(rewriter, "Softmax", VALUES(x), NO_ATTRS);
}

static bool is_filled_with(Value value, double expected) {
  double number;
  if (producer(value, "Fill")) {
    return value_as_number(value.node->inputs[1], &number) && number == expected;
  }
  const Tensor *elements = value_elements(value);
  for (int64_t i = 0; elements && i < tensor_count(elements); i++) {
    if (tensor_real(elements, i) != expected) return false;
  }
  return elements != NULL;
}

static Value open_batch_norm(Rewriter *rewriter, Node *node) {
  const Value *inputs = node->inputs;
  const Shape *shape = value_shape(inputs[0]);
  const int axis = node_attr(node, "data_format")->string.data[1] == 'C' ? 1 : shape->rank - 1;
  const float epsilon = node_attr(node, "epsilon")->real;
  if (shape->rank < 4 || shape->dims[axis] <= 0) return (Value){0};
  if (node_attr(node, "is_training")->boolean) {
    // Keras 2 spells layer normalisation as this, with one channel for each row.
    if (shape_count(shape) <= 0 || value_uses(node_output(node, 1)) > 0 ||
        !is_filled_with(inputs[1], 1) || !is_filled_with(inputs[2], 0)) {
      return (Value){0};
    }
    return emit_normalize(rewriter,
                          &(Deviation){{inputs[0], ~(1U << axis)}, true, .epsilon = epsilon});
  }
  for (int i = 1; i < node->input_count; i++) {
    if (!value_is_constant(inputs[i]) || value_type(inputs[i]) != DT_FLOAT) return (Value){0};
  }
  Shape channels = {shape->rank - axis, {shape->dims[axis], 1, 1, 1}};
  const Value variance =
      emit_binary(rewriter, "AddV2", inputs[4], emit_scalar(rewriter, DT_FLOAT, epsilon));
  const Value factor =
      emit_binary(rewriter, "Mul", inputs[1], emit(rewriter, "Rsqrt", VALUES(variance), NO_ATTRS));
  const Value shift =
      emit_binary(rewriter, "Sub", inputs[2], emit_binary(rewriter, "Mul", inputs[3], factor));
  return emit_binary(
      rewriter, "AddV2",
      emit_binary(rewriter, "Mul", inputs[0], emit_reshape(rewriter, factor, &channels)),
      emit_reshape(rewriter, shift, &channels));
}

// Whether this use is the only one, through a Reshape too.
static bool is_used_once(Value value) {
  return value_uses(value) == 1 &&
         (!producer(value, "Reshape") || value_uses(value.node->inputs[0]) == 1);
}

static Value fused(Rewriter *rewriter, Node *node) {
  if (node_is(node, "FusedBatchNorm") || node_is(node, "FusedBatchNormV2") ||
      node_is(node, "FusedBatchNormV3")) {
    return open_batch_norm(rewriter, node);
  }
  if (node_is(node, "RealDiv")) {
    const Value softmax = fuse_softmax(rewriter, node);
    return softmax.node ? softmax : fuse_product(rewriter, node);
  }
  if (!node_is(node, "Mul") && !node_is(node, "AddV2")) return (Value){0};
  if (value_is_constant(node->inputs[1]) && is_used_once(node->inputs[0])) {
    return emit_absorbed(rewriter, node->type, node->inputs[0], node->inputs[1]);
  }
  return node_is(node, "Mul") ? fuse_product(rewriter, node) : fuse_sum(rewriter, node);
}

// An output of unknown rank may stand for an error, which the node must stay to report.
static void recognise_normalization(Rewriter *rewriter, Node *node) {
  if (node->output_count == 0 || node->outputs[0].type != DT_FLOAT || node->facts[0].is_constant ||
      node->outputs[0].shape.rank == UNKNOWN) {
    return;
  }
  const Value value = fused(rewriter, node);
  if (value.node) replace(rewriter, node_output(node, 0), value);
}

bool recognise_normalizations(Graph *graph, Error *error) {
  return rewrite_graph(graph, recognise_normalization, error);
}
