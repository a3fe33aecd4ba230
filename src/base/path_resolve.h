// Where a path really leads.
#pragma once

#include "base/arena.h"

// The absolute path without symbolic links, "." or "..". Its end need not exist. "" if that cannot
// be told, and NULL when out of memory.
const char *path_resolve(Arena *arena, const char *path);

// Fails for a pipe, a socket or a device, since opening or reading one can wait for ever. A path
// that leads nowhere passes.
bool path_check_regular(const char *path, Error *error);

// Whether the path is in /dev and leads to a pipe, as a shell's /dev/stdin and /dev/fd/63 may.
bool is_inherited_pipe(const char *path);
