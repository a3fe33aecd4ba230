// Sorted tables from keys to values, in LevelDB's format. A checkpoint's index is one.
#pragma once

#include "base/array.h"
#include "base/text.h"

typedef struct {
  Bytes key, value;
} TableRow;

typedef Array(TableRow) TableRows;

// Adds all the rows, after verifying the checksums. They point into `contents` and the arena.
// A NUL follows each key.
bool table_parse(Bytes contents, Arena *arena, TableRows *rows, Error *error);

// Sorts the rows, whose keys must differ, and fills the empty `contents` with the file's bytes.
bool table_serialize(TableRows *rows, Text *contents, Error *error);
