// Times eager ops on two libraries with the TensorFlow C ABI, and prints how many times faster the
// first is. Only the cases whose name contains FILTER run.
//
//   eager_ops build/compat/libtensorflow.so.2 /path/to/real/libtensorflow.so [FILTER]
#include <dlfcn.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TF_FLOAT = 1, TF_INT32 = 3, TF_UINT8 = 4, TF_HALF = 19 };
enum { MAX_INPUTS = 4, MAX_OUTPUTS = 4, MAX_AXES = 4 };

typedef struct {
  int type, rank;
  int64_t dims[MAX_AXES];
  int32_t bound;  // Above 0, the elements are random and below it. Otherwise they are `values`.
  int32_t values[2 * MAX_AXES];
} Operand;

#define COUNT(...) ((int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)))
#define RANDOM(type, bound, ...)                          \
  {                                                       \
    type, COUNT(__VA_ARGS__), {__VA_ARGS__}, bound, { 0 } \
  }
#define FLOATS(...) RANDOM(TF_FLOAT, 1, __VA_ARGS__)
#define HALVES(...) RANDOM(TF_HALF, 0x3c00, __VA_ARGS__)  // The bits of numbers below 1.
#define INT(value)                 \
  {                                \
    TF_INT32, 0, {0}, 0, { value } \
  }
#define INTS(...)                                         \
  {                                                       \
    TF_INT32, 1, {COUNT(__VA_ARGS__)}, 0, { __VA_ARGS__ } \
  }
#define PAIRS(...)                                               \
  {                                                              \
    TF_INT32, 2, {COUNT(__VA_ARGS__) / 2, 2}, 0, { __VA_ARGS__ } \
  }

typedef struct {
  const char *name;  // Starts with the op's type.
  Operand inputs[MAX_INPUTS];
  int list_length;  // How many of the first inputs form a list.
  int num_split;
} Case;

