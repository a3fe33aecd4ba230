// Hands each input on the command line to the reader of its format.
#include "cli/input/inputs.h"

#include <strings.h>

#include "base/macros.h"
#include "cli/input/tensors.h"

// A word of the command line.
typedef struct {
  int place;  // -1 when the input was not named.
  const char *value;
  Format format;
} Operand;

static bool looks_like_json(const char *word) {
  word += strspn(word, " \t\r\n");
  return *word && (strchr("[{\"", *word) || !word[strspn(word, "+-.0123456789eE")] ||
                   same_text(word, "true") || same_text(word, "false") || same_text(word, "NaN") ||
                   same_text(word + (*word == '-'), "Infinity"));
}

static bool has_name(const char *word) {
  return strchr(word, '=') && !looks_like_json(word) && path_kind(word) == PATH_MISSING;
}

int find_named_input(Command *command, const Signature *signature, const char *word,
                     const char **value) {
  *value = word;
  if (!has_name(word)) return only_input(signature, &command->error);
  *value = strchr(word, '=') + 1;
  const char *name = arena_text(&command->arena, (Bytes){word, (size_t)(*value - 1 - word)});
  if (name) return signature_find_input(signature, name, &command->error);
  out_of_memory(&command->error);
  return -1;
}

static Format format_of(const char *path) {
  static const struct {
    const char *extension;
    Format format;
  } formats[] = {{".csv", FORMAT_TABLE},
                 {".tsv", FORMAT_TABLE},
                 {".tab", FORMAT_TABLE},
                 {".txt", FORMAT_LINES},
                 {".png", FORMAT_FILE},
                 {".jpg", FORMAT_FILE},
                 {".jpeg", FORMAT_FILE},
                 {".gif", FORMAT_FILE},
                 {".bmp", FORMAT_FILE},
                 {".wav", FORMAT_FILE},
                 // The table reader says how to save these.
                 {".xlsx", FORMAT_TABLE},
                 {".xls", FORMAT_TABLE},
                 {".ods", FORMAT_TABLE}};
  const char *extension = strrchr(path_name(path), '.');
  for (int i = 0; extension && i < COUNT_OF(formats); i++) {
    if (strcasecmp(extension, formats[i].extension) == 0) return formats[i].format;
  }
  return FORMAT_TENSORS;
}

static bool is_literal(const char *word) {
  return looks_like_json(word) && path_kind(word) == PATH_MISSING;
}

static bool parse_operand(const Inputs *inputs, const char *word, Operand *operand) {
  const Signature *signature = inputs->signature;
  int place = -1;
  if (has_name(word)) {
    place = find_named_input(inputs->command, signature, word, &word);
    if (place < 0) return false;
  }
  if (same_text(word, "-")) word = "/dev/stdin";
  Format format = is_literal(word) ? FORMAT_TENSORS : format_of(word);
  if (inputs->command->arguments.format && !is_literal(word) && !strstr(path_name(word), ".np")) {
    format = inputs->command->arguments.format;
  }
  // Lines that are not for one string input are a table's.
  const int target = place < 0 && signature->inputs.count == 1 ? 0 : place;
  if (format == FORMAT_LINES && (target < 0 || signature->inputs.items[target].type != DT_STRING)) {
    format = FORMAT_TABLE;
  }
  *operand = (Operand){place, word, format};
  return true;
}

// For a word that names no file, and may have been meant as a value.
static void suggest_json(const Signature *signature, const Operand *operand, Error *error) {
  const char *word = operand->value;
  const int place = operand->place < 0 && signature->inputs.count == 1 ? 0 : operand->place;
  if (place >= 0 && signature->inputs.items[place].type == DT_STRING) {
    error_append(error, "; to give text, write it as JSON: '[\"%s\"]'", word);
  } else if (!word[strspn(word, "+-.0123456789eE, ")]) {
    error_append(error, "; to give numbers, write them as JSON: '[%s]'", word);
  }
}

static bool read_tensors(const Inputs *inputs, const Operand *operand) {
  Error *error = &inputs->command->error;
  const char *word = operand->value;
  if (is_literal(word)) return set_from_contents(inputs, operand->place, bytes_of(word));
  Arena arena = {0};
  Bytes contents;
  const bool is_read = file_read_all(word, &arena, &contents, error);
  const bool is_set = is_read && set_from_contents(inputs, operand->place, contents);
  if (is_read && !is_set) error_add_context(error, "%s", word);
  if (is_read && !is_set && is_media(contents)) error_append(error, "; give --format file");
  arena_free(&arena);
  if (path_kind(word) == PATH_MISSING) suggest_json(inputs->signature, operand, error);
  return is_set;
}

