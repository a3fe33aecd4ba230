// Fuses a matrix product, a softmax and a second product into _Attention, together with the scale,
// biases and masks between them and the transpositions around them.
#include "ops/reduction/attention.h"
#include "optimize/passes.h"
#include "optimize/strided_view.h"

enum { LONGEST_CHAIN = 8 };

typedef struct {
  Attention plan;
  Value operands[ATTENTION_OPERANDS];
  int64_t queries, keys;
} Match;

// A float32 matrix product of known shapes.
typedef struct {
  const Node *node;
  bool transposes[2];
  int64_t rows, depth, columns;
} Product;

static bool as_product(const Node *node, Product *product) {
  const bool is_single = node_is(node, "MatMul");
  if (!is_single && !node_is(node, "BatchMatMul") && !node_is(node, "BatchMatMulV2") &&
      !node_is(node, "BatchMatMulV3")) {
    return false;
  }
  const Shape *shape = &node->outputs[0].shape, *left = value_shape(node->inputs[0]);
  for (int i = 0; i < 2; i++) {
    const Value input = node->inputs[i];
    if (value_type(input) != DT_FLOAT || shape_count(value_shape(input)) <= 0) return false;
  }
  if (node->outputs[0].type != DT_FLOAT || shape_count(shape) <= 0) return false;
  const bool transposes_left = node_attr(node, is_single ? "transpose_a" : "adj_x")->boolean;
  *product =
      (Product){node,
                {transposes_left, node_attr(node, is_single ? "transpose_b" : "adj_y")->boolean},
                shape->dims[shape->rank - 2],
                left->dims[left->rank - 1 - transposes_left],
                shape->dims[shape->rank - 1]};
  return true;
}

static void flip(HeadLayout *layout) {
  const StridedAxis rows = layout->rows;
  layout->rows = layout->columns;
  layout->columns = rows;
}

static bool steps_by(StridedAxis axis, int64_t stride) {
  return axis.count == 1 || axis.stride == stride;
}

// Whether the matrices lie one after another, row by row.
static bool is_dense(const HeadLayout *layout) {
  return steps_by(layout->columns, 1) && steps_by(layout->rows, layout->columns.count) &&
         (layout->head_rank == 0 ||
          (layout->head_rank == 1 &&
           layout->head_axes[0].stride == layout->rows.count * layout->columns.count));
}

static bool suits(const HeadLayout *layout, AttentionOperand operand) {
  return operand == ATTENTION_KEY || operand == ATTENTION_VALUE || steps_by(layout->columns, 1) ||
         (operand != ATTENTION_QUERY && layout->columns.stride == 0);
}

// How a value is read: broadcast to `shape`, as matrices that may then be transposed.
typedef struct {
  Shape shape;
  int64_t rows, columns;
  bool flips;
} Reading;

static bool read_view(StridedView view, Value value, const Reading *reading, HeadLayout *layout) {
  if (!view_repeat(&view, value_shape(value), &reading->shape) ||
      !view_as_heads(&view, reading->rows, reading->columns, layout)) {
    return false;
  }
  if (reading->flips) flip(layout);
  return true;
}

// Reads the operand at its source if the kernel can, and otherwise as it is.
static bool take_operand(Match *match, AttentionOperand operand, Value value,
                         const Reading *reading) {
  if (!value.node || !shape_is_known(value_shape(value))) return false;
  for (int attempt = 0; attempt < 2; attempt++) {
    const StridedView view = attempt == 0 ? view_traced(value) : view_dense(value);
    HeadLayout *layout = &match->plan.operands[operand];
    match->operands[operand] = view.base;
    if (read_view(view, value, reading, layout) && suits(layout, operand)) return true;
  }
  return false;
}

static Reading factor_reading(const Product *product, int side, bool flips) {
  const Shape *own = value_shape(product->node->inputs[side]);
  Reading reading = {product->node->outputs[0].shape, own->dims[own->rank - 2],
                     own->dims[own->rank - 1], product->transposes[side] != flips};
  reading.shape.dims[reading.shape.rank - 2] = reading.rows;
  reading.shape.dims[reading.shape.rank - 1] = reading.columns;
  return reading;
}

static bool take_factor(Match *match, AttentionOperand operand, const Product *product, int side,
                        bool flips) {
  const Reading reading = factor_reading(product, side, flips);
  return take_operand(match, operand, product->node->inputs[side], &reading);
}

// For an operand of an element-wise node that gives scores or probabilities.
static bool take_beside(Match *match, AttentionOperand operand, Value value, Value scores) {
  return take_operand(match, operand, value,
                      &(Reading){*value_shape(scores), match->queries, match->keys, false});
}

