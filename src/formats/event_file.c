// An event file is a TFRecord file of Event messages, the first of which gives its version.
#include "formats/event_file.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/file_writer.h"
#include "base/memory.h"
#include "formats/records.h"

enum { NANOSECONDS = 1000000000 };

// TensorBoard takes the files that have "tfevents" in their names, in the order of those.
const char *event_file_path(const char *folder, int64_t time, Bytes suffix, Arena *arena) {
  const char *name =
      arena_format(arena, "events.out.tfevents.%010" PRId64 ".beck.%09" PRId64 "%.*s",
                   time / NANOSECONDS, time % NANOSECONDS, (int)suffix.size, suffix.data);
  return name ? path_join(arena, folder, name) : NULL;
}

bool event_file_begin(const char *path, Error *error) {
  if (path_kind(path) != PATH_MISSING) return true;
  Arena arena = {0};
  const char *folder = path_folder(&arena, path);
  const bool has_folder = folder ? !*folder || folder_create(folder, error) : out_of_memory(error);
  arena_free(&arena);
  return has_folder &&
         event_file_append(path, MESSAGE_OF(Pb__Event, event, .file_version = "brain.Event:2"),
                           error);
}

bool event_file_append(const char *path, Pb__Event *event, Error *error) {
  Bytes bytes;
  event->wall_time = (double)clock_wall() / NANOSECONDS;
  if (!message_pack(event, &bytes, error)) return false;
  Text record = {0};
  record_append(&record, bytes);
  const bool ok = record.failed ? out_of_memory(error)
                                : file_append(path, (Bytes){record.data, record.size}, error);
  text_free(&record);
  mem_free((void *)bytes.data);
  return ok;
}
