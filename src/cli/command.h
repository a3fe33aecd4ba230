// What the subcommands share.
#pragma once

#include "base/text.h"
#include "models/model.h"

typedef Array(const char *) Words;

static inline Names names_of(const Words *words) { return (Names){words->items, words->count}; }

// How an input's file is read: as whole tensors, or as samples that are a table's rows, lines of
// text, or a whole file each.
typedef enum { FORMAT_NONE, FORMAT_TENSORS, FORMAT_TABLE, FORMAT_LINES, FORMAT_FILE } Format;

typedef enum { HEADER_UNSTATED, HEADER_YES, HEADER_NO } HeaderChoice;

// The command line. Numbers that were not given are 0, and texts NULL.
typedef struct {
  const char *model, *signature, *output, *trace, *engine, *device, *keep, *labels, *allowed_paths;
  Words inputs, op_libraries, tags, input_nodes, output_nodes, fetches, shapes, columns;
  int threads, batch, top, sample_rate;
  size_t memory;
  double seconds, timeout, pixel_range[2];
  Format format;
  HeaderChoice header;
  char decimal_mark;
  bool wants_json, wants_csv, wants_resize, wants_all, wants_dot, wants_help;
} Arguments;

typedef struct {
  Arguments arguments;
  Engine *engine;
  Model *model;
  int64_t load_time;    // In nanoseconds.
  Arena arena;          // Freed when the command ends.
  struct Eager *eager;  // Made on first use.
  Error error;
} Command;

// Applies --memory and --timeout, and sends what models print to standard error.
void command_set_up(const Command *command);

// The one that --signature names, or the default. NULL after an error, as for one with no outputs.
const Signature *command_signature(Command *command);

// Fails if `path`, which may be NULL, is the model's file or an input that the command line names.
bool command_may_write(Command *command, const char *path);

bool show_model(Command *command);
bool run_model(Command *command);
bool bench_model(Command *command);
bool draw_model(Command *command);
bool convert_model(Command *command);
bool freeze_model(Command *command);
bool transform_graph(Command *command);  // Loads no model.

// Zeroed tensors that are released when the command ends. NULL after an error.
Tensor *command_tensors(Command *command, int count);

// Their addresses, with NULL for each that has no data.
const Tensor **command_pointers(Command *command, const Tensor *tensors, int count);

// Runs an op of two inputs. The caller releases the outputs.
bool command_op(Command *command, const char *type, const Tensor *first, const Tensor *second,
                Attrs attrs, Tensor *outputs, int output_count);

// `name` with anything that a terminal would act on escaped. It lasts until the command ends.
const char *printable(Command *command, const char *name);

// Writes the text to standard output, and frees it.
bool print_text(Command *command, Text *text);

// Three digits and a unit: "1.25 ms", "14.0 MB".
typedef struct {
  char text[32];
} Quantity;
Quantity duration_text(double nanoseconds);
Quantity size_text(int64_t bytes);