// The product may give the scores or their transposes.
static bool match_product(Match *match, Value scores) {
  const StridedView view = view_traced(scores);
  Product product;
  HeadLayout layout;
  if (!as_product(view.base.node, &product) ||
      !view_as_heads(&view, match->queries, match->keys, &layout)) {
    return false;
  }
  const bool flips = !is_dense(&layout) || product.rows != match->queries;
  if (flips) flip(&layout);
  return is_dense(&layout) && product.rows == layout.rows.count &&
         product.columns == layout.columns.count &&
         take_factor(match, ATTENTION_QUERY, &product, flips, flips) &&
         take_factor(match, ATTENTION_KEY, &product, !flips, flips);
}

static bool is_all_true(Value value) {
  double number;
  if (producer(value, "OnesLike")) return true;
  if (producer(value, "Fill"))
    return value_as_number(value.node->inputs[1], &number) && number != 0;
  const Tensor *elements = value_elements(value);
  return elements && !memchr(elements->data, false, tensor_size(elements));
}

// Keras widens a mask to the scores' shape by a LogicalAnd with ones.
static Value narrowed_mask(Rewriter *rewriter, Value mask, int depth) {
  const Node *both = producer(mask, "LogicalAnd");
  if (!both || depth == 0) return mask;
  const Value first = narrowed_mask(rewriter, both->inputs[0], depth - 1);
  if (is_all_true(both->inputs[0])) return both->inputs[1];
  if (value_equal(first, both->inputs[0])) return mask;
  return emit_like(rewriter, both, VALUES(first, both->inputs[1]));
}

// One element-wise step on the way from the product to the softmax.
typedef struct {
  Value scores;  // Before the step.
  Value bias, mask;
  double factor, fill;
} Step;

static bool is_offset_of(Value value, Value base, double *offset) {
  const bool subtracts = producer(value, "Sub");
  if ((!subtracts && !producer(value, "AddV2")) || !value_equal(value.node->inputs[0], base) ||
      !value_as_number(value.node->inputs[1], offset)) {
    return false;
  }
  if (subtracts) *offset = -*offset;
  return true;
}

static bool read_selection(Rewriter *rewriter, const Value *inputs, Step *step) {
  double offset;
  if (value_as_number(inputs[2], &step->fill)) {
    step->scores = inputs[1];
    step->mask = narrowed_mask(rewriter, inputs[0], 2);
    return step->mask.node != NULL;
  }
  step->scores = inputs[2];
  if (value_as_number(inputs[1], &step->fill)) {
    step->mask = emit(rewriter, "LogicalNot", VALUES(inputs[0]), NO_ATTRS);
    return step->mask.node != NULL;
  }
  if (!is_offset_of(inputs[1], inputs[2], &offset)) return false;
  step->bias = emit(rewriter, "SelectV2",
                    VALUES(inputs[0], emit_scalar(rewriter, DT_FLOAT, offset),
                           emit_scalar(rewriter, DT_FLOAT, 0)),
                    NO_ATTRS);
  return step->bias.node != NULL;
}

// `side` is the input to try as the scores, for a node that may have them on either.
static bool read_step(Rewriter *rewriter, const Node *node, int side, Step *step) {
  if (node->input_count < 2 || (side == 1 && !node_is(node, "AddV2"))) return false;
  const Value other = node->inputs[1 - side];
  *step = (Step){.scores = node->inputs[side], .factor = 1};
  if (node_is(node, "SelectV2")) return read_selection(rewriter, node->inputs, step);
  if (node_is(node, "AddV2") || node_is(node, "Sub")) {
    step->bias = node_is(node, "Sub") ? emit(rewriter, "Neg", VALUES(other), NO_ATTRS) : other;
    return step->bias.node != NULL;
  }
  if (node_is(node, "Reshape")) return true;
  if (!value_as_number(other, &step->factor)) return false;
  if (node_is(node, "RealDiv")) step->factor = 1 / step->factor;
  return node_is(node, "Mul") || node_is(node, "RealDiv");
}

// Steps are met last first, and must come in the kernel's order: scale, biases, mask.
static bool take_step(Match *match, const Step *step, Value result) {
  if (shape_count(value_shape(step->scores)) != shape_count(value_shape(result))) return false;
  const bool has_bias = match->operands[ATTENTION_SECOND_BIAS].node;
  if (!step->bias.node && !step->mask.node) {
    match->plan.scale *= (float)step->factor;
    return true;
  }
  if (match->plan.scale != 1) return false;
  if (step->bias.node) {
    return !match->operands[ATTENTION_BIAS].node &&
           take_beside(match, has_bias ? ATTENTION_BIAS : ATTENTION_SECOND_BIAS, step->bias,
                       result);
  }
  match->plan.fill = (float)step->fill;
  return !has_bias && !match->operands[ATTENTION_MASK].node &&
         take_beside(match, ATTENTION_MASK, step->mask, result);
}

