// Files for tests.
#pragma once

#include "base/file.h"
#include "support/ops.h"

// Written by tests/fixtures/make.py.
#define FIXTURES SOURCE_DIR "/tests/fixtures"

// A path in a folder of this program's own, which is removed when the program ends.
const char *scratch_path(const char *name);

// A copy that the test may change.
Bytes read_whole(const char *path);

// Makes the folders above the file too. Gives the path.
const char *write_whole(const char *path, Bytes contents);

// The names in a folder, hidden ones too.
int count_entries(const char *path);
