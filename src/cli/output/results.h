// The results of beck run, and the forms that they are written in.
#pragma once

#include "cli/command.h"

typedef struct {
  const char *name;
  Tensor tensor;
  bool is_ranking;  // The labels of the best classes. The next result is their scores.
} Result;

// Those of one run, which own their tensors.
typedef struct {
  Result *items;
  int count;
  bool are_samples;   // Whether the first dimension of each counts the samples of a stream.
  bool has_captions;  // Whether the first names the samples.
} Results;

void results_release(Results *results);

// Reads a label from each line. Without a path, `labels` stay as they are.
bool labels_load(Command *command, const char *path, Tensor *labels);

// Replaces each classifier's scores by two results: the labels of the best classes, or their
// numbers if `labels` have no data, and their scores. There must be room for that.
bool results_rank(Command *command, Results *results, const Tensor *labels);

// For people to read. `first_row` is the number of the rows of earlier batches.
bool results_print(Command *command, const Results *results, int64_t first_row);

// Writes to standard output when `path` is NULL.
bool results_write_json(Command *command, const Results *results, const char *path);

// Writes a .npy file for each, and prints its path.
bool results_write_folder(Command *command, const Results *results, const char *folder);

// Results as a table. Each has a row for each item of its first dimension.
typedef struct {
  char separator;
  bool is_on_screen;  // Then what a terminal would act on is escaped.
} TableStyle;
void text_append_table_header(Text *text, const Results *results, TableStyle style);
bool text_append_table_rows(Text *text, const Results *results, TableStyle style, Error *error);
