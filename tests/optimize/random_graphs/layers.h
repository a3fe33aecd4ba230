// Random moves, arithmetic, products, attention and normalizations.
#pragma once

#include "optimize/random_graphs/sample.h"

static Known reshaped(Known x, int rank) {
  const Shape old = shape_of(x);
  Shape shape = {rank, {1, 1, 1, 1, 1}};
  const bool keeps_last = one_in(2);
  for (int i = 0; i < old.rank; i++) {
    shape.dims[keeps_last && i == old.rank - 1 ? rank - 1 : below(rank)] *= old.dims[i];
  }
  return OP("Reshape", x, dims_of(shape));
}

static Known of_rank(Known x, int rank) { return shape_of(x).rank == rank ? x : reshaped(x, rank); }

static Known at_least(Known x, int rank) { return of_rank(x, MAX(shape_of(x).rank, rank)); }

static Known transposed(Known x) {
  Shape order = {shape_of(x).rank, {0}};
  for (int i = 0; i < order.rank; i++) {
    const int other = below(i + 1);
    order.dims[i] = order.dims[other];
    order.dims[other] = i;
  }
  return OP("Transpose", x, dims_of(order));
}

static Known moved(Known x) { return one_in(2) ? transposed(x) : reshaped(x, 1 + below(5)); }

static Known sliced(Known x) {
  x = at_least(x, 1);
  Shape end = shape_of(x), begin = {.rank = end.rank}, steps = {end.rank, {1, 1, 1, 1, 1}};
  const int axis = one_in(3) ? below(end.rank) : end.rank - 1;
  if (end.dims[axis] % 2 == 0 && one_in(2)) {
    const Known first = OP_WITH("Split", ATTRS(int_attr("num_split", 2)), integer(axis), x);
    const Known second = {node_output(first.value.node, 1), first.tensor + 1};
    return one_in(3) ? second : OP("Mul", OP("Tanh", first), second);
  }
  begin.dims[axis] = below(MAX(end.dims[axis], 1));
  steps.dims[axis] = ANY_OF(int, 1, 1, 2);
  if (one_in(2)) return OP("StridedSlice", x, dims_of(begin), dims_of(end), dims_of(steps));
  end.dims[axis] -= begin.dims[axis];
  return OP("Slice", x, dims_of(begin), dims_of(end));
}

// As where a model keeps one token.
static Known few_rows(Known x) {
  x = at_least(x, 1);
  Shape end = shape_of(x), begin = {.rank = end.rank};
  const int axis = below(end.rank);
  if (end.dims[axis] == 0) return x;
  begin.dims[axis] = below(end.dims[axis]);
  end.dims[axis] = begin.dims[axis] + 1 + below(2);
  return OP_WITH("StridedSlice", ATTRS(int_attr("shrink_axis_mask", below(2) << axis)), x,
                 dims_of(begin), dims_of(end), dims_of((Shape){end.rank, {1, 1, 1, 1, 1}}));
}

static Known joined(Known x) {
  x = at_least(x, 1);
  return OP("ConcatV2", x, operand(shape_of(x)), integer(below(shape_of(x).rank)));
}

static Known arithmetic(Known x) {
  const Shape shape = shape_of(x);
  if (one_in(12)) return OP("AddN", x, operand(shape), x);
  if (one_in(12)) return either_way("TanhGrad", x, operand(shape));
  if (one_in(12)) return OP("Pow", x, number(1 + below(3)));
  if (one_in(10)) return OP("SelectV2", mask(beside(shape)), x, operand(narrower(shape)));
  if (one_in(10)) return OP("RealDiv", x, OP("Exp", weights(beside(shape))));
  if (one_in(8) && shape.rank > 1)
    return OP("BiasAdd", x, operand(SHAPE(shape.dims[shape.rank - 1])));
  const char *type = ANY_NAME("AddV2", "AddV2", "Add", "Mul", "Mul", "Sub", "Maximum", "Minimum");
  return either_way(type, x,
                    one_in(5) ? number(ANY_OF(double, 0, 1, 6, 0.5)) : operand(beside(shape)));
}

static Known activation(Known x) {
  switch (below(12)) {
    case 0: return either_way("Mul", x, OP("Sigmoid", x));
    case 1: return either_way("Maximum", x, either_way("Mul", x, number(ANY_OF(double, 0.2, 2))));
    case 2: return OP("Minimum", OP("Maximum", x, number(0)), number(6));
    case 3: return OP("Mul", x, OP("RealDiv", OP("Relu6", OP("AddV2", x, number(3))), number(6)));
    case 4: {
      const Known core = OP("Erf", OP("Mul", x, number(M_SQRT1_2)));
      return either_way("Mul", OP("Mul", x, number(0.5)), either_way("AddV2", core, number(1)));
    }
    case 5: {
      const Known wide = OP_WITH("Cast", ATTRS(type_attr("DstT", DT_DOUBLE)), x);
      return OP_WITH("Cast", ATTRS(type_attr("DstT", sample.type)), OP("Abs", wide));
    }
    default: return OP(ANY_NAME("Relu", "Relu6", "Tanh", "Sigmoid", "Elu", "LeakyRelu", "Neg"), x);
  }
}

