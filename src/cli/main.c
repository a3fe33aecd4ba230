// The beck command: reads its arguments, loads the model and hands over to a subcommand.
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "base/macros.h"
#include "base/memory_control.h"
#include "cli/command.h"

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
    "  freeze     Turn a SavedModel into one GraphDef file\n"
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

// `letter` is how getopt reports the option. The lower-case ones are also its short form.
typedef struct {
  char letter;
  const char *name, *value, *help;
} Option;

static const Option options[] = {
    {'s', "signature", "NAME", "The signature to use (default: serving_default)"},
    {'f', "fetch", "NAME", "Compute only this output; may be repeated"},
    {'o', "output", "PATH", "Where to write the result"},
    {'J', "json", NULL, "Print the results as JSON"},
    {'C', "csv", NULL, "Print the results as CSV"},
    {'k', "top", "K", "Give only the K best classes (default with --labels: 5)"},
    {'l', "labels", "FILE", "Name the classes, by one line for each"},
    {'F', "format", "KIND", "How to read input files: table, lines, json or file"},
    {'c', "columns", "[NAME=]A,B", "The columns that an input takes; may be repeated"},
    {'P', "keep", "COLUMN", "Copy this column, such as an ID, to the results"},
    {'H', "header", "yes|no", "Whether a table's first row is its header"},
    {'M', "decimal", "MARK", "A table's decimal mark: point or comma"},
    {'X', "pixels", "LOW..HIGH", "The values of black and white, such as 0..1"},
    {'Z', "resize", NULL, "Stretch images to the size that the model takes"},
    {'A', "rate", "HZ", "The sample rate that the model takes"},
    {'b', "batch", "N", "How many samples to run at once"},
    {'D', "shape", "[NAME=]DIMS", "The whole shape of an input, such as 1,224,224,3"},
    {'S', "seconds", "X", "How long to measure (default: 2)"},
    {'K', "top", "N", "How many of the slowest steps to list (default: 15)"},
    {'a', "all", NULL, "List every weight, not only the largest"},
    {'G', "dot", NULL, "Draw the graph in Graphviz's language instead"},
    {'R', "trace", "FILE", "Also write one run's steps as JSON that Perfetto opens"},
    {'t', "threads", "N", "Use at most this many threads (default: all)"},
    {'B', "memory", "SIZE", "Fail rather than use more memory, such as 500MB"},
    {'W', "timeout", "SECONDS", "Fail once the model has been at work this long"},
    {'E', "engine", "NAME", "native (default), libtensorflow, or a path to that library"},
    {'V', "device", "NAME", "The device to run on, such as GPU:0"},
    {'L', "op-library", "FILE", "Load custom ops into libtensorflow; may be repeated"},
    {'T', "tag", "TAG", "A tag of the MetaGraph to load; may be repeated"},
    {'I', "input-node", "TENSOR", "Feed this tensor of the graph; may be repeated"},
    {'O', "output-node", "TENSOR", "Fetch this tensor of the graph; may be repeated"},
    {'U', "allow", "PATH:PATH", "Let the model read and write in these places"},
    {'h', "help", NULL, "Show this help"},
};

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

static bool has_short_form(const Option *option) { return option->letter >= 'a'; }

static void print_help(const Subcommand *subcommand) {
  printf("Usage: beck %s MODEL%s%s [OPTION...]\n\n%s\nOptions:\n", subcommand->name,
         subcommand->operands ? " " : "", subcommand->operands ? subcommand->operands : "",
         subcommand->description);
  for (const Option *option = options; option < options + COUNT_OF(options); option++) {
    if (!strchr(subcommand->letters, option->letter)) continue;
    const int start = has_short_form(option) ? printf("  -%c,", option->letter) : printf("%5s", "");
    const int used = start + printf(" --%s %s", option->name, option->value ? option->value : "");
    printf("%*s%s\n", 30 - used, "", option->help);
  }
  printf("\nExamples:\n%s", subcommand->examples);
}

static bool parse_count(const char *option, const char *text, int *count, Error *error) {
  char *end;
  const long long value = strtoll(text, &end, 10);
  *count = (int)value;
  return (!*end && value > 0 && value <= INT_MAX) ||
         FAIL(error, CODE_INVALID_ARGUMENT, "--%s needs a whole number above 0, not '%s'", option,
              text);
}

