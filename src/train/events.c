// Scores as the scalars of event files.
#include "train/events.h"

#include "base/clock.h"
#include "base/file_writer.h"
#include "formats/event_file.h"

static int64_t first_use;

static void note_first_use(void) { first_use = clock_wall(); }

static bool add_scalars(const char *folder, int64_t step, const Score *scalars, int count,
                        Arena *arena, Error *error) {
  static Once once = ONCE_INITIALIZER;
  run_once(&once, note_first_use);
  const char *path = event_file_path(folder, first_use, bytes_of(""), arena);
  Pb__Summary__Value **values =
      message_create_list(&pb__summary__value__descriptor, (size_t)count, arena);
  if (!path || !values) return out_of_memory(error);
  for (int i = 0; i < count; i++) {
    values[i]->tag = bytes_field(bytes_of(scalars[i].name));
    values[i]->value_case = PB__SUMMARY__VALUE__VALUE_SIMPLE_VALUE;
    values[i]->simple_value = (float)scalars[i].value;
  }
  Bytes summary;
  return message_pack_in(
             MESSAGE_OF(Pb__Summary, summary, .n_value = (size_t)count, .value = values), arena,
             &summary, error) &&
         event_file_begin(path, error) &&
         event_file_append(
             path, MESSAGE_OF(Pb__Event, event, .step = step, .summary = bytes_field(summary)),
             error);
}

bool events_add_scalars(const char *folder, int64_t step, const Score *scalars, int count,
                        Error *error) {
  Arena arena = {0};
  const bool ok = add_scalars(folder, step, scalars, count, &arena, error);
  arena_free(&arena);
  return ok;
}

// Validation's scores take the names of training's, so that TensorBoard draws both in one chart.
static bool log_epoch(const char *folder, const Progress *progress, Arena *arena, Error *error) {
  int count = 0;
  while (count < progress->score_count && !same_text(progress->scores[count].name, "val_loss"))
    count++;
  const char *training = path_join(arena, folder, "train"),
             *validation = path_join(arena, folder, "validation");
  Score *scores = ARENA_COPY(arena, progress->scores, count);
  if (!training || !validation || !scores) return out_of_memory(error);
  if (!events_add_scalars(training, progress->iterations, scores, count, error)) return false;
  if (count == progress->score_count) return true;
  for (int i = 0; i < count; i++) scores[i].value = progress->scores[count + i].value;
  return events_add_scalars(validation, progress->iterations, scores, count, error);
}

static FitVerdict log_progress(void *folder, const Progress *progress, Error *error) {
  Arena arena = {0};
  const bool ok = !progress->ends_epoch || log_epoch(folder, progress, &arena, error);
  arena_free(&arena);
  return ok ? FIT_GO_ON : FIT_FAIL;
}

FitListener events_listener(const char *folder) {
  return (FitListener){log_progress, (void *)folder};
}
