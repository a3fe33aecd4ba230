// Every gradient rule against finite differences.
#include "autodiff/differences.h"
#include "builder/body.h"
#include "builder/term_control.h"

#define SIZES(name, ...)                          \
  ints_attr(name, (const int64_t[]){__VA_ARGS__}, \
            sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

static void check_each(const char *ops, const char *format, Row row) {
  for (const char *op = ops; *op; op += *op == ' ') {
    const Bytes name = {op, strcspn(op, " ")};
    row.formula = arena_format(test_arena(), format, arena_text(test_arena(), name));
    check_row(&row);
    op += name.size;
  }
}

static void functions_of_one_value(void **state) {
  const Row any = {.shapes = "2,3"}, positive = {.shapes = "2,3", POSITIVE};
  check_each(
      "Neg Abs Square Exp Expm1 Log1p Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Atanh "
      "Sigmoid Erf Erfc Erfinv Relu LeakyRelu Elu Selu Softplus Softsign Identity Snapshot "
      "DeepCopy GuaranteeConst L2Loss Softmax LogSoftmax",
      "%s(a)", any);
  check_each("Sqrt Rsqrt Reciprocal Inv Log Ndtri Lgamma Digamma", "%s(a)", positive);
  check_each("Acosh Relu6", "%s(a * 8 + 1)", positive);
  check_each("Ceil Floor Rint Round Sign ZerosLike OnesLike", "%s(a * 3) * a", any);
  check_each("CheckNumerics CheckNumericsV2 EnsureShape PlaceholderWithDefault", "%s(a, ...)",
             (Row){.shapes = "2,3",
                   .attrs = ATTRS(string_attr("message", ""), shape_attr("shape", &SHAPE(2, 3)))});
  check_each("Print", "%s(a, a * 2, a, first_n=0) * a", any);
  const Row straight = {.shapes = "5", .attrs = ATTRS(int_attr("num_bits", 30)), .same_as = "a"};
  check_each("QuantizeAndDequantize", "%s(a, ...)", straight);
  check_each("QuantizeAndDequantizeV2 QuantizeAndDequantizeV4",
             "%s(a, -1, 1, range_given=true, ...)", straight);
  const Row fake = {"", "5", SINGLE | FIRST_ORDER, ATTRS(int_attr("num_bits", 16)), .same_as = "a"};
  check_each("FakeQuantWithMinMaxArgs", "%s(a, ...)", fake);
  check_each("FakeQuantWithMinMaxVars", "%s(a, -1, 1, ...)", fake);
  check_each("FakeQuantWithMinMaxVarsPerChannel", "%s(a, Fill([5], -1.0), Fill([5], 1.0), ...)",
             fake);
  check_each("QuantizeAndDequantizeV3", "%s(a, -1, 1, 30)", straight);
}

static void functions_of_several_values(void **state) {
  check_each(
      "Add AddV2 Sub Mul MulNoNan Div RealDiv DivNoNan FloorMod Pow SquaredDifference Atan2 "
      "Xlogy Xlog1py Xdivy NextAfter Maximum Minimum",
      "%s(a, b)", (Row){.shapes = "2,1,3 4,1", POSITIVE});
  check_each("FloorDiv TruncateDiv", "%s(a, b) * a", (Row){.shapes = "2,3 3", POSITIVE});
  check_each("InvGrad SoftplusGrad", "%s(a, b)", (Row){.shapes = "4 4"});
  const Row rows[] = {
      {"AddN(a, b, a)", .shapes = "3 3"},
      {"AccumulateNV2(a, b, ...)", "3 3", .attrs = ATTRS(shape_attr("shape", &SHAPE(3)))},
      {"IdentityN(a, b).1", .shapes = "3 2"},
      {"a * b", .shapes = "0,3 3"},
      {"ClipByValue(a, b / 4 - 0.4, c / 4 + 0.4)", .shapes = "3,4 _ _"},
      {"Select(a[0] > 0, b, c) + SelectV2(a > 0, b[0][0], c)", .shapes = "3,3 3,3 3,3"},
      {"Cast(a, ...)", "4", SINGLE, .attrs = ATTRS(type_attr("DstT", DT_DOUBLE))},
  };
  CHECK_ROWS(rows);
}

static void complex_values(void **state) {
  const Row row = {.shapes = "2,2 2,2", SINGLE | POSITIVE};
  check_each("Conj Angle ComplexAbs Square Sqrt Rsqrt Reciprocal Exp Log Sin Tanh Sigmoid",
             "%s(Complex(a, b) + 0.5)", row);
  check_each("Mul RealDiv Pow MatMul BatchMatMulV2", "%s(Complex(a, b), Complex(b, -a))", row);
  check_each("Prod Cumprod", "%s(Complex(a, b), 1)", row);
  check_each("FFT FFT2D FFT3D", "%s(Complex(a, b) / 4)", (Row){.shapes = "2,1,3 2,1,3", SINGLE});
  check_each("RFFT(a,[4]) RFFT(a,[5]) IRFFT(Complex(a,b),[6]) IRFFT(Complex(a,b),[9])", "%s",
             (Row){.shapes = "1,5 1,5", SINGLE});
  check_each("ConjugateTranspose", "%s(Complex(a, b), [1, 0])", row);
}

static void moves(void **state) {
  const Row rows[] = {
      {"Squeeze(ExpandDims(Reshape(a, [3, -1]), 0))", .shapes = "2,3"},
      {"Transpose(a, [2, 0, 1])", .shapes = "2,3,4"},
      {"BroadcastTo(a, [2, 2, 3]) + Fill([3], b)", .shapes = "2,1 _"},
      {"OneHot([0, 2, -1], 3, a, b)", .shapes = "_ _"},
      {"Range(a, a + b * 3.5, b)", "_ _", .flags = POSITIVE},
      {"LinSpace(a, b, 4)", .shapes = "_ _"},
      {"Tile(a, [2, 3])", .shapes = "2,3"},
      {"ConcatV2(a, b, -1) * Concat(1, b, a)", .shapes = "2,3 2,1"},
      {"Split(1, a, num_split=3).1 * SplitV(a, [-1, 1], 1, num_split=2).1", .shapes = "2,3"},
      {"Unpack([a, b, axis=1], num=3, axis=-1).2", .shapes = "2,3 2,3"},
      {"Slice(a, [1, 0], [-1, 2])", .shapes = "3,4"},
      {"StridedSlice(a, [1, 0], [3, 0], [1, -2], begin_mask=2, end_mask=2)", .shapes = "3,4"},
      {"TensorStridedSliceUpdate(a, [1], [3], [1], b)", .shapes = "4,2 2,2"},
      {"Pad(a, [[1, 0], [2, 1]]) * PadV2(a, [[0, 1], [1, 2]], b)", .shapes = "2,3 _"},
      {"MirrorPad(a, [[1, 0], [2, 1]], ...)", "2,3",
       .attrs = ATTRS(string_attr("mode", "REFLECT"))},
      {"Reverse(a, [0, 1] == 1) * ReverseV2(a, [0]) * Roll(a, 1, 1)", .shapes = "2,3"},
      {"ReverseSequence(a, [2, 3], seq_dim=1)", .shapes = "2,3"},
      {"SpaceToBatch(a, [[1, 0], [0, 0]], block_size=2)", .shapes = "1,3,2,1"},
      {"SpaceToBatchND(a, [2], [[0, 1]])", .shapes = "2,3,2"},
      {"SpaceToDepth(a, block_size=2)", .shapes = "1,2,4,2"},
      {"Gather(a, [0, 2, 2]) * GatherV2(a, [[1], [1]], 0)", .shapes = "3,2"},
      {"GatherV2(a, [0, 2, 2], 0) + a", .shapes = "3,2"},
      {"GatherV2(a, 1, -2)", .shapes = "2,3,2"},
      {"GatherV2(a, [[0, 2], [1, 1]], 2, batch_dims=1)", .shapes = "2,2,3,2"},
      {"GatherNd(a, [[0, 1], [2, 0], [0, 1]])", .shapes = "3,2,2"},
      {"DynamicPartition(a, [1, 0, 1], num_partitions=3).1", .shapes = "3,2"},
      {"ParallelDynamicStitch([2, 0], 1, a, b)", .shapes = "2,3 3"},
      {"SparseToDense([[0, 1], [1, 2]], [2, 3], a, b) * SparseToDense([0, 2], [3], b, c)",
       .shapes = "2 _ _"},
      {"SparseTensorDenseAdd([[0, 1], [1, 2]], a, [2, 3], b)", .shapes = "2 2,3"},
  };
  CHECK_ROWS(rows);
  check_each(
      "TensorScatterAdd TensorScatterSub TensorScatterUpdate TensorScatterMax TensorScatterMin "
      "ScatterNdNonAliasingAdd",
      "%s(a, [[2], [0]], b)", (Row){.shapes = "3,2 2,2"});
}

static void reductions(void **state) {
  const char *const reducers = "Sum Mean Max Min Prod EuclideanNorm";
  check_each(reducers, "%s(a, [-1, 0])", (Row){.shapes = "2,3,2"});
  check_each(reducers, "%s(a, 1, keep_dims=true)", (Row){.shapes = "2,3"});
  check_each("Cumsum Cumprod CumulativeLogsumexp", "%s(a, 1)", (Row){.shapes = "2,4"});
  check_each("Cumsum Cumprod", "%s(a, 0, exclusive=true, reverse=true)", (Row){.shapes = "4,2"});
  check_each("SegmentSum SegmentMean SegmentMax SegmentMin SegmentProd", "%s(a, [0, 0, 2, 2])",
             (Row){.shapes = "4,2"});
  check_each("UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd",
             "%s(a, [1, -1, 0, 1], 2)", (Row){.shapes = "4,2"});
  check_each("SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN", "%s(a, [2, 0, 2], [0, 0, 2])",
             (Row){.shapes = "3,2"});
  check_each("SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN",
             "%sWithNumSegments(a, [2, 0, 2], [0, 0, 2], 4)", (Row){.shapes = "3,2"});
  const Row rows[] = {
      {"TopKV2(a, 2) * TopK(a * a, k=2)", .shapes = "2,2,4"},
      {"NthElement(a, 1)", .shapes = "2,4"},
      // These inputs have zeros.
      {"Prod(a, 0)", "4,3", .flags = SOME_ZEROS},
      {"Cumprod(a, 0) + Cumprod(a, 0, exclusive=true, reverse=true)", "4,3",
       .flags = SOME_ZEROS | FIRST_ORDER},
      {"SegmentProd(a, [0, 0, 0, 0])", "4,3", .flags = SOME_ZEROS | FIRST_ORDER},
  };
  CHECK_ROWS(rows);
}

static void products(void **state) {
  const Row rows[] = {
      {"MatMul(a, b) * MatMul(b, a, transpose_a=true, transpose_b=true)", .shapes = "2,3 3,2"},
      {"MatMul(a, b, transpose_a=true) * MatMul(b, a, transpose_b=true)", .shapes = "3,3 3,3"},
      {"BatchMatMul(a, b, adj_y=true)", .shapes = "2,2,3 2,4,3"},
      {"BatchMatMulV2(a, b)", .shapes = "2,2,3 3,4"},
      {"BatchMatMulV3(a, b, adj_x=true, ...)", "2,1,3,2 3,3,2",
       .attrs = ATTRS(type_attr("Tout", DT_DOUBLE))},
      {"SparseTensorDenseMatMul([[0, 1], [1, 2]], a, [2, 3], b)", .shapes = "2 3,2"},
      {"SparseTensorDenseMatMul([[0, 1], [1, 2]], a, [2, 3], b, adjoint_a=true, adjoint_b=true)",
       .shapes = "2 4,2"},
      {"Cross(a, b)", .shapes = "2,3 2,3"},
  };
  CHECK_ROWS(rows);
  const char *const equations[][2] = {
      {"abc,cd->abd", "2,2,3 3,2"},        {"...b,bc->...c", "2,2,3 3,2"},
      {"a...b,...b->...a", "2,1,3 2,2,3"}, {"aab,cb->a", "2,2,3 2,3"},
      {"...ab,c->...cb", "2,2,3 2"},       {"iij->j", "2,2,3"}};
  for (size_t i = 0; i < sizeof equations / sizeof *equations; i++) {
    check_row(&(Row){strchr(equations[i][1], ' ') ? "Einsum(a, b, ...)" : "Einsum(a, ...)",
                     equations[i][1], .attrs = ATTRS(string_attr("equation", equations[i][0]))});
  }
}

#define EYE "MatrixBandPart(OnesLike(a), 0, 0)"

static void linear_algebra(void **state) {
  check_each("Diag MatrixDiag MatrixDiagPart", "%s(a)", (Row){.shapes = "2,3"});
  check_each("MatrixDiagV2 MatrixDiagV3", "%s(a, [0, 1], -1, -1, 0)", (Row){.shapes = "2,3"});
  check_each("MatrixSetDiagV2 MatrixSetDiagV3", "%s(a, b, [-1, 0])", (Row){.shapes = "3,3 2,3"});
  const Row rows[] = {
      {"MatrixSetDiag(a, b)", .shapes = "2,3 2"},
      {"MatrixInverse(a + 3 * " EYE ") * MatrixInverse(a - 3 * " EYE ", adjoint=true)",
       .shapes = "2,3,3"},
      {"MatrixDeterminant(a + " EYE ") * LogMatrixDeterminant(a - 3 * " EYE ").1",
       .shapes = "2,3,3"},
      {"Cholesky(BatchMatMulV2(a, a, adj_y=true) + " EYE ")", .shapes = "2,3,3"},
      {"MatrixTriangularSolve(a + 3 * " EYE ", b, lower=false)", .shapes = "3,3 2,3,2"},
  };
  CHECK_ROWS(rows);
  check_each("MatrixSolve MatrixTriangularSolve", "%s(a + 3 * " EYE ", b)",
             (Row){.shapes = "2,3,3 2,3,2"});
  check_each("MatrixSolve MatrixTriangularSolve", "%s(a + 3 * " EYE ", b, adjoint=true)",
             (Row){.shapes = "3,3 3,2"});
}

static void networks(void **state) {
  const Attrs flat = ATTRS(SIZES("ksize", 1, 2, 2, 1), SIZES("strides", 1, 2, 2, 1),
                           string_attr("padding", "SAME"));
  const Attrs deep = ATTRS(SIZES("ksize", 1, 2, 1, 2, 1), SIZES("strides", 1, 1, 2, 1, 1),
                           string_attr("padding", "VALID"));
  const Attrs first = ATTRS(string_attr("data_format", "NCHW"));
  check_each("Conv2D DepthwiseConv2dNative", "%s(a, b, ...)",
             (Row){.shapes = "2,3,4,2 2,2,2,3", .attrs = flat});
  check_each("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", "%s(a, b, c, b[:0], b[:0])",
             (Row){.shapes = "2,2,1,3 3 3", SINGLE});
  const Row rows[] = {
      {"BiasAddV1(BiasAdd(a, b, ...), b)", "2,3,1,3 3", .attrs = first},
      {"Conv(a, b, ...)", "2,3,4,2 2,2,1,4", .attrs = flat},
      {"Conv(a, b, ...)", "1,3,3,2,2 2,1,2,2,2", .attrs = deep},
      {"Conv3D(a, b, ...)", "1,3,3,2,2 2,1,2,2,2", .attrs = deep},
      {"AvgPool(a, ...) * MaxPool(a, ...) * MaxPoolWithArgmax(a, ...) * MaxPoolV2(a, [1, 3, 2, 1], "
       "[1, 2, 2, 1], ...)",
       "1,3,4,2", .attrs = flat},
      {"AvgPool3D(a, ...) * MaxPool3D(a, ...)", "1,3,2,3,1", SINGLE, .attrs = deep},
      {"MaxPoolGradGrad(a, MaxPool(a, ...), b, ...) + MaxPoolGradGradV2(a, MaxPool(a, ...), b, [1, "
       "2, 2, 1], [1, 2, 2, 1], ...)",
       "1,3,4,1 1,3,4,1", .attrs = flat},
      {"MaxPool3DGradGrad(a, MaxPool3D(a, ...), b, ...)", "1,2,1,3,1 1,2,1,3,1", SINGLE,
       .attrs = deep},
      {"FusedBatchNormV3(a, b, c, d, e + 1, is_training=false, ...)", "2,2,1,3 2 2 2 2",
       SINGLE | POSITIVE, .attrs = first},
      {"FusedBatchNormGrad(a, b, c, d, e, is_training=false) + FusedBatchNormGradV2(a, b, c, d, e, "
       "is_training=false).1",
       "1,2,1,2 1,2,1,2 2 2 2", .flags = SINGLE | POSITIVE},
      {"LRN(a, depth_radius=1)", "1,2,1,4", .flags = SINGLE},
      {"CTCLoss(a, Where([[1, 1], [1, 0]]), [0, 1, 1], [4, 3])", "4,2,3", .flags = FIRST_ORDER},
      {"SoftmaxCrossEntropyWithLogits(a, Softmax(b))", .shapes = "2,3 2,3"},
      {"SparseSoftmaxCrossEntropyWithLogits(a, [2, 0])", .shapes = "2,3"},
  };
  CHECK_ROWS(rows);
}

static void images(void **state) {
  check_each("ResizeNearestNeighbor ResizeBilinear ResizeBicubic",
             "%s(a, [3, 2], half_pixel_centers=true)", (Row){.shapes = "1,2,3,2", SINGLE});
  const Row rows[] = {
      {"ScaleAndTranslate(a, [3, 2], [1.5, 0.7], [0.2, 0.1])", "1,2,3,1", .flags = SINGLE},
      {"CropAndResize(a, b, [0, 0], [2, 2])", "1,3,3,1 2,4",
       .flags = SINGLE | POSITIVE | FIRST_ORDER},
      {"ExtractImagePatches(a, ...)", "2,3,3,2",
       .attrs = ATTRS(SIZES("ksizes", 1, 2, 2, 1), SIZES("strides", 1, 1, 2, 1),
                      SIZES("rates", 1, 1, 1, 1), string_attr("padding", "SAME"))},
      {"Dilation2D(a, b, ...)", "1,3,3,2 2,2,2", FIRST_ORDER,
       .attrs = ATTRS(SIZES("strides", 1, 1, 2, 1), SIZES("rates", 1, 1, 1, 1),
                      string_attr("padding", "SAME"))},
      {"RGBToHSV(a)", "6,3", .flags = POSITIVE},
  };
  CHECK_ROWS(rows);
}

#define LIST "TensorListFromTensor(a, [2])"

static void lists(void **state) {
  const char *const formulas[] = {
      "TensorListStack(TensorListPushBack(" LIST ", b), [2], ...)",
      "TensorListPopBack(" LIST ", [2], ...).1 * TensorListGetItem(" LIST ", 1, [2], ...) * b",
      "TensorListGather(TensorListSetItem(" LIST ", 1, b), [1, 0, 0], [2], ...)",
      "TensorListStack(TensorListSetItem(" LIST
      ", 4, b, resize_if_index_out_of_bounds=true), [2], ...)",
      "TensorListStack(TensorListScatter(a, [2, 0, 1], [2]), [2], ...) * b",
      "TensorListStack(TensorListResize(TensorListScatterV2(a, [2, 0, 1], [2], 5), 2), [2], ...) * "
      "b",
      "TensorListConcat(TensorListScatterIntoExistingList(" LIST ", [b], [1]), ...)",
      "TensorListGetItem(TensorListSplit(a, [-1, 2], [1, 2]), 1, [-1, 2], ...) * b",
  };
  for (size_t i = 0; i < sizeof formulas / sizeof *formulas; i++)
    check_row(&(Row){formulas[i], "3,2 2", .attrs = ATTRS(type_attr("element_dtype", DT_DOUBLE))});
}

static bool write_formulas(void *formulas, Builder *builder, const Operand *const *inputs,
                           Operand *outputs, Error *error) {
  Sheet sheet;
  sheet_open(&sheet, builder, error);
  const Term x[MOST_FORMULAS] = {term_of(&sheet, inputs[0]), term_of(&sheet, inputs[1])};
  for (const char *const *formula = formulas; *formula; formula++)
    *outputs++ = operand_share(&evaluate(*formula, NO_ATTRS, x)->operand);
  return sheet_close(&sheet);
}

// A function of a and b, with one or two results.
static FunctionRef define(Sheet *sheet, Library *library, const char *first, const char *second) {
  const Parameter any = {DT_DOUBLE, shape_unknown(UNKNOWN), NULL};
  const Body body = {write_formulas, (void *)(const char *[]){first, second, NULL}, 2,
                     second ? 2 : 1};
  const Canvas *canvas =
      body_record(NULL, body, (Parameter[]){any, any}, NULL, &sheet->arena, sheet->error);
  assert_ok(canvas, sheet->error);
  return (FunctionRef){
      .name =
          function_signature(library_add_graph(library, canvas->graph, "f", sheet->error))->name};
}

// The row's formula is the op. A branch is chosen by c.
static Term through_functions(const Row *row, const Term *x) {
  Sheet *sheet = x[0]->sheet;
  Library *library = library_in_arena(&sheet->arena, sheet->error);
  const FunctionRef branches[] = {define(sheet, library, "Tanh(a * b)", "b"),
                                  define(sheet, library, "GatherV2(a, [1, 1, 0], 0)", "Exp(a)"),
                                  define(sheet, library, "a * a", "a / (b * b + 1)")};
  const FunctionRef step = define(sheet, library, "a * 1.3 + Sin(a * b) / 9", "b");
  const FunctionRef test = define(sheet, library, "Sum(a, 0) < 5", NULL);
  const DType types[] = {DT_DOUBLE, DT_DOUBLE};
  const OpDef *def = op_find(bytes_of(row->formula));
  const Attr all[] = {function_attr("f", branches),
                      function_attr("then_branch", branches),
                      function_attr("else_branch", branches + 1),
                      {"branches", ATTR_FUNCTION, true, 3, .functions = branches},
                      function_attr("cond", &test),
                      function_attr("body", &step),
                      types_attr("Tout", types, 2)};
  Attr attrs[3];
  int count = 0;
  for (int i = 0; i < def->attr_count; i++) {
    const Attr *attr = attrs_find((Attrs){all, sizeof all / sizeof *all}, def->attrs[i].name);
    if (attr) attrs[count++] = *attr;
  }
  const Term choice = evaluate("int(c * 0) + size(c) - 1", NO_ATTRS, x);
  const Terms inputs = def->input_count == 1
                           ? TERMS(x[0], x[1])
                           : TERMS(OP("Max", choice, term_int(sheet, 0)), x[0], x[1]);
  const Term results = term_apply_def(sheet, def, inputs, (Attrs){attrs, count}, library);
  return OP("Mul", results, term_output(results, 1));
}

static void count_to_three(Sheet *sheet, const void *context, const Term *state, Term *outputs) {
  outputs[0] = OP("Less", state[0], term_int(sheet, 3));
}

static void shrink(Sheet *sheet, const void *x, const Term *inputs, Term *outputs) {
  outputs[0] = OP("Tanh", x);
}

static void grow(Sheet *sheet, const void *x, const Term *inputs, Term *outputs) {
  outputs[0] = OP("Mul", x, x);
}

static void inner_turn(Sheet *sheet, const void *weights, const Term *state, Term *outputs) {
  const Term turn = state[0], h = OP("Mul", state[1], weights);
  const Term *chosen =
      term_cond(MATH("turn == 1", turn), (TermBody){grow, h}, (TermBody){shrink, h}, 1);
  outputs[0] = MATH("turn + 1", turn);
  if (chosen) outputs[1] = chosen[0];
}

// Reads a list, fills another, runs a loop with a branch in it, and lengthens a vector.
static void outer_turn(Sheet *sheet, const void *context, const Term *state, Term *outputs) {
  const Term *outside = context, turn = state[0], h = state[1], trail = state[3];
  const Term row = OP_WITH("TensorListGetItem", ATTRS(type_attr("element_dtype", DT_DOUBLE)),
                           outside[0], turn, term_shape(h));
  const Term *inner =
      term_while(sheet, (TermBody){count_to_three, NULL}, (TermBody){inner_turn, outside[1]},
                 TERMS(turn, OP("AddV2", h, row)));
  if (!inner) return;
  outputs[0] = MATH("turn + 1", turn);
  outputs[1] = inner[1];
  outputs[2] = OP("TensorListSetItem", state[2], turn, inner[1]);
  outputs[3] = MATH("ConcatV2(Sin(trail), row, 0)", trail, row);
}

static Term recur(const Row *row, const Term *x) {
  Sheet *sheet = x[0]->sheet;
  const Attrs type = ATTRS(type_attr("element_dtype", DT_DOUBLE));
  const Term outside[] = {evaluate(LIST, type, x), x[1]};
  const Term *last = term_while(
      sheet, (TermBody){count_to_three, NULL}, (TermBody){outer_turn, outside},
      TERMS(term_int(sheet, 0), x[2], evaluate("TensorListReserve([2], 3, ...)", type, x), x[2]));
  return last ? evaluate("TensorListStack(a, [2], ...) * Sum(b, 0)", type,
                         (Term[MOST_FORMULAS]){last[2], last[3]})
              : x[0];
}

static void cell(Sheet *sheet, const void *inputs, const Term *state, Term *outputs) {
  const Term *x = inputs, turn = state[0], h = state[1], weights = x[1], table = x[2];
  outputs[0] = MATH("turn + 1", turn);
  outputs[1] = MATH("Tanh(MatMul(h, weights) + GatherV2(table, [FloorMod(turn, 2), 1], 0))", h,
                    weights, table, turn);
}

// There are fewer turns the longer d is.
static Term run_cell(const Row *row, const Term *x) {
  const Term *last = term_while(x[0]->sheet, (TermBody){count_to_three, NULL}, (TermBody){cell, x},
                                TERMS(term_size(x[3]), x[0]));
  return last ? last[1] : x[0];
}

static Term switch_and_merge(const Row *row, const Term *x) {
  const Term sides = evaluate("Switch(a, Sum(b, 0) > 0)", NO_ATTRS, x);
  return OP("Merge", OP("Sin", sides), OP("Exp", term_output(sides, 1)));
}

static Term enter(Term x, bool is_constant) {
  return OP_WITH(
      "Enter", ATTRS(string_attr("frame_name", "loop"), bool_attr("is_constant", is_constant)), x);
}

// Three turns of h = sin(h b), as TensorFlow 1 writes them, and b again after the loop.
static Term cycle(const Row *row, const Term *x) {
  Sheet *sheet = x[0]->sheet;
  const Term first[] = {enter(term_int(sheet, 0), false), enter(x[0], false)};
  const Term merges[] = {OP("Merge", first[0], first[0]), OP("Merge", first[1], first[1])};
  const Term goes_on = OP("LoopCond", OP("Less", merges[0], enter(term_int(sheet, 3), true)));
  const Term count = OP("Switch", merges[0], goes_on), h = OP("Switch", merges[1], goes_on);
  const Term result = OP("Mul", OP("Exit", h), x[1]);
  const Term next[] = {OP("AddV2", term_output(count, 1), enter(term_int(sheet, 1), true)),
                       OP("Sin", OP("Mul", term_output(h, 1), enter(OP("Neg", x[1]), true)))};
  for (int i = 0; i < 2; i++)
    assert_ok(graph_set_input(merges[i]->node, 1, OP("NextIteration", next[i])->operand.value,
                              sheet->error),
              sheet->error);
  return result;
}

static void control_flow(void **state) {
  Row row = {.shapes = "3 3 1", POSITIVE, .write = through_functions};
  check_each(
      "PartitionedCall StatefulPartitionedCall While StatelessWhile If StatelessIf Case "
      "StatelessCase",
      "%s", row);
  row.shapes = "3 3 2";
  check_each("If Case", "%s", row);
  row.shapes = "3 3 9";
  check_each("Case", "%s", row);
  check_row(&(Row){"three turns", "2,3 3,3 3,3 0", .write = run_cell});
  check_row(&(Row){"no turns", "2,3 3,3 3,3 3", .write = run_cell});
  check_row(
      &(Row){"Enter", "3 3", GRAPH_ONLY, .same_as = "Sin(Sin(Sin(a * -b) * -b) * -b) * b", cycle});
  check_row(&(Row){"nested loops", "3,2 2 2", .write = recur});
  check_row(&(Row){"Switch", "3 2", GRAPH_ONLY | POSITIVE, .same_as = "Exp(a)", switch_and_merge});
}

static void every_rule_has_a_row(void **state) {
  // Differences cannot show these. api/gradient_test.c checks them.
  const char *const elsewhere =
      " StopGradient PreventGradient ReadVariableOp ResourceGather ResourceGatherNd ";
  int missing = 0;
  for (int i = 0; rule_op_at(i); i++) {
    const char *op = rule_op_at(i);
    if (map_get(&differentiated_ops, bytes_of(op)) ||
        strstr(elsewhere, arena_format(test_arena(), " %s ", op)))
      continue;
    print_error("%s has no row\n", op);
    missing++;
  }
  assert_int_equal(missing, 0);
}

TEST_MAIN(cmocka_unit_test(functions_of_one_value), cmocka_unit_test(functions_of_several_values),
          cmocka_unit_test(complex_values), cmocka_unit_test(moves), cmocka_unit_test(reductions),
          cmocka_unit_test(products), cmocka_unit_test(linear_algebra), cmocka_unit_test(networks),
          cmocka_unit_test(images), cmocka_unit_test(lists), cmocka_unit_test(control_flow),
          cmocka_unit_test(every_rule_has_a_row))