static bool add_source(Inputs *inputs, Source *source) {
  Command *command = inputs->command;
  if (!source) return false;
  if (!inputs->captioned && source->caption_name) inputs->captioned = source;
  for (int i = 0; i < source->feed_count; i++) {
    if (!ARRAY_PUSH(&command->arena, &inputs->feeds, &source->feeds[i])) {
      return out_of_memory(&command->error);
    }
  }
  return ARRAY_PUSH(&command->arena, &inputs->sources, source) || out_of_memory(&command->error);
}

// One that names no input is for all that nothing else gives.
static bool open_table(Inputs *inputs, const Operand *operand) {
  Command *command = inputs->command;
  Array(int) places = {0};
  if (operand->place >= 0 && !check_not_given(inputs, operand->place)) return false;
  for (int i = 0; i < inputs->signature->inputs.count; i++) {
    const bool is_fed = operand->place < 0 ? !is_given(inputs, i) : operand->place == i;
    if (is_fed && !ARRAY_PUSH(&command->arena, &places, i)) return out_of_memory(&command->error);
  }
  if (!places.count) {
    return FAIL(&command->error, CODE_INVALID_ARGUMENT, "no input is left for %s", operand->value);
  }
  inputs->is_stream = true;
  return add_source(
      inputs, table_source(command, inputs->signature, places.items, places.count, operand->value));
}

// Files for the same input are its samples. This takes all of them from `operands`.
static bool open_samples(Inputs *inputs, Operand *operands, int count) {
  Command *command = inputs->command;
  const Operand first = operands[0];
  const int place = first.place < 0 ? only_input(inputs->signature, &command->error) : first.place;
  if (!check_not_given(inputs, place)) return false;
  const Port *port = &inputs->signature->inputs.items[place];
  if (first.format == FORMAT_LINES) {
    inputs->is_stream = true;
    return add_source(inputs, line_source(command, place, port, first.value));
  }
  Words paths = {0};
  for (Operand *operand = operands; operand < operands + count; operand++) {
    if (operand->format != FORMAT_FILE || operand->place != first.place) continue;
    if (!ARRAY_PUSH(&command->arena, &paths, operand->value)) return out_of_memory(&command->error);
    operand->format = FORMAT_NONE;
  }
  inputs->is_stream |= paths.count > 1;
  return add_source(inputs, file_source(command, place, port, names_of(&paths)));
}

bool inputs_open(Command *command, const Signature *signature, Inputs *inputs) {
  const Words *words = &command->arguments.inputs;
  *inputs = (Inputs){.command = command,
                     .signature = signature,
                     .tensors = command_tensors(command, signature->inputs.count),
                     .captions = command_tensors(command, 1)};
  Operand *operands = ARENA_NEW(&command->arena, Operand, words->count);
  if (!inputs->tensors || !inputs->captions || !operands) return out_of_memory(&command->error);
  bool has_table = false;
  for (int i = 0; i < words->count; i++) {
    if (!parse_operand(inputs, words->items[i], &operands[i])) return false;
    has_table |= operands[i].format == FORMAT_TABLE;
  }
  if (!has_table && (command->arguments.keep || command->arguments.columns.count)) {
    return FAIL(&command->error, CODE_INVALID_ARGUMENT,
                "--keep and --columns need a table: a .csv or .tsv file, or --format table");
  }
  for (int i = 0; i < words->count; i++) {
    Operand *operand = &operands[i];
    const Format format = operand->format;
    if (format == FORMAT_TENSORS && !read_tensors(inputs, operand)) return false;
    if (format == FORMAT_TABLE && operand->place >= 0 && !open_table(inputs, operand)) return false;
    if ((format == FORMAT_LINES || format == FORMAT_FILE) &&
        !open_samples(inputs, operand, words->count - i)) {
      return false;
    }
  }
  for (const Operand *operand = operands; operand < operands + words->count; operand++) {
    if (operand->format == FORMAT_TABLE && operand->place < 0 && !open_table(inputs, operand)) {
      return false;
    }
  }
  return true;
}