// What a layer may absorb.
static Known tail(Known x) {
  while (!one_in(3) && is_modest(x)) x = one_in(8) ? moved(x) : arithmetic(x);
  return one_in(2) ? activation(x) : x;
}

// Takes the sizes of the matrices that it is to multiply, and may store them transposed.
static Known product(Known a, int64_t columns, Known (*make)(Shape)) {
  Shape shape = shape_of(a);
  const bool flips_a = one_in(6), flips_b = one_in(2), is_single = shape.rank == 2 && one_in(2);
  const int64_t depth = shape.dims[shape.rank - 1 - flips_a];
  shape.rank -= 2;
  Shape other = is_single || one_in(3) ? SCALAR : beside(shape);
  other.dims[other.rank++] = flips_b ? columns : depth;
  other.dims[other.rank++] = flips_b ? depth : columns;
  return OP_WITH(is_single ? "MatMul" : "BatchMatMulV2",
                 ATTRS(bool_attr(is_single ? "transpose_a" : "adj_x", flips_a),
                       bool_attr(is_single ? "transpose_b" : "adj_y", flips_b)),
                 a, make(other));
}

static Known dense(Known x) { return tail(product(at_least(x, 2), any_size(), filter)); }

static Known gated(Known x) {
  const Shape shape = shape_of(x);
  const Known gate = OP("Sigmoid", one_in(4) ? operand(beside(shape)) : x);
  const Known other = operand(beside(shape));
  if (one_in(3)) return either_way("Mul", gate, OP("Tanh", other));
  const Known rest = one_in(2) ? x : either_way("Mul", OP("Sub", number(1 + one_in(6)), gate), x);
  return either_way("AddV2", either_way("Mul", gate, other), rest);
}

// One layer on several values, which are then stacked.
static Known stacked_turns(Known x) {
  x = of_rank(x, 2);
  const Known matrix = modest_weights(SHAPE(shape_of(x).dims[1], any_size()));
  const Shape shape = SHAPE(shape_of(x).dims[0], shape_of(matrix).dims[1]);
  const bool broadcasts = !one_in(4);
  const Known term = operand(broadcasts ? beside(shape) : shape);
  const char *last = ANY_NAME("Softmax", "Tanh");
  Known turns[3];
  for (int i = 0; i < COUNT_OF(turns); i++) {
    const Known product = OP("MatMul", i ? operand(shape_of(x)) : x, matrix);
    turns[i] = OP(last, OP(broadcasts ? "AddV2" : "TanhGrad", product, term));
  }
  return apply("Pack", turns, COUNT_OF(turns), ATTRS(int_attr("axis", one_in(4))));
}

static Known einsum(Known x) {
  x = of_rank(x, 3);
  const char *equation = ANY_NAME("abc,cd->abd", "abc,cd->dba", "abc,cd->ad", "abc,cd->bcd");
  return tail(OP_WITH("Einsum", ATTRS(string_attr("equation", equation)), x,
                      filter(SHAPE(shape_of(x).dims[2], any_size()))));
}

static Known activations(Shape shape) {
  if (one_in(2)) return one_in(4) ? operand(shape) : fed(noise(sample.type, shape));
  const int axis = below(shape.rank - 1);
  Shape order = {shape.rank, {0, 1, 2, 3, 4}}, stored = shape;
  order.dims[axis] = axis + 1;
  order.dims[axis + 1] = axis;
  for (int i = 0; i < shape.rank; i++) stored.dims[i] = shape.dims[order.dims[i]];
  return OP("Transpose", fed(noise(sample.type, stored)), dims_of(order));
}

static Known attention(Known x) {
  x = product(at_least(x, 2), any_size(), activations);
  if (one_in(5)) x = transposed(x);
  if (one_in(2)) x = OP(ANY_NAME("Mul", "RealDiv"), x, number(ANY_OF(double, 0.5, 2, -1)));
  while (one_in(3)) x = OP(ANY_NAME("AddV2", "Sub"), x, operand(beside(shape_of(x))));
  if (one_in(3))
    x = OP("SelectV2", mask(beside(shape_of(x))), x, number(ANY_OF(double, -1e9, -INFINITY, 1)));
  if (one_in(8)) x = OP("SelectV2", mask(beside(shape_of(x))), number(-1e9), x);
  if (one_in(8)) x = reshaped(x, 2 + below(3));
  x = OP("Softmax", x);
  if (one_in(5)) x = OP("Mul", x, operand(beside(shape_of(x))));
  if (one_in(4)) x = OP("SelectV2", mask(beside(shape_of(x))), x, number(0));
  x = product(x, any_size(), activations);
  return one_in(2) ? transposed(x) : x;
}

