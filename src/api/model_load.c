// Loading models, and listing their signatures.
#include <beck/model.h>

#include "api/engine.h"
#include "api/model.h"

static const beck_model no_model;

static void destroy_model(Object *object) {
  model_destroy(((SharedModel *)object)->model);
  mem_free(object);
}

static const ObjectKind model_kind = {"model", .destroy = destroy_model};

Model *pin_model(Call *call, beck_model model) {
  const SharedModel *shared = pin_object(call, model.id, KIND_MODEL);
  return shared ? shared->model : NULL;
}

const Signature *pin_signature(Call *call, beck_model model) {
  const Slot *slot = pin(call, model.id, KIND_MODEL);
  if (!slot || slot->part) return slot ? slot->part : NULL;
  return model_find_signature(((const SharedModel *)slot->object)->model, NULL, call->error);
}

static bool read_options(Call *call, const beck_model_options *options, ModelOptions *result) {
  static const beck_model_options defaults;
  if (!options) options = &defaults;
  EngineChoice choice = {options->engine, options->device, .config = options->config,
                         .limits.threads = options->threads};
  Engine *engine = choose_engine(call, &choice);
  *result = (ModelOptions){.threads = choice.limits.threads,
                           .engine = engine,
                           .tags = {options->tags, options->tag_count},
                           .inputs = {options->inputs, options->input_count},
                           .outputs = {options->outputs, options->output_count},
                           .allowed_paths = options->allowed_paths};
  return check_texts(call, options->tags, options->tag_count, "tags") &&
         check_texts(call, options->inputs, options->input_count, "inputs") &&
         check_texts(call, options->outputs, options->output_count, "outputs");
}

// Takes over `model`, which is NULL if loading failed.
static beck_model give_model(Call *call, Model *model, const beck_model_options *options) {
  SharedModel *shared = model ? check_memory(call, MEM_NEW(SharedModel, 1)) : NULL;
  if (!shared) {
    model_destroy(model);
    return no_model;
  }
  object_init(&shared->object, &model_kind);
  shared->model = model;
  // Having no default signature is an error only once one is needed.
  const char *name = options ? options->signature : NULL;
  Error ignored;
  const Signature *signature = model_find_signature(model, name, name ? call->error : &ignored);
  return (beck_model){give_object(call, KIND_MODEL, &shared->object, signature)};
}

beck_model beck_model_load(beck_scope scope, const char *path, const beck_model_options *options) {
  CALL(scope);
  ModelOptions settings;
  if (!read_options(call, options, &settings) || !check_given(call, path, "the path"))
    return no_model;
  return give_model(call, model_load(path, &settings, call->error), options);
}

beck_model beck_model_load_bytes(beck_scope scope, const void *data, size_t size,
                                 const beck_model_options *options) {
  CALL(scope);
  ModelOptions settings;
  if (!read_options(call, options, &settings) || !check_bytes(call, data, size)) return no_model;
  return give_model(call, model_load_bytes(borrow_bytes(data, size), &settings, call->error),
                    options);
}

beck_model beck_model_load_files(beck_scope scope, const beck_file *files, int count,
                                 const beck_model_options *options) {
  CALL(scope);
  NamedFile *named =
      check_array(call, files, count, "files") ? CALL_NEW(call, NamedFile, count) : NULL;
  for (int i = 0; named && i < count; i++) {
    check_given(call, files[i].path, "a file's path");
    check_bytes(call, files[i].data, files[i].size);
    named[i] = (NamedFile){files[i].path, borrow_bytes(files[i].data, files[i].size)};
  }
  ModelOptions settings;
  if (!read_options(call, options, &settings)) return no_model;
  return give_model(call, model_load_files(&(FileSet){named, count, NULL}, &settings, call->error),
                    options);
}

int beck_model_signature_count(beck_scope scope, beck_model model) {
  CALL(scope);
  const Model *loaded = pin_model(call, model);
  return loaded ? model_signature_count(loaded) : 0;
}

const char *beck_model_signature_name(beck_scope scope, beck_model model, int index) {
  CALL(scope);
  const Model *loaded = pin_model(call, model);
  return loaded && check_index(call, index, model_signature_count(loaded), "signature")
             ? model_signature_at(loaded, index)->name
             : "";
}

beck_model beck_model_signature(beck_scope scope, beck_model model, const char *name) {
  CALL(scope);
  SharedModel *shared = pin_object(call, model.id, KIND_MODEL);
  const Signature *signature =
      shared ? model_find_signature(shared->model, name, call->error) : NULL;
  if (!signature) return no_model;
  return (beck_model){give_object(call, KIND_MODEL, object_retain(&shared->object), signature)};
}

static Ports pin_ports(Call *call, beck_model model, bool wants_inputs) {
  const Signature *signature = pin_signature(call, model);
  return !signature ? (Ports){0} : wants_inputs ? signature->inputs : signature->outputs;
}

int beck_model_input_count(beck_scope scope, beck_model model) {
  CALL(scope);
  return pin_ports(call, model, true).count;
}

int beck_model_output_count(beck_scope scope, beck_model model) {
  CALL(scope);
  return pin_ports(call, model, false).count;
}

static beck_port describe_port(beck_scope scope, beck_model model, int index, bool is_input) {
  CALL(scope);
  const Ports ports = pin_ports(call, model, is_input);
  if (!check_index(call, index, ports.count, is_input ? "input" : "output") || !ports.items) {
    return (beck_port){.name = "", .tensor_name = ""};
  }
  const Port *port = &ports.items[index];
  return (beck_port){port->name, port->tensor_name, (beck_type)port->type,
                     public_shape(&port->shape)};
}

beck_port beck_model_input(beck_scope scope, beck_model model, int index) {
  return describe_port(scope, model, index, true);
}

beck_port beck_model_output(beck_scope scope, beck_model model, int index) {
  return describe_port(scope, model, index, false);
}
