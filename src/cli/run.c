// beck run: runs a model once, and prints or saves its results.
#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "cli/inputs.h"
#include "cli/json.h"
#include "formats/npy.h"
#include "formats/tensor_text.h"

typedef struct {
  const Signature *signature;
  int *places;  // Among the signature's outputs.
  Tensor *tensors;
  int count;
} Results;

static const char *result_name(const Results *results, int index) {
  return results->signature->outputs.items[results->places[index]].name;
}

static bool choose_results(Command *command, Results *results) {
  const Words *fetches = &command->arguments.fetches;
  const int wanted = fetches->count ? fetches->count : results->signature->outputs.count;
  results->places = ARENA_NEW(&command->arena, int, wanted);
  if (!results->places) return out_of_memory(&command->error);
  for (int i = 0; i < wanted; i++) {
    const int place = fetches->count ? signature_find_output(results->signature, fetches->items[i],
                                                             &command->error)
                                     : i;
    if (place < 0) return false;
    int earlier = 0;
    while (earlier < results->count && results->places[earlier] != place) earlier++;
    if (earlier == results->count) results->places[results->count++] = place;
  }
  results->tensors = command_tensors(command, results->count);
  return results->tensors != NULL;
}

static bool print_readably(Command *command, const Results *results) {
  Text text = {0};
  for (int i = 0; i < results->count; i++) {
    text_format(&text, "%s%s: ", i ? "\n" : "", printable(command, result_name(results, i)));
    text_append_tensor(&text, &results->tensors[i]);
    text_append(&text, bytes_of("\n"));
  }
  return print_text(command, &text);
}

// Writes to standard output when `path` is NULL.
static bool write_json(Command *command, const Results *results, const char *path) {
  Error *error = &command->error;
  Text text = {0};
  bool is_written = true;
  text_append(&text, bytes_of("{"));
  for (int i = 0; is_written && i < results->count; i++) {
    text_append(&text, bytes_of(i ? ",\n  " : "\n  "));
    text_append_json_key(&text, result_name(results, i));
    text_append(&text, bytes_of(": "));
    is_written = text_append_json(&text, &results->tensors[i], error);
  }
  text_append(&text, bytes_of("\n}\n"));
  is_written = is_written && (!text.failed || out_of_memory(error)) &&
               (path ? file_write_all(path, (Bytes){text.data, text.size}, error)
                     : print_text(command, &text));
  text_free(&text);
  return is_written;
}

// Bytes that a path would act on are spelled as in a URL, so names stay distinct and in the folder.
static const char *result_path(Command *command, const char *folder, const char *name) {
  Text file = {0};
  for (const unsigned char *next = (const unsigned char *)name; *next; next++) {
    const bool is_plain =
        isalnum(*next) || *next == '_' || *next >= 0x80 || (strchr("-.", *next) && file.size);
    text_format(&file, is_plain ? "%c" : "%%%02X", *next);
  }
  text_append(&file, bytes_of(".npy"));
  const char *path = file.failed ? NULL : path_join(&command->arena, folder, file.data);
  text_free(&file);
  return path;
}

static bool write_folder(Command *command, const Results *results, const char *folder) {
  if (!folder_create(folder, &command->error)) return false;
  for (int i = 0; i < results->count; i++) {
    const char *path = result_path(command, folder, result_name(results, i));
    if (!path) return out_of_memory(&command->error);
    if (!npy_save(path, &results->tensors[i], &command->error)) return false;
    puts(printable(command, path));
  }
  return true;
}

typedef enum { TO_SCREEN, TO_JSON, TO_NPY, TO_FOLDER } Destination;

static bool choose_destination(Command *command, int result_count, Destination *destination) {
  const char *path = command->arguments.output;
  *destination = command->arguments.wants_json ? TO_JSON : TO_SCREEN;
  if (!path) return true;
  const char *extension = strrchr(path_name(path), '.');
  if (extension && strcasecmp(extension, ".npy") == 0) {
    *destination = TO_NPY;
    return result_count == 1 ||
           FAIL(&command->error, CODE_INVALID_ARGUMENT,
                "a .npy file holds one result, but there are %d: choose one with --fetch, or name "
                "a folder or a .json file",
                result_count);
  }
  if (extension && strcasecmp(extension, ".json") == 0) *destination = TO_JSON;
  if (*destination == TO_JSON) return true;
  *destination = TO_FOLDER;
  return !extension || path_kind(path) == PATH_FOLDER ||
         FAIL(&command->error, CODE_INVALID_ARGUMENT,
              "cannot write %s files: name a .npy file, a .json file or a folder", extension);
}

bool run_model(Command *command) {
  Error *error = &command->error;
  const Signature *signature =
      model_find_signature(command->model, command->arguments.signature, error);
  Results results = {.signature = signature};
  Destination destination;
  if (!signature || !choose_results(command, &results) ||
      !choose_destination(command, results.count, &destination)) {
    return false;
  }
  Program *program = signature_program_for(signature, results.places, results.count, error);
  const Tensor *inputs = program ? read_inputs(command, signature) : NULL;
  const Tensor **feeds = inputs ? command_pointers(command, inputs, signature->inputs.count) : NULL;
  if (!feeds || !signature_check_inputs(signature, feeds, error) ||
      !program_run(program, feeds, results.tensors, NULL, error)) {
    return false;
  }
  const char *path = command->arguments.output;
  switch (destination) {
    case TO_JSON: return write_json(command, &results, path);
    case TO_NPY: return npy_save(path, results.tensors, error);
    case TO_FOLDER: return write_folder(command, &results, path);
    default: return print_readably(command, &results);
  }
}
