// A time-out stops each op that can take long, eagerly and in a session, and the next call works.
// An eager op that paid the time-out no heed would give no error.
#include "api/checks.h"

#define NO_ATTRS NULL, 0
#define ONES(type, ...) beck_ones(s, BECK_##type, BECK_SHAPE(__VA_ARGS__))
#define ZEROS(type, ...) beck_zeros(s, BECK_##type, BECK_SHAPE(__VA_ARGS__))
#define INT32(value) BECK_TENSOR(s, BECK_INT32, BECK_SCALAR, value)
#define INT32S(...) beck_cast(s, BECK_INTS(s, __VA_ARGS__), BECK_INT32)
#define UNIT_STEPS(name) beck_ints_attr(name, BECK_SIZES(1, 1, 1, 1))

enum { MANY = 1 << 18, MOST_TENSORS = 9 };

static void check_stop(beck_scope s, const char *op, const char *way) {
  if (beck_error_code(s) != BECK_DEADLINE_EXCEEDED) {
    FAIL_TEST("%s did not stop %s: '%s'", op, way, beck_error_message(s));
  }
  beck_error_clear(s);
  beck_scope_set_timeout(s, 0);
  assert_prints(s, beck_matrix_determinant(s, ONES(FLOAT32, 1, 1)), "float32 [] = 1");
}

static void stops(beck_scope s, const char *op, int output_count, const beck_tensor *inputs,
                  int input_count, const beck_attr *attrs, int attr_count) {
  beck_tensor outputs[MOST_TENSORS], fed[MOST_TENSORS];
  assert_fine(s);
  beck_scope_set_timeout(s, 1e-4);
  beck_apply(s, op, inputs, input_count, attrs, attr_count, outputs, output_count);
  check_stop(s, op, "eagerly");

  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  for (int i = 0; i < input_count; i++) {
    fed[i] = beck_input(g, (char[]){(char)('a' + i), 0}, beck_tensor_type(s, inputs[i]),
                        beck_tensor_shape(s, inputs[i]));
  }
  beck_apply(g, op, fed, input_count, attrs, attr_count, outputs, output_count);
  const beck_runner runner = beck_runner_create(s, beck_session_create(s, graph, NULL));
  for (int i = 0; i < input_count; i++) beck_runner_feed(s, runner, fed[i], inputs[i]);
  beck_runner_fetch(s, runner, outputs[0]);
  beck_scope_set_timeout(s, 1e-4);
  beck_runner_run(s, runner, outputs, 1);
  check_stop(s, op, "in a session");
}

static beck_tensor rising(beck_scope s, int count) {
  return beck_range(s, beck_scalar(s, 0), beck_scalar(s, count), beck_scalar(s, 1));
}

static void sorts_and_searches(void **state) {
  const beck_scope s = scope_of(state);
  const beck_tensor x = rising(s, MANY), row = beck_expand_dims(s, x, 0);
  const beck_tensor ids = ZEROS(INT32, MANY);
  stops(s, "TopKV2", 2, BECK_LIST(x, INT32(MANY)), NO_ATTRS);
  stops(s, "TopKV2", 2, BECK_LIST(x, INT32(1000)), NO_ATTRS);
  stops(s, "TopKV2", 2, BECK_LIST(ONES(FLOAT32, 4096, 64), INT32(64)), NO_ATTRS);
  stops(s, "NthElement", 1, BECK_LIST(ONES(FLOAT32, MANY, 2), INT32(1)), NO_ATTRS);
  stops(s, "LowerBound", 1, BECK_LIST(row, ONES(FLOAT32, 1, (int64_t)3 * MANY)), NO_ATTRS);
  stops(s, "Unique", 2, BECK_LIST(x), NO_ATTRS);
  stops(s, "ListDiff", 2, BECK_LIST(x, x), NO_ATTRS);
  stops(s, "SparseSegmentSumGradV2", 2, BECK_LIST(row, ids, ids, INT32(1)), NO_ATTRS);
  stops(s, "CombinedNonMaxSuppression", 4,
        BECK_LIST(ONES(FLOAT32, 1, 500, 1, 4), ONES(FLOAT32, 1, 500, 500), INT32(500), INT32(9),
                  beck_scalar(s, 0.5), beck_scalar(s, 0)),
        NO_ATTRS);
  stops(s, "CTCBeamSearchDecoder", 4, BECK_LIST(ONES(FLOAT32, 200, 1, 500), INT32S(200)),
        BECK_ATTRS(beck_int_attr("beam_width", 1000), beck_int_attr("top_paths", 1)));
}

