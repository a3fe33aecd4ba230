// Lets libFuzzer drive the target that FUZZ_TARGET names. With FUZZ_SEEDS, the program only writes
// the target's seeds into that folder.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

#include "base/memory_control.h"
#include "mutate.h"
#include "target.h"

// Of processor time, so that a busy machine raises no false alarm.
enum { SECONDS_FOR_AN_INPUT = 10 };

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

static const FuzzTarget *target;

static void write_seeds(const char *folder) {
  Seeds seeds = {0};
  target->add_seeds(&seeds);
  for (int i = 0; i < seeds.inputs.count; i++) {
    const Bytes input = seeds.inputs.items[i];
    const char *path = arena_format(&seeds.arena, "%s/seed-%d", folder, i);
    FILE *file = path ? fopen(path, "wb") : NULL;
    if (!file || fwrite(input.data, 1, input.size, file) != input.size || fclose(file))
      give_up("cannot write a seed");
  }
  arena_free(&seeds.arena);
}

static void report_slow_input(int number) {
  (void)number;
  abort();
}

int LLVMFuzzerInitialize(const int *count, char ***words) {
  (void)count, (void)words;
  const FuzzTarget *targets[] = {&graphs_target, &saved_models_target, &keras_target,
                                 &inputs_target, &ops_target,          &stops_target};
  const char *name = getenv("FUZZ_TARGET"), *folder = getenv("FUZZ_SEEDS");
  for (int i = 0; name && i < COUNT_OF(targets); i++) {
    if (same_text(name, targets[i]->name)) target = targets[i];
  }
  if (!target) give_up("FUZZ_TARGET must be graphs, saved_models, keras, inputs, ops or stops");
  if (folder) {
    write_seeds(folder);
    exit(EXIT_SUCCESS);
  }
  mem_set_budget(FUZZ_MEMORY_BUDGET);
  signal(SIGPROF, report_slow_input);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {.tv_sec = SECONDS_FOR_AN_INPUT}}, NULL);
  target->run((Bytes){(const char *)data, size});
  setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
  if (target == &ops_target || target == &stops_target)
    return LLVMFuzzerMutate(data, size, capacity);
  Text changed = {0};
  mutate((Bytes){(const char *)data, size}, seed, LLVMFuzzerMutate, &changed);
  if (changed.size && changed.size <= capacity) {
    size = changed.size;
    memcpy(data, changed.data, size);
  }
  text_free(&changed);
  return size;
}