static const Case cases[] = {
    {"AddV2 small", .inputs = {FLOATS(2, 2), FLOATS(2, 2)}},
    {"AddV2 medium", .inputs = {FLOATS(256, 256), FLOATS(256, 256)}},
    {"AddV2 large", .inputs = {FLOATS(2000, 2000), FLOATS(2000, 2000)}},
    {"Mul by row", .inputs = {FLOATS(2000, 2000), FLOATS(2000)}},
    {"Mul by column", .inputs = {FLOATS(2000, 2000), FLOATS(2000, 1)}},
    {"Relu large", .inputs = {FLOATS(2000, 2000)}},
    {"Exp large", .inputs = {FLOATS(2000, 2000)}},
    {"Tanh large", .inputs = {FLOATS(2000, 2000)}},
    {"Tanh medium", .inputs = {FLOATS(256, 256)}},
    {"Sigmoid medium", .inputs = {FLOATS(256, 256)}},
    {"Asin large", .inputs = {FLOATS(2000, 2000)}},
    {"Rsqrt large", .inputs = {FLOATS(2000, 2000)}},
    {"AddV2 float16", .inputs = {HALVES(2000, 2000), HALVES(2000, 2000)}},
    {"Tanh float16", .inputs = {HALVES(2000, 2000)}},
    {"Sum small", .inputs = {FLOATS(4, 4), INT(1)}},
    {"Sum all", .inputs = {FLOATS(2000, 2000), INTS(0, 1)}},
    {"Sum rows", .inputs = {FLOATS(2000, 2000), INT(1)}},
    {"Sum columns", .inputs = {FLOATS(2000, 2000), INT(0)}},
    {"Mean images", .inputs = {FLOATS(16, 56, 56, 64), INTS(1, 2)}},
    {"Max rows", .inputs = {FLOATS(2000, 2000), INT(1)}},
    {"Transpose small", .inputs = {FLOATS(4, 4), INTS(1, 0)}},
    {"Transpose medium", .inputs = {FLOATS(256, 256), INTS(1, 0)}},
    {"Transpose large", .inputs = {FLOATS(2000, 2000), INTS(1, 0)}},
    {"Transpose power of two", .inputs = {FLOATS(2048, 2048), INTS(1, 0)}},
    {"Transpose bytes", .inputs = {RANDOM(TF_UINT8, 256, 3000, 3000), INTS(1, 0)}},
    {"Transpose to planes", .inputs = {FLOATS(16, 224, 224, 3), INTS(0, 3, 1, 2)}},
    {"Transpose from planes", .inputs = {FLOATS(16, 3, 224, 224), INTS(0, 2, 3, 1)}},
    {"Transpose heads", .inputs = {FLOATS(16, 256, 12, 64), INTS(0, 2, 1, 3)}},
    {"ConcatV2 small", .inputs = {FLOATS(2, 2), FLOATS(2, 2), INT(1)}, .list_length = 2},
    {"ConcatV2 outer", .inputs = {FLOATS(1000, 2000), FLOATS(1000, 2000), INT(0)},
     .list_length = 2},
    {"ConcatV2 channels", .inputs = {FLOATS(40000, 64), FLOATS(40000, 32), INT(1)},
     .list_length = 2},
    {"ConcatV2 narrow", .inputs = {FLOATS(1000000, 3), FLOATS(1000000, 1), INT(1)},
     .list_length = 2},
    {"Split channels", .inputs = {INT(1), FLOATS(8000, 512)}, .num_split = 4},
    {"Slice small", .inputs = {FLOATS(4, 4), INTS(1, 1), INTS(2, 2)}},
    {"Slice box", .inputs = {FLOATS(2000, 2000), INTS(100, 100), INTS(1800, 1800)}},
    {"Slice narrow", .inputs = {FLOATS(1000000, 4), INTS(0, 0), INTS(-1, 3)}},
    {"StridedSlice small", .inputs = {FLOATS(4, 4), INTS(0, 0), INTS(4, 4), INTS(2, 2)}},
    {"StridedSlice steps",
     .inputs = {FLOATS(2000, 2000), INTS(0, 0), INTS(2000, 2000), INTS(1, 2)}},
    {"GatherV2 small", .inputs = {FLOATS(8, 4), INTS(3, 1), INT(0)}},
    {"GatherV2 rows", .inputs = {FLOATS(30000, 256), RANDOM(TF_INT32, 30000, 8192), INT(0)}},
    {"GatherV2 short rows",
     .inputs = {FLOATS(500000, 8), RANDOM(TF_INT32, 500000, 200000), INT(0)}},
    {"GatherV2 elements", .inputs = {FLOATS(1000000), RANDOM(TF_INT32, 1000000, 1000000), INT(0)}},
    {"GatherV2 columns", .inputs = {FLOATS(2000, 2000), RANDOM(TF_INT32, 2000, 1000), INT(1)}},
    {"GatherNd elements", .inputs = {FLOATS(1000, 1000), RANDOM(TF_INT32, 1000, 500000, 2)}},
    {"TensorScatterAdd elements",
     .inputs = {FLOATS(1000, 1000), RANDOM(TF_INT32, 1000, 200000, 2), FLOATS(200000)}},
    {"TensorScatterAdd rows",
     .inputs = {FLOATS(10000, 128), RANDOM(TF_INT32, 10000, 8192, 1), FLOATS(8192, 128)}},
    {"Pad images", .inputs = {FLOATS(16, 56, 56, 64), PAIRS(0, 0, 1, 1, 1, 1, 0, 0)}},
    {"Tile inner", .inputs = {FLOATS(2000, 500), INTS(1, 4)}},
    {"Tile elements", .inputs = {FLOATS(1000000, 1), INTS(1, 4)}},
    {"ReverseV2 rows", .inputs = {FLOATS(2000, 2000), INTS(1)}},
    {"Fill large", .inputs = {INTS(2000, 2000), INT(7)}},
};

enum { CASE_COUNT = sizeof cases / sizeof *cases };