static void transforms_and_samplers(void **state) {
  const beck_scope s = scope_of(state);
  stops(s, "FFT", 1, BECK_LIST(ONES(COMPLEX64, MANY)), NO_ATTRS);
  stops(s, "FFT", 1, BECK_LIST(ONES(COMPLEX64, 65537)), NO_ATTRS);
  stops(s, "RFFT", 1, BECK_LIST(ONES(FLOAT32, 8192, 256), INT32S(256)), NO_ATTRS);
  stops(s, "AudioSpectrogram", 1, BECK_LIST(ONES(FLOAT32, 6000, 1)),
        BECK_ATTRS(beck_int_attr("window_size", 1024), beck_int_attr("stride", 1)));
  stops(s, "Mfcc", 1, BECK_LIST(ONES(FLOAT32, 1, 1000, 9), INT32(8000)),
        BECK_ATTRS(beck_int_attr("filterbank_channel_count", 500),
                   beck_int_attr("dct_coefficient_count", 500)));
  stops(s, "TruncatedNormal", 1, BECK_LIST(INT32S((int64_t)4 * MANY)),
        BECK_ATTRS(beck_type_attr("dtype", BECK_FLOAT64)));
  stops(s, "Multinomial", 1, BECK_LIST(ONES(FLOAT32, 1, 9), INT32(MANY)), NO_ATTRS);
  stops(s, "RandomShuffle", 1, BECK_LIST(ONES(FLOAT32, MANY)), NO_ATTRS);
  stops(s, "CumulativeLogsumexp", 1, BECK_LIST(ONES(FLOAT32, (int64_t)6 * MANY), INT32(0)),
        NO_ATTRS);
  const beck_tensor large = beck_fill(s, BECK_INTS(s, 10000), beck_scalar(s, 1e9));
  stops(s, "Igamma", 1, BECK_LIST(large, large), NO_ATTRS);
  stops(s, "Zeta", 1, BECK_LIST(beck_scalar(s, 3), ONES(FLOAT32, MANY)), NO_ATTRS);
  stops(s, "Asinh", 1, BECK_LIST(ONES(FLOAT32, (int64_t)4 * MANY)), NO_ATTRS);
}

static beck_tensor diagonal(beck_scope s, beck_tensor values) {
  beck_tensor matrices = {0};
  beck_apply(s, "MatrixDiag", BECK_LIST(values), NO_ATTRS, &matrices, 1);
  return matrices;
}

static void factorizations(void **state) {
  const beck_scope s = scope_of(state);
  const beck_tensor one = diagonal(s, ONES(FLOAT64, 900));
  const beck_tensor many = diagonal(s, ONES(FLOAT64, 2000, 16));
  static const struct {
    const char *name;
    int inputs, outputs;
  } ops[] = {{"Cholesky", 1, 1},
             {"Lu", 1, 2},
             {"Qr", 1, 2},
             {"MatrixInverse", 1, 1},
             {"MatrixSolve", 2, 1},
             {"MatrixDeterminant", 1, 1},
             {"MatrixTriangularSolve", 2, 1}};
  for (size_t i = 0; i < sizeof ops / sizeof *ops; i++) {
    stops(s, ops[i].name, ops[i].outputs, (beck_tensor[]){one, one}, ops[i].inputs, NO_ATTRS);
  }
  stops(s, "Svd", 3, BECK_LIST(many), NO_ATTRS);
  stops(s, "SelfAdjointEigV2", 2, BECK_LIST(many), NO_ATTRS);
}

