// beck bench: measures a model's load time, latency and memory, and profiles it.
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/macros.h"
#include "base/process.h"
#include "cli/input/inputs.h"
#include "cli/profile.h"

enum { MOST_SAMPLES = 1 << 20, DEFAULT_SECONDS = 2, DEFAULT_TOP = 15 };

typedef struct {
  Command *command;
  const Signature *signature;
  const Tensor **inputs;
  Tensor *outputs;
} Bench;

// Floats are spread over [0, 1). All else is zero, which is in range as an index or a label.
static bool make_up(Tensor *tensor, Error *error) {
  if (!tensor_allocate(tensor, NULL, error)) return false;
  memset(tensor->data, 0, tensor_size(tensor));
  const int64_t floats = dtype_in(tensor->type, DTYPES_FLOAT) ? tensor_count(tensor) : 0;
  for (int64_t i = 0; i < floats; i++) {
    tensor_set_real(tensor, i, (uint32_t)((uint64_t)i * 2654435761U) * 0x1p-32);
  }
  return true;
}

static bool make_up_missing(Command *command, const Inputs *given) {
  const Signature *signature = given->signature;
  Tensor *inputs = given->tensors;
  const Arguments *arguments = &command->arguments;
  Error *error = &command->error;
  bool has_batch = given->is_stream;
  for (int i = 0; i < signature->inputs.count; i++) {
    if (inputs[i].data) continue;
    inputs[i].type = signature->inputs.items[i].type;
    Shape *shape = &inputs[i].shape;
    *shape = signature->inputs.items[i].shape;
    if (shape->rank < 1 || shape->dims[0] != UNKNOWN) continue;
    shape->dims[0] = given->sample_count ? given->sample_count : MAX(arguments->batch, 1);
    has_batch = true;
  }
  if (arguments->batch && !has_batch) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "--batch needs an input with an open first dimension");
  }
  for (int i = 0; i < arguments->shapes.count; i++) {
    const char *dims;
    const int place = find_named_input(command, signature, arguments->shapes.items[i], &dims);
    if (place < 0) return false;
    if (inputs[place].data) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "input '%s' has both a value and a --shape",
                  signature->inputs.items[place].name);
    }
    if (!shape_parse(dims, &inputs[place].shape, error)) return false;
    if (!shape_is_known(&inputs[place].shape)) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "--shape needs every dimension, not '%s'", dims);
    }
  }
  for (int i = 0; i < signature->inputs.count; i++) {
    const char *name = signature->inputs.items[i].name;
    if (!shape_is_known(&inputs[i].shape)) {
      return FAIL(
          error, CODE_INVALID_ARGUMENT,
          "input '%s' has the open shape %s: settle it with --shape %s=DIMS, or give a value", name,
          shape_text(&inputs[i].shape).text, name);
    }
    if (!inputs[i].data && !make_up(&inputs[i], error)) return false;
  }
  return true;
}

static bool run_once_more(const Bench *bench, Trace *trace) {
  for (int i = 0; i < bench->signature->outputs.count; i++) tensor_release(&bench->outputs[i]);
  return signature_run(bench->signature, bench->inputs, bench->outputs,
                       trace ? &(RunOptions){.trace = trace} : NULL, &bench->command->error);
}

static int compare_samples(const void *first, const void *second) {
  const int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
  return (a > b) - (a < b);
}

static void print_latency(int64_t *samples, int count, double runs_per_second) {
  qsort(samples, (size_t)count, sizeof *samples, compare_samples);
  static const struct {
    const char *label;
    double share;
  } percentiles[] = {{"min", 0}, {"median", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"max", 1}};
  printf("Latency    ");
  for (int i = 0; i < COUNT_OF(percentiles); i++) {
    const int rank = MIN((int)(percentiles[i].share * count), count - 1);
    printf("%s %s %s", i ? "," : "", percentiles[i].label,
           duration_text((double)samples[rank]).text);
  }
  printf("\nThroughput  %.*f runs/s\n", runs_per_second < 100 ? 2 : 0, runs_per_second);
}

