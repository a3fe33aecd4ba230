// Inputs that come as whole tensors: .npy, .npz and JSON.
#include "cli/input/tensors.h"

#include "cli/input/lines.h"
#include "cli/json.h"
#include "formats/npy.h"
#include "formats/zip_archive.h"
#include "tensor/number.h"

int only_input(const Signature *signature, Error *error) {
  if (signature->inputs.count == 1) return 0;
  error_set(error, CODE_INVALID_ARGUMENT, "the signature has %d inputs", signature->inputs.count);
  for (int i = 0; i < signature->inputs.count; i++) {
    error_append(error, "%s%s=...", i ? " " : ", so name each: ", signature->inputs.items[i].name);
  }
  return -1;
}

bool is_given(const Inputs *inputs, int place) {
  for (int i = 0; i < inputs->feeds.count; i++) {
    if (inputs->feeds.items[i]->place == place) return true;
  }
  return inputs->tensors[place].data != NULL;
}

bool check_not_given(const Inputs *inputs, int place) {
  return place >= 0 &&
         (!is_given(inputs, place) ||
          FAIL(&inputs->command->error, CODE_INVALID_ARGUMENT, "input '%s' is given twice",
               inputs->signature->inputs.items[place].name));
}

// The input that a key in a file names, in another spelling if only one input has that.
static int find_input(const Signature *signature, const char *key, Error *error) {
  int place = signature_find_input(signature, key, error), matches = 0;
  if (place >= 0) return place;
  for (int i = 0; i < signature->inputs.count; i++) {
    if (!same_name(signature->inputs.items[i].name, key)) continue;
    place = i;
    matches++;
  }
  return matches == 1 ? place : -1;
}

static bool blame_input(const Inputs *inputs, int place) {
  error_add_context(&inputs->command->error, "input '%s'",
                    inputs->signature->inputs.items[place].name);
  return false;
}

// NumPy makes float64 and int64 unless it is told otherwise, so a change of width is no error.
static bool set_from_npy(const Inputs *inputs, int place, Bytes contents) {
  Error *error = &inputs->command->error;
  if (!check_not_given(inputs, place)) return false;
  Tensor *tensor = &inputs->tensors[place];
  if (!npy_parse(contents, tensor, error)) return blame_input(inputs, place);
  const DType type = inputs->signature->inputs.items[place].type;
  const DTypeSet family = dtype_in(type, DTYPES_FLOAT) ? DTYPES_FLOAT : DTYPES_INTEGER;
  if (tensor->type == type || !dtype_in(type, family) || !dtype_in(tensor->type, family))
    return true;
  Tensor original = *tensor;
  const bool is_converted = tensor_convert(tensor, &original, type, error);
  tensor_release(&original);
  return is_converted || blame_input(inputs, place);
}

// Arrays go to the inputs of their names, and others, such as labels, are passed over. A lone
// array needs no name.
static bool set_from_npz(const Inputs *inputs, int place, Bytes contents, Arena *arena) {
  const Signature *signature = inputs->signature;
  Error *error = &inputs->command->error;
  ZipArchive *archive = zip_archive_open(contents, arena, error);
  if (!archive) return false;
  const int64_t count = zip_archive_count(archive);
  if (place < 0 && signature->inputs.count == 1) place = 0;
  bool has_set = false;
  for (int64_t i = 0; i < count; i++) {
    const char *member = zip_archive_name(archive, i), *extension = strrchr(member, '.');
    if (!extension || !same_text(extension, ".npy")) continue;
    const char *key = arena_text(arena, (Bytes){member, (size_t)(extension - member)});
    if (!key) return out_of_memory(error);
    const int target = count == 1 && place >= 0 ? place : find_input(signature, key, error);
    if (target < 0 || (place >= 0 && target != place)) continue;
    if (!zip_archive_read(archive, member, arena, &contents, error) ||
        !set_from_npy(inputs, target, contents)) {
      return false;
    }
    has_set = true;
  }
  if (has_set) return true;
  error_set(error, CODE_NOT_FOUND, "no array is named for an input such as '%s'",
            signature->inputs.count ? signature->inputs.items[place < 0 ? 0 : place].name : "");
  for (int64_t i = 0; i < count; i++) {
    error_append(error, "%s%s", i ? ", " : "; the archive holds ", zip_archive_name(archive, i));
  }
  return false;
}

static bool set_from_value(const Inputs *inputs, int place, const json_t *json) {
  if (!check_not_given(inputs, place)) return false;
  const Port *port = &inputs->signature->inputs.items[place];
  return json_to_tensor(json, port->type, &port->shape, &inputs->tensors[place],
                        &inputs->command->error) ||
         blame_input(inputs, place);
}

static bool is_record(const json_t *json) { return json_is_object(json) && !json_is_bytes(json); }

static bool set_from_object(const Inputs *inputs, json_t *object) {
  const char *key;
  const json_t *value;
  json_object_foreach(object, key, value) {
    const int place = find_input(inputs->signature, key, &inputs->command->error);
    if (!set_from_value(inputs, place, value)) return false;
  }
  return true;
}

// Turns an array with an object for each sample into an object with an array for each key.
static bool gather_keys(const json_t *records, json_t *columns, Error *error) {
  size_t index;
  json_t *record;
  json_array_foreach(records, index, record) {
    const char *key;
    json_t *value;
    bool is_alike = !index || json_object_size(record) == json_object_size(columns);
    json_object_foreach(record, key, value) {
      if (!index && json_object_set_new(columns, key, json_array())) return out_of_memory(error);
      json_t *column = json_object_get(columns, key);
      if (column && json_array_append(column, value)) return out_of_memory(error);
      is_alike &= column != NULL;
    }
    if (!is_alike) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "at [%zu]: the keys differ from the first object's",
                  index);
    }
  }
  return true;
}

// TensorFlow Serving's requests wrap the inputs in one more object.
static json_t *unwrap_request(const Signature *signature, json_t *json) {
  if (json_object_size(json) != 1) return json;
  void *member = json_object_iter(json);
  const char *key = json_object_iter_key(member);
  json_t *value = json_object_iter_value(member);
  const bool is_wrapper = (same_name(key, "instances") || same_name(key, "inputs")) &&
                          find_input(signature, key, &(Error){0}) < 0;
  return is_wrapper ? value : json;
}

static bool set_from_json(const Inputs *inputs, int place, json_t *json) {
  Error *error = &inputs->command->error;
  if (place >= 0) return set_from_value(inputs, place, json);
  json = unwrap_request(inputs->signature, json);
  if (is_record(json)) return set_from_object(inputs, json);
  if (!is_record(json_array_get(json, 0))) {
    return set_from_value(inputs, only_input(inputs->signature, error), json);
  }
  json_t *columns = json_object();
  const bool is_set = (columns || out_of_memory(error)) && gather_keys(json, columns, error) &&
                      set_from_object(inputs, columns);
  json_decref(columns);
  return is_set;
}

bool set_from_contents(const Inputs *inputs, int place, Bytes contents) {
  Error *error = &inputs->command->error;
  if (strncmp(contents.data, "\x93NUMPY", 6) == 0) {
    return set_from_npy(inputs, place < 0 ? only_input(inputs->signature, error) : place, contents);
  }
  if (looks_like_zip(contents)) {
    Arena arena = {0};
    const bool is_set = set_from_npz(inputs, place, contents, &arena);
    arena_free(&arena);
    return is_set;
  }
  json_t *json = json_parse(contents, error);
  const bool is_set = json && set_from_json(inputs, place, json);
  json_decref(json);
  return is_set;
}