// The functions that are used, with void pointers for the library's own types.
#define FUNCTIONS(X)                                              \
  X(void *, TF_NewStatus, void)                                   \
  X(int, TF_GetCode, void *)                                      \
  X(const char *, TF_Message, void *)                             \
  X(void *, TF_AllocateTensor, int, const int64_t *, int, size_t) \
  X(void *, TF_TensorData, void *)                                \
  X(size_t, TF_TensorByteSize, void *)                            \
  X(int, TF_TensorType, void *)                                   \
  X(void, TF_DeleteTensor, void *)                                \
  X(void *, TFE_NewContextOptions, void)                          \
  X(void *, TFE_NewContext, void *, void *)                       \
  X(void *, TFE_NewTensorHandle, void *, void *)                  \
  X(void *, TFE_TensorHandleResolve, void *, void *)              \
  X(void, TFE_DeleteTensorHandle, void *)                         \
  X(void *, TFE_NewOp, void *, const char *, void *)              \
  X(void, TFE_OpAddInput, void *, void *, void *)                 \
  X(void, TFE_OpAddInputList, void *, void **, int, void *)       \
  X(void, TFE_OpSetAttrInt, void *, const char *, int64_t)        \
  X(void, TFE_Execute, void *, void **, int *, void *)            \
  X(void, TFE_DeleteOp, void *)

typedef struct {
#define DECLARE(Result, name, ...) Result (*(name))(__VA_ARGS__);
  FUNCTIONS(DECLARE)
  void *status, *context;
} Library;

static void require(bool condition, const char *subject, const char *problem) {
  if (condition) return;
  fprintf(stderr, "eager_ops: %s: %s\n", subject, problem);
  exit(1);
}

