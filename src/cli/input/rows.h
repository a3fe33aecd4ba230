// The rows of a CSV or TSV file, through libcsv.
#pragma once

#include <csv.h>

#include "base/array.h"
#include "cli/input/lines.h"

typedef struct {
  Lines *lines;
  // Until it is settled, it is taken anew from each row: a title does not tell what a table uses.
  char separator;
  bool is_settled;

  // The last row that was read.
  int64_t line;      // Where it starts.
  int filled_count;  // Of its cells that are not empty: 0 at the end of the file.
  Array(size_t) starts;
  Text cells;  // Each with a NUL after it.

  bool is_whole;
  struct csv_parser parser;
  Arena *arena;
} Rows;

// The file is closed when the arena is freed.
Rows *rows_open(const char *path, Arena *arena, Error *error);

// Passes over empty rows. Spaces around a cell are dropped, unless they are inside its quotes.
bool rows_next(Rows *rows, Error *error);

// "" past the row's end.
static inline const char *rows_cell(const Rows *rows, int column) {
  return column < rows->starts.count ? rows->cells.data + rows->starts.items[column] : "";
}
