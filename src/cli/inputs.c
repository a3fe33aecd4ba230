// Reads a signature's inputs from the command line.
#include "cli/inputs.h"

#include "cli/json.h"
#include "formats/npy.h"
#include "tensor/number.h"

typedef struct {
  Command *command;
  const Signature *signature;
  Tensor *tensors;
  Error *error;
} Inputs;

static int only_input(const Signature *signature, Error *error) {
  if (signature->inputs.count == 1) return 0;
  error_set(error, CODE_INVALID_ARGUMENT, "the signature has %d inputs", signature->inputs.count);
  for (int i = 0; i < signature->inputs.count; i++) {
    error_append(error, "%s%s=...", i ? " " : ", so name each: ", signature->inputs.items[i].name);
  }
  return -1;
}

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

static bool check_unset(const Inputs *inputs, int place) {
  return !inputs->tensors[place].data ||
         FAIL(inputs->error, CODE_INVALID_ARGUMENT, "input '%s' is given twice",
              inputs->signature->inputs.items[place].name);
}

static bool blame_input(const Inputs *inputs, int place) {
  error_add_context(inputs->error, "input '%s'", inputs->signature->inputs.items[place].name);
  return false;
}

static bool set_from_json(const Inputs *inputs, int place, const json_t *json) {
  if (place < 0 || !check_unset(inputs, place)) return false;
  const Port *port = &inputs->signature->inputs.items[place];
  return json_to_tensor(json, port->type, &port->shape, &inputs->tensors[place], inputs->error) ||
         blame_input(inputs, place);
}

// NumPy makes float64 and int64 unless it is told otherwise, so a change of width is no error.
static bool set_from_npy(const Inputs *inputs, int place, Bytes contents) {
  if (place < 0 || !check_unset(inputs, place)) return false;
  Tensor *tensor = &inputs->tensors[place];
  if (!npy_parse(contents, tensor, inputs->error)) return false;
  const DType type = inputs->signature->inputs.items[place].type;
  const DTypeSet family = dtype_in(type, DTYPES_FLOAT) ? DTYPES_FLOAT : DTYPES_INTEGER;
  if (tensor->type == type || !dtype_in(type, family) || !dtype_in(tensor->type, family))
    return true;
  Tensor original = *tensor;
  const bool is_converted = tensor_convert(tensor, &original, type, inputs->error);
  tensor_release(&original);
  return is_converted || blame_input(inputs, place);
}

// `place` is -1 when the input was not named.
static bool set_from_contents(const Inputs *inputs, int place, Bytes contents, bool is_npy) {
  const Signature *signature = inputs->signature;
  if (is_npy) {
    return set_from_npy(inputs, place < 0 ? only_input(signature, inputs->error) : place, contents);
  }
  json_t *json = json_parse(contents, inputs->error);
  if (!json) return false;
  bool is_set = true;
  if (place < 0 && json_is_object(json) && !json_is_bytes(json)) {
    const char *name;
    const json_t *value;
    json_object_foreach(json, name, value) {
      is_set = is_set &&
               set_from_json(inputs, signature_find_input(signature, name, inputs->error), value);
    }
  } else {
    is_set = set_from_json(inputs, place < 0 ? only_input(signature, inputs->error) : place, json);
  }
  json_decref(json);
  return is_set;
}

static bool set_from_file(const Inputs *inputs, int place, const char *path) {
  Arena arena = {0};
  Bytes contents;
  bool is_set = file_read_all(path, &arena, &contents, inputs->error);
  if (is_set) {
    const char *extension = strrchr(path, '.');
    const bool is_npy = strncmp(contents.data, "\x93NUMPY", 6) == 0 ||
                        (extension && strncmp(extension, ".np", 3) == 0);
    is_set = set_from_contents(inputs, place, contents, is_npy);
    if (!is_set) error_add_context(inputs->error, "%s", path);
  }
  arena_free(&arena);
  return is_set;
}

static bool set_from_word(const Inputs *inputs, const char *word) {
  int place = -1;
  if (has_name(word)) {
    place = find_named_input(inputs->command, inputs->signature, word, &word);
    if (place < 0) return false;
  }
  if (same_text(word, "-")) return set_from_file(inputs, place, "/dev/stdin");
  if (looks_like_json(word)) return set_from_contents(inputs, place, bytes_of(word), false);
  if (set_from_file(inputs, place, word)) return true;
  if (place >= 0 && inputs->signature->inputs.items[place].type == DT_STRING &&
      path_kind(word) == PATH_MISSING) {
    error_append(inputs->error, "; to give text, write it as JSON: '[\"%s\"]'", word);
  }
  return false;
}

Tensor *read_inputs(Command *command, const Signature *signature) {
  const Inputs inputs = {command, signature, command_tensors(command, signature->inputs.count),
                         &command->error};
  const Words *words = &command->arguments.inputs;
  for (int i = 0; inputs.tensors && i < words->count; i++) {
    if (!set_from_word(&inputs, words->items[i])) return NULL;
  }
  return inputs.tensors;
}
