// Finds a table's header, and the columns of each input or feature.
#pragma once

#include "cli/input/example.h"
#include "cli/input/rows.h"
#include "cli/input/source.h"

// An input, or a feature of one that takes tf.Example records.
typedef struct {
  Feature feature;
  int feed;
  bool is_in_record;
  Words chosen;  // The columns' names, if --columns gave them.
  Array(int) columns;
  Tensor *values;  // One for each column.
} Field;

typedef Array(Field) Fields;

typedef struct {
  Words names;        // Empty if the table has no header.
  int width;          // Up to the last column that has a name, or a value in the first row.
  int caption;        // The column that --keep names, or -1.
  bool is_in_order;   // Whether one input takes the columns, whatever their names.
  bool is_at_values;  // Whether the first row of values has been read already.
} Header;

// Reads past any title and the header, and sets the fields' columns.
bool header_read(Command *command, Rows *rows, Fields *fields, Header *header);
