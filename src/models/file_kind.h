// Names what people most often give in place of a model, and says what to do.
#pragma once

#include "base/file.h"

// Fails for what is known to be something else. The first 32 bytes are enough.
bool check_file_kind(Bytes contents, Error *error);

// Whether it is a .keras or .h5 file, whatever its name, or a folder with a .keras file's contents.
bool is_keras_path(const char *path);

// For a path at which no SavedModel was found. Always fails.
bool explain_missing_model(const char *folder, Arena *arena, Error *error);

// After a file has failed to load: replaces the error, if the file is a checkpoint's or plain text.
void explain_unreadable_file(const char *path, Bytes contents, Error *error);

// Fails for a file that is too large to be one protocol buffer.
bool check_message_file_size(const File *file, Error *error);

// As file_read_all, but for a file that would never end or is too large for its kind.
bool model_file_read(const char *path, Arena *arena, Bytes *contents, Error *error);
