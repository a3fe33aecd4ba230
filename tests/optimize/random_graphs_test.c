// Random graphs of the patterns that the passes match give the same through a session as node by
// node. FIRST_SEED in the environment picks other graphs.
#include "support/graphs.h"

#include <math.h>
#include <stdlib.h>

#include "base/macros.h"
#include "runtime/session.h"

enum { GRAPH_COUNT = 1500, MOST_FETCHES = 4, LARGEST_OPERAND = 8 };

// A value, and what it is when each node runs on its own.
typedef struct {
  Value value;
  const Tensor *tensor;
} Known;

static struct {
  Hash random;
  Graph *graph;
  DType type;
  bool is_large;          // Enough for several tiles and threads.
  Array(Known) computed;  // All results of that type.
  ValueList placeholders;
  Array(const Tensor *) feeds;
} sample;

static int below(int64_t limit) {
  hash_add_word(&sample.random, 0);
  return (int)((sample.random.low >> 20) % (uint64_t)limit);
}

static bool one_in(int count) { return below(count) == 0; }

#define ANY_OF(type, ...) ((type[]){__VA_ARGS__}[below(COUNT_OF(((type[]){__VA_ARGS__})))])
#define ANY_NAME(...) ANY_OF(const char *, __VA_ARGS__)

static int64_t any_size(void) {
  if (sample.is_large && one_in(2)) return ANY_OF(int64_t, 16, 24, 33, 64, 70);
  return ANY_OF(int64_t, 1, 1, 2, 2, 3, 3, 4, 5, 6, 8, 17);
}

static Shape shape_of(Known x) { return x.tensor->shape; }

static Known apply(const char *type, const Known *operands, int count, Attrs attrs) {
  Value values[5];
  const Tensor *tensors[5];
  for (int i = 0; i < count; i++) {
    values[i] = operands[i].value;
    tensors[i] = operands[i].tensor;
  }
  const Known result = {add_op(sample.graph, type, (Values){values, count}, attrs),
                        run_op(type, (Tensors){tensors, count}, attrs)};
  if (result.tensor->type == sample.type) {
    assert_true(ARRAY_PUSH(test_arena(), &sample.computed, result));
  }
  return result;
}

#define OP_WITH(type, attrs, ...) \
  apply(type, (Known[]){__VA_ARGS__}, COUNT_OF(((Known[]){__VA_ARGS__})), attrs)
#define OP(type, ...) OP_WITH(type, NO_ATTRS, __VA_ARGS__)

static Known either_way(const char *type, Known a, Known b) {
  return one_in(2) ? OP(type, a, b) : OP(type, b, a);
}

static Known constant(const Tensor *tensor) {
  return (Known){add_constant(sample.graph, tensor), tensor};
}

static Known fed(const Tensor *tensor) {
  const Value value = add_placeholder(sample.graph, tensor->type, tensor->shape);
  assert_true(ARRAY_PUSH(test_arena(), &sample.placeholders, value));
  assert_true(ARRAY_PUSH(test_arena(), &sample.feeds, tensor));
  return (Known){value, tensor};
}

static const Tensor *noise(DType type, Shape shape) {
  const Tensor *tensor = random_tensor(type, shape);
  for (int64_t i = 0; i < tensor_count(tensor); i++) {
    tensor_set_real(tensor, i, type == DT_BOOL ? below(2) : (below(2001) - 1000) * 1e-3);
  }
  return tensor;
}

static const Tensor *int_tensor(Shape shape, const int64_t *values) {
  const Tensor *tensor = random_tensor(DT_INT32, shape);
  for (int64_t i = 0; i < tensor_count(tensor); i++) tensor_set_real(tensor, i, (double)values[i]);
  return tensor;
}

static Known dims_of(Shape shape) { return constant(int_tensor(SHAPE(shape.rank), shape.dims)); }
static Known integer(int64_t value) { return constant(int_tensor(SCALAR, &value)); }
static Known scalar(double value) { return constant(TENSOR(sample.type, SCALAR, value)); }

