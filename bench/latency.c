// The fixed costs of the C API: small model calls, a first call, small eager ops, and stopping.
//
//   build/bench/latency
#include <beck/beck.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"

// Calls are timed in batches, since reading the clock costs as much as some of them.
enum { BATCH = 20, BATCHES = 5000, WIDEST = 64 };

typedef struct {
  beck_scope s;
  beck_model model;
  beck_tensor input, output;
  beck_function function;
} Subject;

static int compare(const void *first, const void *second) {
  const int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
  return (a > b) - (a < b);
}

static void report(const char *label, void (*step)(Subject *), Subject *subject) {
  static int64_t times[BATCHES];
  for (int i = 0; i < BATCHES; i++) {
    const int64_t start = clock_now();
    for (int j = 0; j < BATCH; j++) step(subject);
    times[i] = clock_now() - start;
  }
  qsort(times, BATCHES, sizeof *times, compare);
  const int64_t median = times[BATCHES / 2];
  if (!beck_failed(subject->s)) printf("%-58s %8.0f ns\n", label, (double)median / BATCH);
}

static beck_tensor weights(beck_scope s, int64_t rows, int64_t columns) {
  return beck_sub(s, beck_random_uniform(s, BECK_INTS(s, rows, columns), BECK_FLOAT32),
                  beck_scalar(s, 0.5));
}

// A frozen graph of dense layers, with ReLUs between them and a sigmoid at the end.
static beck_bytes dense_net(beck_scope s, const int64_t *widths, int count) {
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  beck_tensor x = beck_input(g, "x", BECK_FLOAT32, BECK_SHAPE(-1, widths[0]));
  for (int i = 1; i < count; i++) {
    x = beck_matmul(g, x, weights(s, widths[i - 1], widths[i]));
    x = beck_bias_add(g, x,
                      beck_squeeze_with(s, weights(s, 1, widths[i]),
                                        BECK_ATTRS(beck_ints_attr("squeeze_dims", BECK_SIZES(0)))));
    x = i + 1 < count ? beck_relu(g, x) : beck_sigmoid(g, x);
  }
  return beck_buffer_view(s, beck_graph_export(s, graph, false));
}

static Subject load(beck_scope s, beck_bytes file, int64_t inputs, int64_t outputs) {
  static float input[WIDEST] = {1, -1}, output[WIDEST];
  return (Subject){s,
                   beck_model_load_bytes(s, file.data, file.size, NULL),
                   beck_tensor_wrap(s, BECK_FLOAT32, BECK_SHAPE(1, inputs), input,
                                    (size_t)inputs * sizeof(float), NULL, NULL),
                   beck_tensor_wrap(s, BECK_FLOAT32, BECK_SHAPE(1, outputs), output,
                                    (size_t)outputs * sizeof(float), NULL, NULL),
                   {0}};
}

static void call_model(Subject *subject) {
  beck_close(beck_model_call(subject->s, subject->model, subject->input));
}

static void run_into_buffer(Subject *subject) {
  beck_model_run_into(subject->s, subject->model, &subject->input, 1, &subject->output, 1);
}

static void add(Subject *subject) {
  beck_close(beck_add(subject->s, subject->input, subject->input));
}

static void take_argmax(Subject *subject) {
  beck_close(beck_argmax(subject->s, subject->input, -1));
}

static void gate(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs, void *context) {
  (void)context;
  outputs[0] = beck_mul(s, beck_tanh(s, inputs[0]), beck_sigmoid(s, beck_neg(s, inputs[0])));
}

static void call_function(Subject *subject) {
  beck_function_call(subject->s, subject->function, &subject->input, 1, &subject->output, 1);
  beck_close(subject->output);
}

static void read_count(Subject *subject) { beck_tensor_count(subject->s, subject->input); }

static void nest_scope(Subject *subject) { beck_scope_close(beck_scope_nest(subject->s)); }