// Past MOST_SAMPLES, the latest runs are kept.
static bool measure_latency(const Bench *bench, int64_t duration) {
  int64_t *samples = arena_alloc_raw(&bench->command->arena, MOST_SAMPLES * sizeof *samples);
  if (!samples) return out_of_memory(&bench->command->error);
  const int64_t start = clock_now();
  int64_t runs = 0, now = start;
  do {
    const int64_t before = now;
    if (!run_once_more(bench, NULL)) return false;
    now = clock_now();
    samples[runs++ % MOST_SAMPLES] = now - before;
  } while (now - start < duration);
  print_latency(samples, (int)MIN(runs, MOST_SAMPLES), 1e9 * (double)runs / (double)(now - start));
  return true;
}

static int thread_count(const Command *command) {
  return command->arguments.threads ? command->arguments.threads : cpu_count();
}

static void print_floor(const Command *command, Profile *profile) {
  Machine machine = {.threads = MIN(thread_count(command), cpu_count())};
  const double floor = profile_floor(profile, &machine);
  printf("Floor       %s, at a measured peak of %.1f GFLOP/s\n", duration_text(floor).text,
         machine_flops(&machine));
}

static bool measure_steps(const Bench *bench, int64_t duration) {
  Command *command = bench->command;
  Profile profile = {0};
  const int64_t start = clock_now();
  do {
    Trace trace = {0};
    const bool is_added = run_once_more(bench, &trace) && profile_add(command, &profile, &trace);
    arena_free(&trace.arena);
    if (!is_added) return false;
  } while (clock_now() - start < duration);
  if (!command->engine) print_floor(command, &profile);  // Only Beck counts arithmetic.
  profile_print(command, &profile, command->arguments.top ? command->arguments.top : DEFAULT_TOP);
  if (!command->arguments.trace) return true;
  Trace trace = {0};
  const bool is_saved =
      run_once_more(bench, &trace) && trace_save(&trace, command->arguments.trace, &command->error);
  arena_free(&trace.arena);
  return is_saved;
}

static void print_setting(const Bench *bench) {
  Command *command = bench->command;
  const int threads = thread_count(command);
  printf("Model       %s, signature %s\n", printable(command, command->arguments.model),
         printable(command, bench->signature->name));
  for (int i = 0; i < bench->signature->inputs.count; i++) {
    printf("Input       %s: %s %s\n", printable(command, bench->signature->inputs.items[i].name),
           dtype_name(bench->inputs[i]->type), shape_text(&bench->inputs[i]->shape).text);
  }
  printf("Machine     %s, at most %d thread%s\n\n",
         command->engine ? "libtensorflow" : isa_name(cpu_isa()), threads, threads == 1 ? "" : "s");
}

bool bench_model(Command *command) {
  const Arguments *arguments = &command->arguments;
  const Signature *signature = command_signature(command);
  Inputs given;
  if (!signature || !inputs_open(command, signature, &given) ||
      (given.sources.count && !inputs_next_batch(&given)) || !make_up_missing(command, &given)) {
    return false;
  }
  const Tensor *inputs = given.tensors;
  const Bench bench = {command, signature,
                       command_pointers(command, inputs, signature->inputs.count),
                       command_tensors(command, signature->outputs.count)};
  if (!bench.inputs || !bench.outputs) return false;

  const int64_t start = clock_now();
  if (!signature_prepare(signature, bench.inputs, &command->error)) return false;
  const int64_t prepared = clock_now();
  if (!run_once_more(&bench, NULL)) return false;
  const int64_t first_run = clock_now() - prepared;
  if (!run_once_more(&bench, NULL)) return false;
  print_setting(&bench);
  printf("Start       load %s, prepare %s, first run %s\n",
         duration_text((double)command->load_time).text,
         duration_text((double)(prepared - start)).text, duration_text((double)first_run).text);
  printf("Memory      %s resident, %s at the peak\n", size_text(process_memory()).text,
         size_text(process_peak_memory()).text);
  fflush(stdout);

  const int64_t duration =
      (int64_t)(1e9 * (arguments->seconds > 0 ? arguments->seconds : DEFAULT_SECONDS));
  return measure_latency(&bench, duration - duration / 4) && measure_steps(&bench, duration / 4);
}
