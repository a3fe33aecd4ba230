// The beck command: finds the subcommand, loads the model and hands over.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/memory_control.h"
#include "cli/options.h"

enum { EXIT_USAGE = 2 };

static const char overview[] =
    "Beck runs TensorFlow models, with no TensorFlow installed.\n"
    "\n"
    "Usage: beck COMMAND MODEL [ARGUMENT...]\n"
    "\n"
    "Commands:\n"
    "  show       List a model's signatures, ops and weights, or draw its graph\n"
    "  run        Run a model on tables, text, images, sounds, .npy files or JSON\n"
    "  bench      Time a model and find its slowest steps\n"
    "  convert    Turn a Keras file into a SavedModel\n"
    "  freeze     Turn a SavedModel or a Keras file into one GraphDef file\n"
    "  transform  Strip, fold and rename the nodes of a GraphDef file\n"
    "\n"
    "MODEL is a SavedModel folder, a frozen GraphDef file, or a .keras or .h5 file.\n"
    "\n"
    "Examples:\n"
    "  beck show my_model\n"
    "  beck run my_model image.npy\n"
    "  beck run my_model x='[[1, 2, 3]]' --json\n"
    "  beck bench my_model --batch 32\n"
    "\n"
    "'beck COMMAND --help' lists a command's options, and 'beck --version' gives the version.\n"
    "The exit status is 0 on success, 1 on an error and 2 on a wrong command line.\n";

typedef struct {
  const char *name, *letters;  // Of the options that it takes.
  bool (*perform)(Command *command);
  const char *operands;  // What may follow the model, or NULL.
  const char *description, *examples;
} Subcommand;

static const Subcommand subcommands[] = {
    {"show", "saGELTIOBWUh", show_model, NULL,
     "Lists a model's signatures, its ops, its weights, and any op that Beck lacks.\n",
     "  beck show my_model\n"
     "  beck show my_model --dot | dot -Tsvg >graph.svg\n"
     "  beck show frozen.pb --output-node logits\n"},
    {"run", "sfoJCklFcPHMXZAbtEVLTIOBWUh", run_model, "[INPUT...]",
     "Runs a model, and prints its results. --output saves them as a .csv, .tsv, .json or .npy\n"
     "file, or as a folder of .npy files.\n"
     "\n"
     "An INPUT is JSON, - for standard input, or a file:\n"
     "  .csv .tsv           A sample in each row. Columns go to inputs or features by name.\n"
     "  .txt                A sample on each line.\n"
     "  .png .jpg .wav      A sample in each file. A string input gets the file's bytes.\n"
     "  .npy .npz .json     Whole tensors.\n"
     "Write NAME=INPUT unless the model has one input, or the file names them.\n",
     "  beck run my_model customers.csv --keep id --output scores.csv\n"
     "  beck run my_model *.jpg --pixels 0..1 --resize --labels classes.txt --top 3\n"
     "  beck run my_model ids='[[7, 8, 9]]' mask=mask.npy --json\n"
     "  beck run my_model inputs.json --fetch scores --output scores.npy\n"},
    {"bench", "sFcHMXZAbDSKRtEVLTIOBWUh", bench_model, "[INPUT...]",
     "Measures a model's load time, latency and memory, and lists its slowest steps.\n"
     "\n"
     "Inputs are given as for 'beck run'. Of a table, the first batch is timed. Inputs that are\n"
     "left out are made up, with one sample unless --batch says otherwise.\n",
     "  beck bench my_model\n"
     "  beck bench my_model --batch 32 --threads 1\n"
     "  beck bench my_model --shape images=1,512,512,3 --seconds 10\n"},
    {"convert", "oBWUh", convert_model, NULL,
     "Writes a .keras or .h5 file as a SavedModel, which TensorFlow loads too.\n",
     "  beck convert model.keras --output my_model\n"},
    {"freeze", "soTIOBWUh", freeze_model, NULL,
     "Writes one signature as a GraphDef, with its calls inlined and its variables as constants.\n"
     "The inputs and outputs become nodes with the signature's names.\n",
     "  beck freeze my_model --output frozen.pb\n"},
    {"transform", "oIOBWh", transform_graph, "TRANSFORM...",
     "Rewrites a GraphDef with the transforms of TensorFlow's Graph Transform Tool:\n"
     "strip_unused_nodes, remove_nodes, remove_device, remove_attribute, rename_op, "
     "fold_constants,\n"
     "fold_batch_norms, fold_old_batch_norms, merge_duplicate_nodes, add_default_attributes and\n"
     "sort_by_execution_order.\n",
     "  beck transform frozen.pb --input-node image --output-node scores --output small.pb \\\n"
     "    strip_unused_nodes 'remove_nodes(op=Identity)' fold_constants fold_old_batch_norms\n"},
};