static bool parse_size(const char *text, size_t *size, Error *error) {
  static const struct {
    const char *name;
    double bytes;
  } units[] = {{"", 1},     {"B", 1},        {"k", 1e3}, {"kB", 1e3}, {"KiB", 0x1p10}, {"M", 1e6},
               {"MB", 1e6}, {"MiB", 0x1p20}, {"G", 1e9}, {"GB", 1e9}, {"GiB", 0x1p30}};
  char *unit;
  const double amount = strtod(text, &unit);
  for (int i = 0; i < COUNT_OF(units); i++) {
    const double bytes = amount * units[i].bytes;
    if (strcasecmp(unit + (*unit == ' '), units[i].name) != 0 || !(bytes >= 1 && bytes < 1e18))
      continue;
    *size = (size_t)bytes;
    return true;
  }
  return FAIL(error, CODE_INVALID_ARGUMENT, "--memory needs a size such as 500MB or 2GiB, not '%s'",
              text);
}

static bool parse_seconds(const char *option, const char *text, double *seconds, Error *error) {
  char *end;
  *seconds = strtod(text, &end);
  return (!*end && *seconds > 0 && *seconds < 1e9) ||
         FAIL(error, CODE_INVALID_ARGUMENT, "--%s needs a number above 0, not '%s'", option, text);
}

// Gives the value's place among the choices, from 1, or 0 after an error.
static int parse_choice(const char *option, const char *text, Names choices, Error *error) {
  for (int i = 0; i < choices.count; i++) {
    if (same_text(text, choices.items[i])) return i + 1;
  }
  error_set(error, CODE_INVALID_ARGUMENT, "--%s needs", option);
  for (int i = 0; i < choices.count; i++) {
    error_append(error, "%s %s", !i ? "" : i + 1 < choices.count ? "," : " or", choices.items[i]);
  }
  error_append(error, ", not '%s'", text);
  return 0;
}

static bool parse_range(const char *text, double range[2], Error *error) {
  const char *dots = strstr(text, "..");
  char *low_end, *high_end = NULL;
  range[0] = strtod(text, &low_end);
  if (dots) range[1] = strtod(dots + 2, &high_end);
  // strtod takes the first dot of "0..1" for a decimal point.
  return (dots && dots > text && low_end >= dots && dots[2] && !*high_end && range[0] != range[1] &&
          isfinite(range[1] - range[0])) ||
         FAIL(error, CODE_INVALID_ARGUMENT, "--pixels needs a range such as 0..1, not '%s'", text);
}

static bool set_reading_option(Arguments *arguments, int letter, const char *value, Error *error) {
  static const char *const formats[] = {"json", "table", "lines", "file"};
  static const char *const answers[] = {"yes", "no"};
  static const char *const marks[] = {"point", "comma"};
  switch (letter) {
    case 'F':
      arguments->format = (Format)parse_choice("format", value, (Names){formats, 4}, error);
      return arguments->format;
    case 'H':
      arguments->header = (HeaderChoice)parse_choice("header", value, (Names){answers, 2}, error);
      return arguments->header;
    case 'M':
      arguments->decimal_mark = "\0.,"[parse_choice("decimal", value, (Names){marks, 2}, error)];
      return arguments->decimal_mark;
    case 'A': return parse_count("rate", value, &arguments->sample_rate, error);
    default: return parse_range(value, arguments->pixel_range, error);
  }
}

static bool add_word(Command *command, Words *words, const char *word) {
  return ARRAY_PUSH(&command->arena, words, word) || out_of_memory(&command->error);
}

static bool add_operand(Command *command, const Subcommand *subcommand, const char *word) {
  if (!command->arguments.model) {
    command->arguments.model = word;
    return true;
  }
  if (subcommand->operands) return add_word(command, &command->arguments.inputs, word);
  return FAIL(&command->error, CODE_INVALID_ARGUMENT, "'%s' is one argument too many", word);
}

