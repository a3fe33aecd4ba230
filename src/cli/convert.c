// beck convert, beck freeze and beck transform: write a model in another form.
#include "base/file_writer.h"
#include "base/memory.h"
#include "base/process.h"
#include "cli/command.h"
#include "graph/export.h"
#include "models/export.h"
#include "models/file_kind.h"
#include "models/frozen.h"
#include "models/transform/transform.h"

static bool check_output(Command *command) {
  return command->arguments.output ||
         FAIL(&command->error, CODE_INVALID_ARGUMENT, "name what to write with --output");
}

static bool export_network(void *context) {
  Command *command = context;
  const NamedTrainable serving = {"serving_default", model_network(command->model)};
  return saved_model_export(&serving, 1, command->arguments.output, &command->error);
}

bool convert_model(Command *command) {
  if (!model_network(command->model)) {
    return FAIL(&command->error, CODE_INVALID_ARGUMENT,
                "'%s' is a %s, but only Keras files are converted", command->arguments.model,
                model_format(command->model));
  }
  // A folder cannot be nameless while it is filled, so Ctrl-C would leave part of one.
  return check_output(command) && with_signals_held(export_network, command);
}

// Frees the bytes.
static bool write_graph_def(Command *command, Bytes graph_def) {
  const bool is_written = file_write_all(command->arguments.output, graph_def, &command->error);
  mem_free((void *)graph_def.data);
  return is_written;
}

bool freeze_model(Command *command) {
  Error *error = &command->error;
  const Signature *signature = check_output(command) ? command_signature(command) : NULL;
  Graph *graph = signature ? signature_freeze(command->model, signature, error) : NULL;
  Bytes graph_def;
  const bool ok =
      graph && graph_export(graph, false, &graph_def, error) && write_graph_def(command, graph_def);
  graph_release(graph);
  return ok;
}

static const char *join(Command *command, const Words *words, const char *separator) {
  const char *joined = "";
  for (int i = 0; joined && i < words->count; i++) {
    joined = arena_format(&command->arena, "%s%s%s", joined, i ? separator : "", words->items[i]);
  }
  return joined;
}

bool transform_graph(Command *command) {
  const Arguments *arguments = &command->arguments;
  Error *error = &command->error;
  const char *inputs = join(command, &arguments->input_nodes, ",");
  const char *outputs = join(command, &arguments->output_nodes, ",");
  const char *transforms = join(command, &arguments->inputs, " ");
  if (!inputs || !outputs || !transforms) return out_of_memory(error);
  if (path_kind(arguments->model) == PATH_FOLDER) {
    return FAIL(error, CODE_INVALID_ARGUMENT,
                "'%s' is a folder: make a GraphDef of it with 'beck freeze'", arguments->model);
  }
  Bytes original, result;
  return check_output(command) &&
         model_file_read(arguments->model, &command->arena, &original, error) &&
         graph_def_transform(original, inputs, outputs, transforms, &result, error) &&
         write_graph_def(command, result);
}
