// Where the results of beck run go, a batch at a time.
#pragma once

#include "base/file_writer.h"
#include "cli/output/results.h"

typedef struct {
  Command *command;
  enum { TO_SCREEN, TO_TABLE, TO_JSON, TO_NPY, TO_FOLDER } form;
  TableStyle style;
  FileWriter file;  // Of a table.
  bool is_file_open;
  // The first batch and, for a form that is written at the end, the rows of all that follow.
  Results gathered;
  int64_t row_count;
  bool has_grown;  // Then the gathered tensors have room for more rows than they hold.
} Destination;

// Chooses by the options. `room` is the most results that a batch has. Unless it is finished, a
// file that exists keeps its contents. NULL after an error.
Destination *destination_open(Command *command, bool is_stream, int result_count, int room);

// Batches after the first must have results of the same shapes, but for their first dimension.
bool destination_add(Destination *destination, const Results *results);

bool destination_finish(Destination *destination);