static void products_and_windows(void **state) {
  const beck_scope s = scope_of(state);
  const beck_tensor pair = ZEROS(INT64, 2, 1024, 1024), wide = ONES(FLOAT32, 1, MANY);
  const beck_tensor ids = ZEROS(INT32, MANY), image = ONES(FLOAT32, 1, 1000, 1000, 1);
  stops(s, "BatchMatMulV2", 1, BECK_LIST(pair, pair), NO_ATTRS);
  stops(s, "Einsum", 1, BECK_LIST(pair, pair),
        BECK_ATTRS(beck_string_attr("equation", "aij,akj->aik")));
  stops(s, "SparseSegmentSum", 1, BECK_LIST(wide, ids, ids), NO_ATTRS);
  stops(s, "SparseSegmentSumGrad", 1, BECK_LIST(wide, ids, ids, INT32(1)), NO_ATTRS);
  stops(s, "SparseTensorDenseMatMul", 1,
        BECK_LIST(ZEROS(INT64, MANY, 2), ONES(FLOAT32, MANY), ONES(INT64, 2), wide), NO_ATTRS);
  const beck_attr window[] = {UNIT_STEPS("strides"), UNIT_STEPS("rates"),
                              beck_string_attr("padding", "SAME")};
  const beck_tensor filter = ONES(FLOAT32, 500, 500, 1);
  stops(s, "Dilation2D", 1, BECK_LIST(image, filter), BECK_ALL(window));
  stops(s, "Dilation2DBackpropInput", 1, BECK_LIST(image, filter, image), BECK_ALL(window));
  const beck_tensor cells = ZEROS(FLOAT32, 1, 256), peephole = ZEROS(FLOAT32, 256);
  stops(s, "BlockLSTM", 7,
        BECK_LIST(BECK_TENSOR(s, BECK_INT64, BECK_SCALAR, 500), ZEROS(FLOAT32, 500, 1, 1), cells,
                  cells, ZEROS(FLOAT32, 257, 1024), peephole, peephole, peephole,
                  ZEROS(FLOAT32, 1024)),
        NO_ATTRS);
}

// Each would loop over an axis of 2^50, or over 2^30 classes of many images.
static void empty_tensors_take_no_time(void **state) {
  const beck_scope s = scope_of(state);
  const beck_tensor empty = ZEROS(FLOAT32, (int64_t)1 << 50, 1, 0), limit = ONES(FLOAT32, 1);
  beck_tensor outputs[4];
  beck_apply(s, "QuantizeAndDequantizeV4Grad", BECK_LIST(empty, empty, limit, limit),
             BECK_ATTRS(beck_int_attr("axis", 1)), outputs, 3);
  assert_prints(s, outputs[1], "float32 [1] = [0]");
  beck_apply(s, "CombinedNonMaxSuppression",
             BECK_LIST(ZEROS(FLOAT32, 999, 0, 1, 4), ZEROS(FLOAT32, 999, 0, 1 << 30), INT32(1),
                       INT32(1), beck_scalar(s, 0.5), beck_scalar(s, 0)),
             NO_ATTRS, outputs, 4);
  assert_int_equal(beck_tensor_int(s, outputs[3], 998), 0);
}

// With many more threads, these sizes would leave each too little work to look up from.
static int open_two_threads(void **state) {
  static beck_scope scope;
  scope = beck_scope_open(&(beck_scope_options){.threads = 2});
  *state = &scope;
  return 0;
}

#define ON_TWO_THREADS(test) cmocka_unit_test_setup_teardown(test, open_two_threads, close_scope)

TEST_MAIN(ON_TWO_THREADS(sorts_and_searches), ON_TWO_THREADS(transforms_and_samplers),
          ON_TWO_THREADS(factorizations), ON_TWO_THREADS(products_and_windows),
          ON_TWO_THREADS(empty_tensors_take_no_time))