// A single number may still add axes.
static Known number(double value) {
  if (!one_in(8)) return scalar(value);
  return constant(TENSOR(sample.type, ((Shape){1 + below(5), {1, 1, 1, 1, 1}}), value));
}

static Known weights(Shape shape) {
  const Known plain = constant(noise(sample.type, shape));
  return one_in(4) ? OP("Neg", plain) : plain;
}

// A shape that broadcasts to this one.
static Shape narrower(Shape shape) {
  Shape narrow = {.rank = one_in(2) ? MIN(shape.rank, 1) : below(shape.rank + 1)};
  for (int i = 0; i < narrow.rank; i++) {
    narrow.dims[i] = one_in(4) ? 1 : shape.dims[shape.rank - narrow.rank + i];
  }
  return narrow;
}

// One that broadcasts with it, and now and then widens it.
static Shape beside(Shape shape) {
  if (one_in(3)) return shape;
  if (!one_in(6)) return narrower(shape);
  for (int i = 0; i < shape.rank; i++) shape.dims[i] += shape.dims[i] == 1 && one_in(2);
  return shape;
}

static double magnitude(const Tensor *tensor) {
  double largest = 0;
  for (int64_t i = 0; i < tensor_count(tensor); i++) {
    const double size = fabs(tensor_real(tensor, i));
    if (isnan(size)) return size;
    largest = fmax(largest, size);
  }
  return largest;
}

// Large numbers would make rounding errors grow, and a tiled convolution spreads NaN further.
static bool is_modest(Known x) {
  return tensor_count(x.tensor) <= (sample.is_large ? 60000 : 3000) &&
         magnitude(x.tensor) <= LARGEST_OPERAND;
}

static Known operand(Shape shape) {
  for (int i = 0; i < sample.computed.count; i++) {
    const Known old = sample.computed.items[i];
    if (shape_equal(&old.tensor->shape, &shape) && one_in(5) && is_modest(old)) return old;
  }
  if (one_in(10)) return OP("Fill", dims_of(shape), scalar(below(3)));
  if (one_in(10))
    return OP("BroadcastTo", fed(noise(sample.type, narrower(shape))), dims_of(shape));
  return one_in(3) ? fed(noise(sample.type, shape)) : weights(shape);
}

static Known filter(Shape shape) { return one_in(8) ? operand(shape) : weights(shape); }
static Known mask(Shape shape) { return (one_in(3) ? constant : fed)(noise(DT_BOOL, shape)); }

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

static Known joined(Known x) {
  x = at_least(x, 1);
  return OP("ConcatV2", x, operand(shape_of(x)), integer(below(shape_of(x).rank)));
}

// The same elements, in a shape that only a run knows.
static Known hidden(Known x) {
  const Shape shape = shape_of(x);
  if (shape.rank == 0 || one_in(3)) {
    return OP("Reshape", x, fed(int_tensor(SHAPE(shape.rank), shape.dims)));
  }
  const int axis = one_in(2) ? 0 : below(shape.rank);
  const Known all = OP("Range", integer(0), fed(int_tensor(SCALAR, &shape.dims[axis])), integer(1));
  return OP("GatherV2", x, all, integer(axis));
}

