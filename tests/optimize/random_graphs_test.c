// Random graphs of the patterns that the passes match give the same through a session as node by
// node, where no pass runs, and the same as in plain C. FIRST_SEED in the environment picks others.
#include "support/graphs.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "optimize/random_graphs/images.h"
#include "optimize/random_graphs/loops.h"
#include "runtime/session.h"

enum { GRAPH_COUNT = 1500, GRAPHS_ACROSS_ISAS = 200, MOST_FETCHES = 4 };

static Known (*const patterns[])(Known) = {moved,
                                           few_rows,
                                           gated,
                                           stacked_turns,
                                           sliced,
                                           joined,
                                           hidden,
                                           arithmetic,
                                           arithmetic,
                                           activation,
                                           dense,
                                           dense,
                                           dense_chain,
                                           einsum,
                                           attention,
                                           attention,
                                           attention_with_heads,
                                           normalization,
                                           normalization,
                                           batch_normalization,
                                           convolution,
                                           block,
                                           excited_block,
                                           pooled,
                                           joined_branches,
                                           dilated_convolution,
                                           transposed_convolution,
                                           recurrence};

static Known any_computed(void) { return sample.computed.items[below(sample.computed.count)]; }

static Known make_graph(int seed) {
  memset(&sample, 0, sizeof sample);
  hash_add_word(&sample.random, (uint64_t)seed);
  sample.graph = test_graph();
  sample.type = one_in(8) ? ANY_OF(DType, DT_DOUBLE, DT_HALF) : DT_FLOAT;
  sample.is_large = one_in(40);
  sample.has_disguises = one_in(2);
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
  const SessionOptions options = {.threads = ANY_OF(int, 1, 2, 2, 3, 7, 16, 64)};
  Session *session = session_create(sample.graph, &options, &error);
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

static int first_seed(void) {
  const char *given = getenv("FIRST_SEED");
  return given ? (int)strtol(given, NULL, 10) : 0;
}

static void sessions_agree_with_single_ops(void **state) {
  const int first = first_seed();
  Trace trace = {0};
  for (int seed = first; seed < first + GRAPH_COUNT; seed++) check_graph(seed, &trace);
  static const char *const fused[] = {"_Dense",      "_Conv",      "_Depthwise",
                                      "_Bottleneck", "_Attention", "_Normalize",
                                      "_Pointwise",  "_Scan",      "_Parts"};
  for (int i = 0; i < COUNT_OF(fused); i++) {
    int count = 0;
    for (int s = 0; s < trace.steps.count; s++)
      count += same_text(trace.steps.items[s].type, fused[i]);
    if (!count) FAIL_TEST("no graph became a %s", fused[i]);
  }
  arena_free(&trace.arena);
}

static FILE *portable_results;

// A process chooses its instruction set once, so a child that has not chosen yet computes these.
static void start_portable_child(void) {
  int ends[2];
  if (pipe(ends) != 0) exit(EXIT_FAILURE);
  const bool is_child = fork() == 0;
  close(ends[!is_child]);
  portable_results = fdopen(ends[is_child], is_child ? "w" : "r");
  if (!is_child) return;
  setenv("BECK_ISA", "portable", true);
  for (int seed = first_seed(); seed < first_seed() + GRAPHS_ACROSS_ISAS; seed++) {
    const Tensor *result = make_graph(seed).tensor;
    fwrite(result->data, 1, tensor_size(result), portable_results);
  }
  _exit(fclose(portable_results));
}

static void single_ops_agree_with_plain_c(void **state) {
  for (int seed = first_seed(); seed < first_seed() + GRAPHS_ACROSS_ISAS; seed++) {
    const Known own = make_graph(seed);
    const Tensor *plain = random_tensor(own.tensor->type, own.tensor->shape);
    assert_int_equal(fread(plain->data, 1, tensor_size(plain), portable_results),
                     tensor_size(plain));
    check_result(seed, plain, own);
  }
}

int main(void) {
  start_portable_child();
  skip_missing_isa();
  const struct CMUnitTest tests[] = {cmocka_unit_test(sessions_agree_with_single_ops),
                                     cmocka_unit_test(single_ops_agree_with_plain_c)};
  return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