static Known reduced(const char *type, Known x, Known axes) {
  return OP_WITH(type, ATTRS(bool_attr("keep_dims", true)), x, axes);
}

static Known normalization(Known x) {
  Shape list = {0};
  for (int i = 0, rank = shape_of(x).rank; i < rank; i++) {
    if (one_in(3) != (i == rank - 1)) list.dims[list.rank++] = one_in(2) ? i : i - rank;
  }
  const Known axes = dims_of(list);
  if (one_in(6)) {
    const Known terms = OP("Exp", OP("Sub", x, reduced("Max", x, axes)));
    return OP("RealDiv", terms, reduced("Sum", terms, axes));
  }
  const Known mean = reduced("Mean", x, axes), centered = one_in(4) ? x : OP("Sub", x, mean);
  const Known squares = one_in(3) ? OP("SquaredDifference", x, mean) : OP("Square", centered);
  const Known variance = OP("AddV2", reduced("Mean", squares, axes), number(0.5));
  if (one_in(4)) return tail(OP("RealDiv", centered, OP("Sqrt", variance)));
  Known factor = OP("Rsqrt", variance);
  if (one_in(2)) factor = either_way("Mul", factor, operand(beside(shape_of(x))));
  if (one_in(2)) return tail(either_way("Mul", centered, factor));
  const Known shift = OP("Sub", operand(narrower(shape_of(x))), either_way("Mul", mean, factor));
  return tail(either_way("AddV2", OP("Mul", x, factor), shift));
}

static Known batch_normalization(Known x) {
  x = of_rank(x, 4);
  const bool is_last = !one_in(3), is_training = one_in(3);
  const Shape channels = SHAPE(shape_of(x).dims[is_last ? 3 : 1]);
  const Known scale = one_in(2) ? OP("OnesLike", weights(channels)) : filter(channels);
  const Known offset = one_in(2) ? OP("ZerosLike", weights(channels)) : filter(channels);
  if (sample.type != DT_FLOAT) return x;
  return OP_WITH("FusedBatchNormV3",
                 ATTRS(float_attr("epsilon", 0.5F), bool_attr("is_training", is_training),
                       string_attr("data_format", is_last ? "NHWC" : "NCHW")),
                 x, scale, offset, filter(channels), OP("Abs", filter(channels)));
}

// Each query's heads are a reshape of one product, as Keras has it.
static Known attention_with_heads(Known x) {
  x = of_rank(x, 3);
  const int64_t *dims = x.tensor->shape.dims, heads = 1 + below(3), width = any_size();
  const Known swap = dims_of(SHAPE(0, 2, 1, 3));
  Known parts[3];
  for (int i = 0; i < 3; i++) {
    const Known flat = OP("BatchMatMulV2", x, modest_weights(SHAPE(dims[2], heads * width)));
    parts[i] =
        OP("Transpose", OP("Reshape", flat, dims_of(SHAPE(dims[0], dims[1], heads, width))), swap);
  }
  const Known scores = OP_WITH("BatchMatMulV2", ATTRS(bool_attr("adj_y", true)),
                               OP("Mul", parts[0], scalar(0.125)), parts[1]);
  const Known mixed = OP("Transpose", OP("BatchMatMulV2", OP("Softmax", scores), parts[2]), swap);
  const Known flat = OP("Reshape", mixed, dims_of(SHAPE(dims[0], dims[1], heads * width)));
  const Known y =
      OP("AddV2", x, OP("BatchMatMulV2", flat, modest_weights(SHAPE(heads * width, dims[2]))));
  return is_modest(y) ? normalization(y) : y;
}

// Wide enough, in a large graph, for rows to be shared among threads and zeros to be skipped.
static Known dense_chain(Known x) {
  if (sample.is_large) x = fed(noise(sample.type, SHAPE(1 + below(200), any_size())));
  for (int layers = 2 + below(3); layers > 0; layers--) {
    const int64_t units = any_size() * (sample.is_large ? 2 : 1);
    x = of_rank(x, 2);
    x = OP("MatMul", x, modest_weights(SHAPE(shape_of(x).dims[1], units)));
    x = OP("BiasAdd", x, weights(SHAPE(units)));
    x = one_in(2) ? OP("Relu", x) : activation(x);
  }
  return x;
}