static bool match_scores(Rewriter *rewriter, Match *match, Value scores, int steps_left) {
  if (match_product(match, scores)) return true;
  for (int side = 0; side < 2 && steps_left > 0; side++) {
    Match deeper = *match;
    Step step;
    if (read_step(rewriter, scores.node, side, &step) && take_step(&deeper, &step, scores) &&
        match_scores(rewriter, &deeper, step.scores, steps_left - 1)) {
      *match = deeper;
      return true;
    }
  }
  return false;
}

// The softmax that gives the probabilities, which a mask may have zeroed in places since.
static const Node *match_softmax(Rewriter *rewriter, Match *match, Value probabilities) {
  const Node *node = probabilities.node;
  if (value_uses(probabilities) > 1) return NULL;
  if (node_is(node, "Softmax")) return node;
  double otherwise;
  const bool selects =
      node_is(node, "SelectV2") && value_as_number(node->inputs[2], &otherwise) && otherwise == 0;
  if (!selects && !node_is(node, "Mul")) return NULL;
  const Node *softmax = sole_producer(node->inputs[selects], "Softmax");
  if (!softmax || !shape_equal(&softmax->outputs[0].shape, value_shape(probabilities))) return NULL;
  const Value weight =
      selects ? emit(rewriter, "Cast", VALUES(node->inputs[0]), ATTRS(type_attr("DstT", DT_FLOAT)))
              : node->inputs[1];
  match->plan.weight_selects = selects;
  return take_beside(match, ATTENTION_WEIGHT, weight, probabilities) ? softmax : NULL;
}

static Value emit_attention(Rewriter *rewriter, Values inputs, const Attention *plan,
                            const Shape *shape) {
  return emit(rewriter, "_Attention", inputs,
              ATTRS(attention_attr(plan), shape_attr("shape", shape)));
}

// Constant keys or values are better served as a layer's packed weights.
static void fuse_products(Rewriter *rewriter, Node *node, const Product *product) {
  if (value_is_constant(node->inputs[1])) return;
  Match match = {.plan.scale = 1, .queries = product->rows, .keys = product->depth};
  const StridedView view = view_traced(node->inputs[0]);
  const Reading reading = factor_reading(product, 0, false);
  HeadLayout layout;
  if (!read_view(view, node->inputs[0], &reading, &layout) || !is_dense(&layout)) return;
  const Node *softmax = match_softmax(rewriter, &match, view.base);
  if (!softmax) return;
  const Shape *scores = &softmax->outputs[0].shape;
  const StridedView output = view_dense(node_output(node, 0));
  if (scores->dims[scores->rank - 1] != match.keys ||
      !match_scores(rewriter, &match, softmax->inputs[0], LONGEST_CHAIN) ||
      value_is_constant(match.operands[ATTENTION_KEY]) ||
      !take_factor(&match, ATTENTION_VALUE, product, 1, false) ||
      !view_as_heads(&output, product->rows, product->columns, &match.plan.output)) {
    return;
  }
  Value inputs[ATTENTION_OPERANDS];
  int count = 0;
  for (int i = 0; i < ATTENTION_OPERANDS; i++) {
    if (match.operands[i].node) inputs[count++] = match.operands[i];
  }
  replace(rewriter, node_output(node, 0),
          emit_attention(rewriter, (Values){inputs, count}, &match.plan, &node->outputs[0].shape));
}

// Has the attention before a Transpose write each result where that would move it.
static void fuse_transpose(Rewriter *rewriter, Node *node) {
  Value source = node->inputs[0];
  while (sole_producer(source, "Reshape")) source = source.node->inputs[0];
  const Node *attention = sole_producer(source, "_Attention");
  const Shape *shape = &node->outputs[0].shape;
  Shape permutation, inverse = {.rank = shape->rank};
  if (!attention || !shape_is_known(shape) || !read_permutation(node, &permutation)) return;
  Attention plan;
  attention_from_attr(&plan, node_attr(attention, "plan"));
  for (int i = 0; i < shape->rank; i++) inverse.dims[permutation.dims[i]] = i;
  StridedView view = view_dense(node_output(node, 0));
  if (is_dense(&plan.output) && view_transpose(&view, shape, &inverse) &&
      view_as_heads(&view, plan.output.rows.count, plan.output.columns.count, &plan.output) &&
      steps_by(plan.output.columns, 1)) {
    replace(rewriter, node_output(node, 0),
            emit_attention(rewriter, node_inputs(attention), &plan, shape));
  }
}

static void fuse_node(Rewriter *rewriter, Node *node) {
  Product product;
  if (as_product(node, &product)) {
    fuse_products(rewriter, node, &product);
  } else if (node_is(node, "Transpose")) {
    fuse_transpose(rewriter, node);
  }
}

bool fuse_attention(Graph *graph, Error *error) { return rewrite_graph(graph, fuse_node, error); }
