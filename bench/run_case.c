// Checks and times a SavedModel on any library with the TensorFlow C ABI. See race.py.
//
//   run_case LIBRARY MODEL FEED_NAME FEED.npy FETCH_NAME EXPECTED.npy SECONDS THREADS
//
// THREADS of 0 keeps the library's default. Prints one JSON object:
//   error    the largest difference from the expected output, over its largest magnitude
//   cold_ms  from loading the library to the first result
//   run_us   the median of the later runs
//   peak_mb  the process's peak resident memory
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/process.h"
#include "formats/tensor_file.h"

enum {
  LIBRARY = 1,
  MODEL,
  FEED_NAME,
  FEED_FILE,
  FETCH_NAME,
  FETCH_FILE,
  SECONDS,
  THREADS,
  ARGUMENTS
};
enum { MIN_SAMPLES = 5, MAX_SAMPLES = 100000, MAX_ONE_BYTE_VARINT = 127 };

typedef struct {
  void *operation;
  int index;
} Port;

static struct {
  void *(*NewStatus)(void);
  int (*GetCode)(void *status);
  const char *(*Message)(void *status);
  void *(*NewGraph)(void);
  void *(*GraphOperationByName)(void *graph, const char *name);
  void *(*NewSessionOptions)(void);
  void (*SetConfig)(void *options, const void *config, size_t size, void *status);
  void *(*LoadSessionFromSavedModel)(void *options, void *run_options, const char *path,
                                     const char **tags, int tag_count, void *graph,
                                     void *meta_graph, void *status);
  void (*SessionRun)(void *session, void *run_options, const Port *feeds, void *const *inputs,
                     int feed_count, const Port *fetches, void **outputs, int fetch_count,
                     void *targets, int target_count, void *metadata, void *status);
  void *(*AllocateTensor)(int type, const int64_t *dims, int rank, size_t size);
  void (*DeleteTensor)(void *tensor);
  void *(*TensorData)(void *tensor);
  size_t (*TensorByteSize)(void *tensor);
} tf;

typedef struct {
  void *status, *session, *input;
  Port feed, fetch;
} Call;

static _Noreturn void fail(const char *message) {
  fprintf(stderr, "run_case: %s\n", message);
  exit(1);
}

static void check(void *status) {
  if (tf.GetCode(status)) fail(tf.Message(status));
}

// Lazily, since binding all of libtensorflow's symbols at once would add to its cold start.
static void load_library(const char *path) {
  void *library = dlopen(path, RTLD_LAZY);
#define FIND(name) (*(void **)&tf.name = dlsym(library, "TF_" #name))
  if (!(library && FIND(NewStatus) && FIND(GetCode) && FIND(Message) && FIND(NewGraph) &&
        FIND(GraphOperationByName) && FIND(NewSessionOptions) && FIND(SetConfig) &&
        FIND(LoadSessionFromSavedModel) && FIND(SessionRun) && FIND(AllocateTensor) &&
        FIND(DeleteTensor) && FIND(TensorData) && FIND(TensorByteSize))) {
    fail(dlerror());
  }
}

// Cuts the index off `name`, which looks like "dense:0".
static Port find_port(void *graph, char *name) {
  char *colon = strrchr(name, ':');
  if (!colon) fail("a tensor's name must end with its index, as in dense:0");
  *colon = '\0';
  const Port port = {tf.GraphOperationByName(graph, name), (int)strtol(colon + 1, NULL, 10)};
  if (!port.operation) fail("the model lacks a tensor that the case names");
  return port;
}

