// What an op with OP_TOUCHES_FILES asks before it touches one.
//
// An op that the caller made goes anywhere. One that came from a file is confined: it may use a
// path that the caller fed to this run, or that a saver derives from one, and otherwise stays
// within the host's fence.
#pragma once

#include "formats/file_set.h"
#include "graph/op_call.h"

// An element of a string input, in the arena. NULL after an error.
const char *op_path(OpCall *call, int input, int64_t index, Arena *arena);

// Where to read the file or the checkpoint at `path`. The result may be `room`.
const FileSet *op_files(const OpCall *call, const char *path, FileSet *room);

// Whether the op may write the file `path` + `ending`, and others whose names differ in the ending.
bool op_may_write(const OpCall *call, const char *path, const char *ending);
