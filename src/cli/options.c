// The options of all subcommands: their help, and reading them from the command line.
#include "cli/options.h"

#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/macros.h"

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

static bool has_short_form(const Option *option) { return option->letter >= 'a'; }

void options_print(const char *letters) {
  for (const Option *option = options; option < options + COUNT_OF(options); option++) {
    if (!strchr(letters, option->letter)) continue;
    const int start = has_short_form(option) ? printf("  -%c,", option->letter) : printf("%5s", "");
    const int used = start + printf(" --%s %s", option->name, option->value ? option->value : "");
    printf("%*s%s\n", 30 - used, "", option->help);
  }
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

static bool add_operand(Command *command, bool takes_inputs, const char *word) {
  if (!command->arguments.model) {
    command->arguments.model = word;
    return true;
  }
  if (takes_inputs) return add_word(command, &command->arguments.inputs, word);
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

bool options_parse(Command *command, const char *letters, bool takes_inputs, int count,
                   char **words) {
  struct option long_forms[COUNT_OF(options) + 1] = {{0}}, *next = long_forms;
  // The dash keeps operands in their places, and the colon tells a missing value apart.
  char short_forms[2 * COUNT_OF(options) + 3] = "-:", *end = short_forms + 2;
  for (const Option *option = options; option < options + COUNT_OF(options); option++) {
    if (!strchr(letters, option->letter)) continue;
    *next++ = (struct option){option->name, option->value != NULL, NULL, option->letter};
    if (has_short_form(option)) *end++ = option->letter;
    if (has_short_form(option) && option->value) *end++ = ':';
  }
  for (int at = optind, letter;
       (letter = getopt_long(count, words, short_forms, long_forms, NULL)) > 0; at = optind) {
    command->arguments.wants_help = letter == 'h';
    if (command->arguments.wants_help) return true;
    if (letter == '?' || letter == ':') {
      return FAIL(&command->error, CODE_INVALID_ARGUMENT,
                  letter == ':' ? "'%s' needs a value" : "there is no option '%s'", words[at]);
    }
    if (letter == 1 ? !add_operand(command, takes_inputs, optarg)
                    : !set_option(command, letter, optarg)) {
      return false;
    }
  }
  for (int i = optind; i < count; i++) {
    if (!add_operand(command, takes_inputs, words[i])) return false;
  }
  return command->arguments.model ||
         FAIL(&command->error, CODE_INVALID_ARGUMENT,
              "name a SavedModel folder, a GraphDef file or a Keras file");
}