static Call prepare_call(char **arguments, const Tensor *input) {
  Call call = {.status = tf.NewStatus()};
  void *graph = tf.NewGraph(), *options = tf.NewSessionOptions();
  const long threads = strtol(arguments[THREADS], NULL, 10);
  if (threads > 0) {
    // A ConfigProto with intra_op_parallelism_threads and inter_op_parallelism_threads.
    const uint8_t count = (uint8_t)(threads < MAX_ONE_BYTE_VARINT ? threads : MAX_ONE_BYTE_VARINT);
    const uint8_t config[] = {0x10, count, 0x28, count};
    tf.SetConfig(options, config, sizeof config, call.status);
    check(call.status);
  }
  const char *tag = "serve";
  call.session = tf.LoadSessionFromSavedModel(options, NULL, arguments[MODEL], &tag, 1, graph, NULL,
                                              call.status);
  check(call.status);
  call.feed = find_port(graph, arguments[FEED_NAME]);
  call.fetch = find_port(graph, arguments[FETCH_NAME]);
  call.input =
      tf.AllocateTensor((int)input->type, input->shape.dims, input->shape.rank, tensor_size(input));
  memcpy(tf.TensorData(call.input), input->data, tensor_size(input));
  return call;
}

static void *run(const Call *call) {
  void *output = NULL;
  tf.SessionRun(call->session, NULL, &call->feed, &call->input, 1, &call->fetch, &output, 1, NULL,
                0, NULL, call->status);
  check(call->status);
  return output;
}

static double error_of_run(const Call *call, const Tensor *expected) {
  void *output = run(call);
  if (tf.TensorByteSize(output) != tensor_size(expected)) fail("the output has the wrong size");
  const float *actual = tf.TensorData(output), *wanted = expected->data;
  float worst = 0, scale = 1e-30F;
  for (int64_t i = 0, count = tensor_count(expected); i < count; i++) {
    if (!isfinite(actual[i])) fail("the output is not finite");
    worst = fmaxf(worst, fabsf(actual[i] - wanted[i]));
    scale = fmaxf(scale, fabsf(wanted[i]));
  }
  tf.DeleteTensor(output);
  return worst / scale;
}

static double seconds_since(int64_t start) { return (double)(clock_now() - start) * 1e-9; }

static int by_value(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Short runs are timed in groups, so that the clock's own cost drops out.
static double median_run(const Call *call, double seconds) {
  static double samples[MAX_SAMPLES];
  int warm_ups = 0, count = 0;
  for (const int64_t start = clock_now(); warm_ups < 2 || seconds_since(start) < seconds / 4;) {
    tf.DeleteTensor(run(call));
    warm_ups++;
  }
  const int group = 1 + warm_ups / 1000;
  const int64_t start = clock_now();
  while (count < MIN_SAMPLES || (seconds_since(start) < seconds && count < MAX_SAMPLES)) {
    const int64_t before = clock_now();
    for (int i = 0; i < group; i++) tf.DeleteTensor(run(call));
    samples[count++] = seconds_since(before) / group;
  }
  qsort(samples, (size_t)count, sizeof *samples, by_value);
  return samples[count / 2];
}

int main(int count, char **arguments) {
  if (count != ARGUMENTS) {
    fail(
        "usage: run_case LIBRARY MODEL FEED_NAME FEED.npy FETCH_NAME EXPECTED.npy SECONDS THREADS");
  }
  Error error;
  Tensor input, expected;
  if (!tensor_file_load(arguments[FEED_FILE], &input, &error) ||
      !tensor_file_load(arguments[FETCH_FILE], &expected, &error)) {
    fail(error.message);
  }
  if (!dtype_is_plain(input.type) || expected.type != DT_FLOAT) {
    fail("the input must be numeric, and the expected output float32");
  }

  const int64_t start = clock_now();
  load_library(arguments[LIBRARY]);
  const Call call = prepare_call(arguments, &input);
  const double first_error = error_of_run(&call, &expected), cold = seconds_since(start);
  const double steady = median_run(&call, strtod(arguments[SECONDS], NULL));
  printf("{\"error\": %.1e, \"cold_ms\": %.2f, \"run_us\": %.3f, \"peak_mb\": %.1f}\n",
         fmax(first_error, error_of_run(&call, &expected)), cold * 1e3, steady * 1e6,
         (double)process_peak_memory() / (1 << 20));
  return 0;
}