static bool set_option(Command *command, int letter, const char *value) {
  Arguments *arguments = &command->arguments;
  switch (letter) {
    case 's': arguments->signature = value; return true;
    case 'o': arguments->output = value; return true;
    case 'J': arguments->wants_json = true; return true;
    case 'C': arguments->wants_csv = true; return true;
    case 'Z': arguments->wants_resize = true; return true;
    case 'E': arguments->engine = value; return true;
    case 'V': arguments->device = value; return true;
    case 'L': return add_word(command, &arguments->op_libraries, value);
    case 'l': arguments->labels = value; return true;
    case 'U': arguments->allowed_paths = value; return true;
    case 'P': arguments->keep = value; return true;
    case 'c': return add_word(command, &arguments->columns, value);
    case 'a': arguments->wants_all = true; return true;
    case 'G': arguments->wants_dot = true; return true;
    case 'R': arguments->trace = value; return true;
    case 'f': return add_word(command, &arguments->fetches, value);
    case 'D': return add_word(command, &arguments->shapes, value);
    case 'T': return add_word(command, &arguments->tags, value);
    case 'I': return add_word(command, &arguments->input_nodes, value);
    case 'O': return add_word(command, &arguments->output_nodes, value);
    case 'b': return parse_count("batch", value, &arguments->batch, &command->error);
    case 'k':
    case 'K': return parse_count("top", value, &arguments->top, &command->error);
    case 't': return parse_count("threads", value, &arguments->threads, &command->error);
    case 'S': return parse_seconds("seconds", value, &arguments->seconds, &command->error);
    case 'W': return parse_seconds("timeout", value, &arguments->timeout, &command->error);
    case 'B': return parse_size(value, &arguments->memory, &command->error);
    default: return set_reading_option(arguments, letter, value, &command->error);
  }
}

// `words` start with the subcommand's name.
static bool parse_arguments(Command *command, const Subcommand *subcommand, int count, char **words,
                            bool *wants_help) {
  struct option long_forms[COUNT_OF(options) + 1] = {{0}}, *next = long_forms;
  // The dash keeps operands in their places, and the colon tells a missing value apart.
  char short_forms[2 * COUNT_OF(options) + 3] = "-:", *end = short_forms + 2;
  for (const Option *option = options; option < options + COUNT_OF(options); option++) {
    if (!strchr(subcommand->letters, option->letter)) continue;
    *next++ = (struct option){option->name, option->value != NULL, NULL, option->letter};
    if (has_short_form(option)) *end++ = option->letter;
    if (has_short_form(option) && option->value) *end++ = ':';
  }
  for (int at = optind, letter;
       (letter = getopt_long(count, words, short_forms, long_forms, NULL)) > 0; at = optind) {
    *wants_help = letter == 'h';
    if (*wants_help) return true;
    if (letter == '?' || letter == ':') {
      return FAIL(&command->error, CODE_INVALID_ARGUMENT,
                  letter == ':' ? "'%s' needs a value" : "there is no option '%s'", words[at]);
    }
    if (letter == 1 ? !add_operand(command, subcommand, optarg)
                    : !set_option(command, letter, optarg)) {
      return false;
    }
  }
  for (int i = optind; i < count; i++) {
    if (!add_operand(command, subcommand, words[i])) return false;
  }
  return command->arguments.model || FAIL(&command->error, CODE_INVALID_ARGUMENT,
                                          "name a SavedModel folder or a GraphDef file");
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

static int perform(Command *command, int count, char **words) {
  const char *name = words[0];
  for (int i = 0; i < COUNT_OF(subcommands); i++) {
    const Subcommand *subcommand = &subcommands[i];
    if (!same_text(name, subcommand->name)) continue;
    bool wants_help = false;
    if (!parse_arguments(command, subcommand, count, words, &wants_help)) {
      error_append(&command->error, "; see 'beck %s --help'", name);
      return EXIT_USAGE;
    }
    if (wants_help) print_help(subcommand);
    if (wants_help) return EXIT_SUCCESS;
    command_set_up(command);
    const bool is_ready = subcommand->perform == transform_graph || load_model(command);
    return is_ready && subcommand->perform(command) ? EXIT_SUCCESS : EXIT_FAILURE;
  }
  if (same_text(name, "--version")) {
    puts("beck " BECK_VERSION_TEXT);
  } else if (same_text(name, "--help") || same_text(name, "-h") || same_text(name, "help")) {
    fputs(overview, stdout);
  } else {
    error_set(&command->error, CODE_INVALID_ARGUMENT, "there is no command '%s': see 'beck --help'",
              name);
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