static void report_first_call(beck_scope s) {
  const beck_bytes file = dense_net(s, BECK_SIZES(2, 1));
  const int64_t start = clock_now();
  Subject subject = load(s, file, 2, 1);
  beck_model_prepare(s, subject.model, NULL, 0);
  const int64_t prepared = clock_now();
  call_model(&subject);
  const int64_t called = clock_now();
  if (beck_failed(s)) return;
  printf("%-58s %8.0f ns\n", "Logistic regression: load and prepare", (double)(prepared - start));
  printf("%-58s %8.0f ns\n", "Logistic regression: the first call", (double)(called - prepared));
}

static void is_true(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs, void *context) {
  (void)context;
  outputs[0] = beck_less(s, inputs[0], beck_scalar(s, 2));
}

static void loop_forever(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs,
                         void *context) {
  beck_while_loop(s, is_true, gate, context, inputs, 1, outputs);
}

static void square(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs, void *context) {
  (void)context;
  outputs[0] = beck_matmul(s, inputs[0], inputs[0]);
}

static beck_tensor noise_like(beck_scope s, beck_tensor tensor) {
  return beck_random_uniform(s, beck_shape_of(s, tensor), BECK_FLOAT32);
}

static void invert(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs, void *context) {
  (void)context;
  outputs[0] = beck_matrix_inverse(s, noise_like(s, inputs[0]));
}

static void sort(beck_scope s, const beck_tensor *inputs, beck_tensor *outputs, void *context) {
  (void)context;
  outputs[0] = beck_top_k(s, noise_like(s, inputs[0]), 1 << 24).values;
}

// A cancel is noticed at the same places as a time-out.
static void report_stop(beck_scope s, const char *what, beck_body body, beck_shape shape) {
  enum { TIMEOUT = 300 * 1000 * 1000 };
  const beck_function function =
      beck_function_define(s, "long", body, NULL, BECK_SPECS({BECK_FLOAT32, shape}), 1);
  const beck_tensor input = beck_ones(s, BECK_FLOAT32, shape);
  beck_scope_set_timeout(s, TIMEOUT * 1e-9);
  const int64_t due = clock_now() + TIMEOUT;
  beck_function_call(s, function, &input, 1, &(beck_tensor){0}, 1);
  if (beck_error_code(s) == BECK_DEADLINE_EXCEEDED) {
    printf("%-58s %8.0f ns\n", what, (double)(clock_now() - due));
    beck_error_clear(s);
  }
  beck_scope_set_timeout(s, 0);
}

int main(void) {
  const beck_scope s = beck_scope_open(NULL);
  report_first_call(s);
  Subject subject = load(s, dense_net(s, BECK_SIZES(WIDEST, 32, 32, 10)), WIDEST, 10);
  report("64-32-32-10 dense net: call, and close the result", call_model, &subject);
  report("64-32-32-10 dense net: run into a buffer", run_into_buffer, &subject);
  subject.input = beck_ones(s, BECK_FLOAT32, BECK_SHAPE(2, 2));
  report("Eager add of 2x2 floats, and close the result", add, &subject);
  report("Eager argmax of the same", take_argmax, &subject);
  subject.function =
      beck_function_define(s, "gate", gate, NULL, BECK_SPECS({BECK_FLOAT32, BECK_ANY_SHAPE}), 1);
  report("A function of four such ops", call_function, &subject);
  report("Read a tensor's count", read_count, &subject);
  report("Open and close a nested scope", nest_scope, &subject);
  report_stop(s, "From a time-out to the end of an endless loop", loop_forever, BECK_SCALAR);
  report_stop(s, "From a time-out to the end of a 4096x4096 product", square,
              BECK_SHAPE(4096, 4096));
  report_stop(s, "From a time-out to the end of a 4096x4096 inverse", invert,
              BECK_SHAPE(4096, 4096));
  report_stop(s, "From a time-out to the end of a sort of 2^24 floats", sort, BECK_SHAPE(1 << 24));
  const bool failed = beck_failed(s);
  if (failed) fprintf(stderr, "%s\n", beck_error_message(s));
  beck_scope_close(s);
  return failed;
}