static Library load_library(const char *path) {
  void *handle = dlopen(path, RTLD_NOW);
  if (!handle) require(false, "cannot load a library", dlerror());
  Library library;
#define FIND(Result, name, ...)                   \
  *(void **)&library.name = dlsym(handle, #name); \
  require(library.name != NULL, path, "it lacks " #name);
  FUNCTIONS(FIND)
  library.status = library.TF_NewStatus();
  library.context = library.TFE_NewContext(library.TFE_NewContextOptions(), library.status);
  require(library.context != NULL, path, library.TF_Message(library.status));
  return library;
}

static double next_random(uint64_t *state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (double)(*state >> 11) * 0x1p-53;
}

static size_t element_size(int type) { return type == TF_UINT8 ? 1 : type == TF_HALF ? 2 : 4; }

static void *make_handle(const Library *library, const Operand *operand, uint64_t seed) {
  size_t count = 1;
  for (int i = 0; i < operand->rank; i++) count *= (size_t)operand->dims[i];
  void *tensor = library->TF_AllocateTensor(operand->type, operand->dims, operand->rank,
                                            count * element_size(operand->type));
  void *data = library->TF_TensorData(tensor);
  for (size_t i = 0; i < count; i++) {
    const double value = operand->bound ? next_random(&seed) * operand->bound : operand->values[i];
    if (operand->type == TF_FLOAT) ((float *)data)[i] = (float)value;
    if (operand->type == TF_INT32) ((int32_t *)data)[i] = (int32_t)value;
    if (operand->type == TF_HALF) ((uint16_t *)data)[i] = (uint16_t)value;
    if (operand->type == TF_UINT8) ((uint8_t *)data)[i] = (uint8_t)value;
  }
  void *handle = library->TFE_NewTensorHandle(tensor, library->status);
  library->TF_DeleteTensor(tensor);
  return handle;
}

// A sum with random weights, so that the order of the elements counts.
static double fingerprint(const Library *library, void *handle) {
  void *tensor = library->TFE_TensorHandleResolve(handle, library->status);
  const int type = library->TF_TensorType(tensor);
  const void *data = library->TF_TensorData(tensor);
  const size_t count = library->TF_TensorByteSize(tensor) / element_size(type);
  uint64_t seed = 0;
  double sum = 0;
  for (size_t i = 0; i < count; i++) {
    const double value = type == TF_FLOAT   ? (double)((const float *)data)[i]
                         : type == TF_INT32 ? (double)((const int32_t *)data)[i]
                         : type == TF_HALF  ? (double)((const uint16_t *)data)[i]
                                            : (double)((const uint8_t *)data)[i];
    sum += value * next_random(&seed);
  }
  library->TF_DeleteTensor(tensor);
  return sum;
}

typedef struct {
  const Case *spec;
  char type[32];
  void *inputs[MAX_INPUTS];
  int input_count;
} Call;

// Issues the op as a language binding does. `first_output` may be NULL.
static bool execute(const Library *library, Call *call, double *first_output) {
  const Case *spec = call->spec;
  void *status = library->status, *op = library->TFE_NewOp(library->context, call->type, status);
  if (!op) return false;
  if (spec->list_length) library->TFE_OpAddInputList(op, call->inputs, spec->list_length, status);
  for (int i = spec->list_length; i < call->input_count; i++) {
    library->TFE_OpAddInput(op, call->inputs[i], status);
  }
  if (spec->num_split) library->TFE_OpSetAttrInt(op, "num_split", spec->num_split);
  void *outputs[MAX_OUTPUTS];
  int count = MAX_OUTPUTS;
  library->TFE_Execute(op, outputs, &count, status);
  library->TFE_DeleteOp(op);
  if (library->TF_GetCode(status)) return false;
  if (first_output) *first_output = fingerprint(library, outputs[0]);
  for (int i = 0; i < count; i++) library->TFE_DeleteTensorHandle(outputs[i]);
  return true;
}

static double seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

typedef struct {
  double time, fingerprint;
} Result;

// The time of one call, in the fastest of several rounds.
static Result measure(const Library *library, const Case *spec) {
  enum { ROUNDS = 8 };
  const double round_length = 0.008;
  Call call = {.spec = spec};
  snprintf(call.type, sizeof call.type, "%.*s", (int)strcspn(spec->name, " "), spec->name);
  for (int i = 0; i < MAX_INPUTS && spec->inputs[i].type; i++) {
    call.inputs[call.input_count++] = make_handle(library, &spec->inputs[i], (uint64_t)i + 1);
  }
  Result result = {NAN, NAN};
  const bool works = execute(library, &call, &result.fingerprint);
  if (!works) fprintf(stderr, "%s: %s\n", spec->name, library->TF_Message(library->status));
  for (int round = 0, repeats = 1; works && round < ROUNDS; round++) {
    const double start = seconds();
    for (int i = 0; i < repeats; i++) execute(library, &call, NULL);
    result.time = fmin(result.time, (seconds() - start) / repeats);
    repeats = (int)ceil(round_length / result.time);
  }
  for (int i = 0; i < call.input_count; i++) library->TFE_DeleteTensorHandle(call.inputs[i]);
  return result;
}

// Each library gets a process of its own, since both have the same names and their own threads.
static void measure_library(const char *path, const char *filter, Result *results) {
  const pid_t child = fork();
  if (child == 0) {
    const Library library = load_library(path);
    for (int i = 0; i < CASE_COUNT; i++) {
      if (strstr(cases[i].name, filter)) results[i] = measure(&library, &cases[i]);
    }
    _exit(0);
  }
  int status = 0;
  require(child > 0 && waitpid(child, &status, 0) == child && status == 0, path, "the run failed");
}

int main(int argc, char **argv) {
  require(argc == 3 || argc == 4, "usage", "eager_ops LIBRARY OTHER_LIBRARY [FILTER]");
  const char *filter = argc == 4 ? argv[3] : "";
  Result(*results)[CASE_COUNT] =
      mmap(NULL, 2 * sizeof *results, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(results != MAP_FAILED, "mmap", "out of memory");
  for (int i = 0; i < 2; i++) measure_library(argv[i + 1], filter, results[i]);
  bool all_agree = true;
  printf("%-28s %12s %12s %8s\n", "case", "first_us", "other_us", "ratio");
  for (int i = 0; i < CASE_COUNT; i++) {
    if (!strstr(cases[i].name, filter)) continue;
    const Result first = results[0][i], other = results[1][i];
    const bool agree =
        fabs(first.fingerprint - other.fingerprint) <= 1e-5 * fabs(other.fingerprint);
    all_agree &= agree;
    printf("%-28s %12.2f %12.2f %8.2f%s\n", cases[i].name, 1e6 * first.time, 1e6 * other.time,
           other.time / first.time, agree ? "" : "  the results differ");
  }
  return !all_agree;
}
