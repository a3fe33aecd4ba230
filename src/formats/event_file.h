// Event files, which TensorBoard reads. An event is in the file when its call returns.
#pragma once

#include "base/file_writer.h"
#include "formats/message.h"
#include "proto/event.pb-c.h"

// The path of a file that is begun at this wall time. NULL when out of memory.
const char *event_file_path(const char *folder, int64_t time, Bytes suffix, Arena *arena);

// Makes the file and its folder, unless they exist.
bool event_file_begin(const char *path, Error *error);

// Sets the event's time.
bool event_file_append(const char *path, Pb__Event *event, Error *error);
