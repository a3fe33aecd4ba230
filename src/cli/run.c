// beck run: runs a model on each batch of its inputs, and prints or saves the results.
#include <inttypes.h>

#include "base/clock.h"
#include "base/process.h"
#include "cli/input/inputs.h"
#include "cli/output/destination.h"

enum { PROGRESS_INTERVAL = 250 * 1000 * 1000 };

typedef struct {
  Command *command;
  const Signature *signature;
  int *places;  // Of the outputs to compute.
  int count;
  Program *program;
  Inputs inputs;
  const Tensor **feeds;
  Tensor *fetches, *labels;
  const char *caption_name;
  Results results;
  Destination *destination;
} Run;

static bool choose_outputs(Command *command, Run *run) {
  const Words *fetches = &command->arguments.fetches;
  const int wanted = fetches->count ? fetches->count : run->signature->outputs.count;
  run->places = ARENA_NEW(&command->arena, int, wanted);
  if (!run->places) return out_of_memory(&command->error);
  for (int i = 0; i < wanted; i++) {
    const int place =
        fetches->count ? signature_find_output(run->signature, fetches->items[i], &command->error)
                       : i;
    if (place < 0) return false;
    int earlier = 0;
    while (earlier < run->count && run->places[earlier] != place) earlier++;
    if (earlier == run->count) run->places[run->count++] = place;
  }
  run->program = signature_program_for(run->signature, run->places, run->count, &command->error);
  return run->program != NULL;
}

// Gives the result a first dimension with one item for each sample, or fails.
static bool align_with_samples(const Inputs *inputs, Result *result, Error *error) {
  Shape *shape = &result->tensor.shape;
  if (!inputs->is_unbatched && shape->rank && shape->dims[0] == inputs->sample_count) return true;
  if (!inputs->is_unbatched && inputs->command->arguments.batch != 1) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "'%s' has the shape %s for %d samples, so it has no row for each: leave it out "
                "with --fetch, or give --batch 1",
                result->name, shape_text(shape).text, inputs->sample_count);
  }
  if (!shape_append(shape, 1, error)) return false;
  memmove(shape->dims + 1, shape->dims, (size_t)(shape->rank - 1) * sizeof *shape->dims);
  shape->dims[0] = 1;
  return true;
}

static bool run_batch(Run *run) {
  Command *command = run->command;
  Error *error = &command->error;
  const Inputs *inputs = &run->inputs;
  Results *results = &run->results;
  if (!signature_check_inputs(run->signature, run->feeds, error) ||
      !program_run(run->program, run->feeds, run->fetches, NULL, error)) {
    if (!inputs->is_stream) return false;
    error_add_context(error, "samples %" PRId64 " to %" PRId64,
                      inputs->total - inputs->sample_count + 1, inputs->total);
    return false;
  }
  results->are_samples = inputs->is_stream;
  results->has_captions = run->caption_name != NULL;
  if (results->has_captions) {
    results->items[results->count++] =
        (Result){.name = run->caption_name, .tensor = tensor_share(inputs->captions)};
  }
  bool ok = true;
  for (int i = 0; ok && i < run->count; i++) {
    Result *result = &results->items[results->count++];
    *result = (Result){run->signature->outputs.items[run->places[i]].name, run->fetches[i], false};
    run->fetches[i] = (Tensor){0};
    ok = !inputs->is_stream || align_with_samples(inputs, result, error);
  }
  const bool is_ranked = command->arguments.top || command->arguments.labels;
  ok = ok && (!is_ranked || results_rank(command, results, run->labels)) &&
       destination_add(run->destination, results);
  results_release(results);
  return ok;
}

// Shows its progress on a terminal, unless the results go there.
static bool run_stream(Run *run) {
  Inputs *inputs = &run->inputs;
  const bool shows_progress =
      is_terminal(stderr) && (run->command->arguments.output || !is_terminal(stdout));
  const int64_t start = clock_now();
  int64_t shown = start;
  bool ok = true;
  while (ok && inputs->sample_count && !ferror(stdout)) {
    ok = run_batch(run) && inputs_next_batch(inputs);
    if (!shows_progress || clock_now() - shown < PROGRESS_INTERVAL) continue;
    shown = clock_now();
    const double progress = inputs->sources.items[0]->progress;
    fprintf(stderr, "\r%" PRId64 " samples, %.0f a second", inputs->total,
            1e9 * (double)inputs->total / (double)(shown - start));
    fprintf(stderr, progress > 0 ? ", %.0f%%\x1b[K" : "\x1b[K", 100 * progress);
  }
  if (shown != start) fputs("\r\x1b[K", stderr);
  return ok;
}

// Its name must differ from every output's.
static bool name_captions(Run *run) {
  const Source *source = run->inputs.captioned;
  const char *name = run->inputs.is_stream && source ? source->caption_name : NULL;
  while (name && signature_find_output(run->signature, name, &(Error){0}) >= 0) {
    name = arena_format(&run->command->arena, "input_%s", name);
    if (!name) return out_of_memory(&run->command->error);
  }
  run->caption_name = name;
  return true;
}

bool run_model(Command *command) {
  Error *error = &command->error;
  Run run = {.command = command, .signature = command_signature(command)};
  if (!run.signature || !choose_outputs(command, &run) ||
      !inputs_open(command, run.signature, &run.inputs) || !name_captions(&run)) {
    return false;
  }
  const int room = 2 * run.count + 1;  // A ranking is two results, and the captions are one.
  run.destination = destination_open(command, run.inputs.is_stream, run.count, room);
  if (!run.destination) return false;
  run.results.items = ARENA_NEW(&command->arena, Result, room);
  run.fetches = command_tensors(command, run.count);
  run.labels = command_tensors(command, 1);
  if (!run.results.items || !run.fetches || !run.labels) return out_of_memory(error);
  if (!labels_load(command, command->arguments.labels, run.labels) ||
      (run.inputs.sources.count && !inputs_next_batch(&run.inputs))) {
    return false;
  }
  run.feeds = command_pointers(command, run.inputs.tensors, run.signature->inputs.count);
  return run.feeds && (run.inputs.is_stream ? run_stream(&run) : run_batch(&run)) &&
         destination_finish(run.destination);
}