static void print_help(const Subcommand *subcommand) {
  printf("Usage: beck %s MODEL%s%s [OPTION...]\n\n%s\nOptions:\n", subcommand->name,
         subcommand->operands ? " " : "", subcommand->operands ? subcommand->operands : "",
         subcommand->description);
  options_print(subcommand->letters);
  printf("\nExamples:\n%s", subcommand->examples);
}

static bool open_engine(Command *command) {
  const Arguments *arguments = &command->arguments;
  const EngineSettings settings = {.name = arguments->engine, .device = arguments->device};
  bool ok = engine_open(&command->engine, NULL, settings, &command->error);
  for (int i = 0; ok && i < arguments->op_libraries.count; i++)
    ok = engine_kind(command->engine)->load_ops(arguments->op_libraries.items[i], &command->error);
  return ok;
}

static bool load_model(Command *command) {
  const Arguments *arguments = &command->arguments;
  if (!open_engine(command)) return false;
  const ModelOptions model_options = {.threads = arguments->threads,
                                      .engine = command->engine,
                                      .allowed_paths = arguments->allowed_paths,
                                      .tags = names_of(&arguments->tags),
                                      .inputs = names_of(&arguments->input_nodes),
                                      .outputs = names_of(&arguments->output_nodes)};
  const int64_t start = clock_now();
  command->model = model_load(arguments->model, &model_options, &command->error);
  command->load_time = clock_now() - start;
  return command->model != NULL;
}

static const Subcommand *find_subcommand(const char *name) {
  for (int i = 0; i < COUNT_OF(subcommands); i++) {
    if (same_text(name, subcommands[i].name)) return &subcommands[i];
  }
  return NULL;
}

static int perform_subcommand(Command *command, const Subcommand *subcommand, int count,
                              char **words) {
  const Arguments *arguments = &command->arguments;
  if (!options_parse(command, subcommand->letters, subcommand->operands != NULL, count, words)) {
    error_append(&command->error, "; see 'beck %s --help'", subcommand->name);
    return EXIT_USAGE;
  }
  if (arguments->wants_help) {
    print_help(subcommand);
    return EXIT_SUCCESS;
  }
  command_set_up(command);
  const bool is_ready = command_may_write(command, arguments->output) &&
                        command_may_write(command, arguments->trace) &&
                        (subcommand->perform == transform_graph || load_model(command));
  return is_ready && subcommand->perform(command) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int perform(Command *command, int count, char **words) {
  const char *name = words[0];
  const Subcommand *subcommand = find_subcommand(name);
  if (subcommand) return perform_subcommand(command, subcommand, count, words);
  if (same_text(name, "--version")) {
    puts("beck " BECK_VERSION_TEXT);
  } else if (same_text(name, "--help") || same_text(name, "-h") || same_text(name, "help")) {
    subcommand = count > 1 ? find_subcommand(words[1]) : NULL;
    if (subcommand) print_help(subcommand);
    if (!subcommand) fputs(overview, stdout);
  } else {
    error_set(&command->error, CODE_INVALID_ARGUMENT, "there is no command '%s': ", name);
    if (path_kind(name) != PATH_MISSING)
      error_append(&command->error, "try 'beck show %s', or ", name);
    error_append(&command->error, "see 'beck --help'");
    return EXIT_USAGE;
  }
  return EXIT_SUCCESS;
}

int main(int count, char **words) {
  if (count < 2) {
    fputs(overview, stderr);
    return EXIT_USAGE;
  }
  Command command = {0};
  int status = perform(&command, count - 1, words + 1);
  if ((fflush(stdout) || ferror(stdout)) && status == EXIT_SUCCESS) {
    error_set(&command.error, CODE_DATA_LOSS, "cannot write the output: %s", strerror(errno));
    status = EXIT_FAILURE;
  }
  if (command.arguments.memory) mem_set_budget(0);  // The message needs some.
  if (status) fprintf(stderr, "beck: %s\n", printable(&command, command.error.message));
  arena_free(&command.arena);
  model_destroy(command.model);
  engine_release(command.engine);
  return status;
}