static Known arithmetic(Known x) {
  const Shape shape = shape_of(x);
  if (one_in(12)) return OP("AddN", x, operand(shape), x);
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

static Attr pixels(const char *name, int64_t height, int64_t width) {
  return ints_attr(name, ARENA_COPY(test_arena(), ((int64_t[]){1, height, width, 1}), 4), 4);
}

static Known slide(const char *type, Known x, Shape sizes, int stride, bool is_valid) {
  const Shape image = shape_of(x);
  const int dilation = stride == 1 && one_in(6) ? 2 : 1;
  for (int i = 0; i < 2; i++) is_valid &= (sizes.dims[i] - 1) * dilation < image.dims[i + 1];
  return OP_WITH(type,
                 ATTRS(pixels("strides", stride, stride), pixels("dilations", dilation, dilation),
                       string_attr("padding", is_valid ? "VALID" : "SAME")),
                 x, filter(sizes));
}

static Known pointwise(Known x, int stride) {
  return slide("Conv2D", x, SHAPE(1, 1, shape_of(x).dims[3], any_size()), stride, one_in(2));
}

static Known window(Known x, int stride, bool is_valid) {
  const int64_t channels = shape_of(x).dims[3], height = 1 + below(3);
  const int64_t width = one_in(2) ? height : 1 + below(3);
  if (one_in(2)) {
    const Shape sizes = SHAPE(height, width, channels, 1 + one_in(4));
    return slide("DepthwiseConv2dNative", x, sizes, stride, is_valid);
  }
  const int64_t groups = !one_in(4) ? 1 : channels % 2 ? channels : 2;
  const Shape sizes =
      SHAPE(height, width, channels / groups, groups * (groups > 2 ? 1 + below(2) : any_size()));
  return slide("Conv2D", x, sizes, stride, is_valid);
}

// Only its batch may be empty.
static Known as_image(Known x) {
  x = of_rank(x, 4);
  if (shape_product(&x.tensor->shape, 1, 4) > 0 && is_modest(x) && !one_in(6)) return x;
  const int most = sample.is_large ? 30 : 7;
  return fed(noise(sample.type, SHAPE(below(3), 2 + below(most), 2 + below(most), any_size())));
}

static Known convolution(Known x) {
  x = as_image(x);
  if (one_in(3)) {
    const int64_t amounts[] = {0, one_in(9), below(3), below(3), below(3), below(3), 0, one_in(9)};
    x = OP("Pad", x, constant(int_tensor(SHAPE(4, 2), amounts)));
  }
  return tail(one_in(4) ? pointwise(x, 1 + one_in(3)) : window(x, 1 + one_in(3), one_in(2)));
}

static Known block(Known x) {
  x = as_image(x);
  Known y = one_in(2) ? x : as_image(tail(pointwise(x, 1)));
  y = pointwise(as_image(tail(window(y, 1 + one_in(4), one_in(4)))), 1);
  if (one_in(2)) y = OP("AddV2", y, operand(shape_of(y)));
  return tail(one_in(2) ? pointwise(y, 2 + below(2)) : y);
}

static Known dilated_convolution(Known x) {
  x = as_image(x);
  const Shape blocks = SHAPE(1 + below(3), 1 + below(3));
  int64_t paddings[4], crops[4];
  for (int64_t i = 0; i < 2; i++) {
    paddings[2 * i] = below(3);
    paddings[2 * i + 1] =
        blocks.dims[i] - (shape_of(x).dims[i + 1] + paddings[2 * i]) % blocks.dims[i];
    crops[2 * i] = 0;
    crops[2 * i + 1] = below(blocks.dims[i]);
  }
  x = OP("SpaceToBatchND", x, dims_of(blocks), constant(int_tensor(SHAPE(2, 2), paddings)));
  x = window(x, 1, true);
  return tail(OP("BatchToSpaceND", x, dims_of(blocks), constant(int_tensor(SHAPE(2, 2), crops))));
}

static Known transposed_convolution(Known x) {
  x = as_image(x);
  const int64_t *image = x.tensor->shape.dims, stride = 1 + below(3), size = 1 + below(3);
  const bool is_valid = one_in(2);
  const int64_t extra = is_valid ? size - stride + below(stride) : -below(stride);
  const Shape shape =
      SHAPE(image[0], image[1] * stride + extra, image[2] * stride + extra, 1 + below(5));
  return tail(OP_WITH(
      "Conv2DBackpropInput",
      ATTRS(pixels("strides", stride, stride), string_attr("padding", is_valid ? "VALID" : "SAME")),
      dims_of(shape), filter(SHAPE(size, size, shape.dims[3], image[3])), x));
}

static Known (*const patterns[])(Known) = {moved,
                                           sliced,
                                           joined,
                                           hidden,
                                           arithmetic,
                                           arithmetic,
                                           activation,
                                           dense,
                                           dense,
                                           einsum,
                                           attention,
                                           attention,
                                           normalization,
                                           convolution,
                                           block,
                                           normalization,
                                           batch_normalization,
                                           dilated_convolution,
                                           transposed_convolution};

static Known any_computed(void) { return sample.computed.items[below(sample.computed.count)]; }

static Known make_graph(int seed) {
  memset(&sample, 0, sizeof sample);
  hash_add_word(&sample.random, (uint64_t)seed);
  sample.graph = test_graph();
  sample.type = one_in(8) ? ANY_OF(DType, DT_DOUBLE, DT_HALF) : DT_FLOAT;
  sample.is_large = one_in(40);
  Shape shape = {.rank = below(sample.is_large ? 4 : 5)};
  for (int i = 0; i < shape.rank; i++) shape.dims[i] = one_in(30) ? 0 : any_size();
  Known x = OP("Identity", fed(noise(sample.type, shape)));
  for (int steps = 1 + below(6); steps > 0; steps--) {
    const Known start = one_in(6) ? any_computed() : x;
    if (is_modest(start)) x = patterns[below(COUNT_OF(patterns))](start);
  }
  return x;
}

static void check_result(int seed, const Tensor *actual, Known expected) {
  const char *type = expected.value.node->type;
  if (!shape_equal(&actual->shape, &expected.tensor->shape)) {
    FAIL_TEST("seed %d: %s gives the shape %s, not %s", seed, type, shape_text(&actual->shape).text,
              shape_text(&expected.tensor->shape).text);
  }
  const double tolerance =
      (sample.type == DT_HALF ? 1e-2 : 1e-4) * fmax(magnitude(expected.tensor), LARGEST_OPERAND);
  for (int64_t i = 0; i < tensor_count(actual); i++) {
    const double a = tensor_real(actual, i), b = tensor_real(expected.tensor, i);
    if (a == b || (isnan(a) && isnan(b)) || fabs(a - b) <= tolerance) continue;
    FAIL_TEST("seed %d: element %ld of %s is %.9g, not %.9g", seed, (long)i, type, a, b);
  }
}

// The second run writes into the results of the first, and shows whether that one spoilt anything.
static void check_graph(int seed, Trace *trace) {
  const Known last = make_graph(seed);
  Known expected[MOST_FETCHES];
  Value fetches[MOST_FETCHES];
  const int count = one_in(2) ? 1 : 1 + below(MOST_FETCHES);
  for (int i = 0; i < MOST_FETCHES; i++) {
    expected[i] = i == 0 ? last : any_computed();
    fetches[i] = expected[i].value;
  }
  Error error;
  Session *session = session_create(sample.graph, &(SessionOptions){.threads = 2}, &error);
  assert_ok(session, &error);
  const Endpoints endpoints = {.feeds = {sample.placeholders.items, sample.placeholders.count},
                               .fetches = {fetches, count}};
  Program *program = session_program(session, &endpoints, &error);
  Tensor results[MOST_FETCHES] = {0};
  for (int run = 0; run < 2; run++) {
    if (!program || !program_run(program, sample.feeds.items, results,
                                 &(RunOptions){.trace = run ? NULL : trace}, &error)) {
      FAIL_TEST("seed %d: %s", seed, error.message);
    }
    for (int i = 0; i < count; i++) {
      check_result(seed, &results[i], expected[i]);
      memset(results[i].data, 0xff, tensor_size(&results[i]));
    }
  }
  for (int i = 0; i < count; i++) tensor_release(&results[i]);
  session_destroy(session);
}

static void sessions_agree_with_single_ops(void **state) {
  const char *given = getenv("FIRST_SEED");
  const int first = given ? (int)strtol(given, NULL, 10) : 0;
  Trace trace = {0};
  for (int seed = first; seed < first + GRAPH_COUNT; seed++) check_graph(seed, &trace);
  static const char *const fused[] = {"_Dense",     "_Conv",      "_Depthwise", "_Bottleneck",
                                      "_Attention", "_Normalize", "_Pointwise"};
  for (int i = 0; i < COUNT_OF(fused); i++) {
    int count = 0;
    for (int s = 0; s < trace.steps.count; s++)
      count += same_text(trace.steps.items[s].type, fused[i]);
    if (!count) FAIL_TEST("no graph became a %s", fused[i]);
  }
  arena_free(&trace.arena);
}

TEST_MAIN(cmocka_unit_test(sessions_agree_with_single_ops))
