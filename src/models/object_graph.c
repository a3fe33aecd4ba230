// The objects are numbered: the four below, then the variables, then the signatures' functions.
#include "models/object_graph.h"

#include "formats/tensor_proto.h"
#include "proto/objects.pb-c.h"

enum { ROOT, SIGNATURES, VARIABLES, TRAINABLE_VARIABLES, FIRST_VARIABLE };

const char *object_key(Sheet *sheet, const Weight *weight) {
  const char *key =
      sheet_need(sheet, arena_format(&sheet->arena, "%s/.ATTRIBUTES/VARIABLE_VALUE", weight->name));
  return key ? key : "";
}

static Pb__SavedObject *container(Sheet *sheet, char *identifier, int capacity) {
  Pb__VersionDef *version =
      NEW_MESSAGE(Pb__VersionDef, version_def, .producer = 1, .min_consumer = 1);
  Pb__SavedUserObject *kind = NEW_MESSAGE(Pb__SavedUserObject, saved_user_object,
                                          .identifier = identifier, .version = version);
  return NEW_MESSAGE(Pb__SavedObject, saved_object, .user_object = kind,
                     .children = SHEET_NEW(sheet, Pb__ObjectReference *, capacity));
}

// Without a name, the child is a list's next item.
static void add_child(Sheet *sheet, Pb__SavedObject *parent, const char *name, int id) {
  if (sheet->has_failed) return;
  if (!name) name = sheet_need(sheet, arena_format(&sheet->arena, "%zu", parent->n_children));
  parent->children[parent->n_children++] =
      NEW_MESSAGE(Pb__ObjectReference, object_reference, .node_id = id, .local_name = (char *)name);
}

static Pb__SavedObject *variable_object(Sheet *sheet, Weight *weight) {
  Pb__SavedVariable *variable =
      NEW_MESSAGE(Pb__SavedVariable, saved_variable, .dtype = (Pb__DataType)weight->type,
                  .shape = sheet_need(sheet, shape_to_proto(&weight->shape, &sheet->arena)),
                  .trainable = weight->role == WEIGHT_LEARNED, .name = weight->name);
  return NEW_MESSAGE(Pb__SavedObject, saved_object, .variable = variable);
}

static Pb__SavedObject *function_object(Sheet *sheet, const ExportedSignature *signature) {
  const int count = signature->inputs.count;
  char **keywords = SHEET_NEW(sheet, char *, count);
  for (int i = 0; keywords && i < count; i++) keywords[i] = (char *)signature->inputs.items[i].name;
  Pb__SavedBareConcreteFunction *function =
      NEW_MESSAGE(Pb__SavedBareConcreteFunction, saved_bare_concrete_function,
                  .concrete_function_name = (char *)signature->function_name,
                  .n_argument_keywords = (size_t)count, .argument_keywords = keywords,
                  .allowed_positional_arguments = count == 1);
  return NEW_MESSAGE(Pb__SavedObject, saved_object, .bare_concrete_function = function);
}

static Pb__StructuredValue *dict_of_specs(Sheet *sheet, const TrainablePorts *ports) {
  Pb__DictEntry **entries = SHEET_NEW(sheet, Pb__DictEntry *, ports->count);
  for (int i = 0; entries && i < ports->count; i++) {
    const TrainablePort *port = &ports->items[i];
    Pb__TensorSpecProto *spec =
        NEW_MESSAGE(Pb__TensorSpecProto, tensor_spec_proto, .name = (char *)port->name,
                    .shape = sheet_need(sheet, shape_to_proto(&port->shape, &sheet->arena)),
                    .dtype = (Pb__DataType)port->type);
    Pb__StructuredValue *value =
        NEW_MESSAGE(Pb__StructuredValue, structured_value, .tensor_spec_value = spec);
    entries[i] = NEW_MESSAGE(Pb__DictEntry, dict_entry, .key = (char *)port->name, .value = value);
  }
  Pb__DictValue *dict =
      NEW_MESSAGE(Pb__DictValue, dict_value, .n_fields = (size_t)ports->count, .fields = entries);
  return NEW_MESSAGE(Pb__StructuredValue, structured_value, .dict_value = dict);
}

static Pb__StructuredValue *tuple_of(Sheet *sheet, Pb__StructuredValue **values, size_t count) {
  Pb__TupleValue *tuple =
      NEW_MESSAGE(Pb__TupleValue, tuple_value, .n_values = count, .values = values);
  return NEW_MESSAGE(Pb__StructuredValue, structured_value, .tuple_value = tuple);
}

static Pb__ConcreteFunctionEntry *function_entry(Sheet *sheet, const ExportedSignature *signature) {
  int32_t *bound = SHEET_NEW(sheet, int32_t, signature->weight_count);
  Pb__StructuredValue **arguments = SHEET_NEW(sheet, Pb__StructuredValue *, 2);
  if (!arguments) return NULL;
  for (int i = 0; i < signature->weight_count; i++)
    bound[i] = FIRST_VARIABLE + signature->weights[i];
  arguments[0] = tuple_of(sheet, NULL, 0);  // None by position, and all by keyword.
  arguments[1] = dict_of_specs(sheet, &signature->inputs);
  Pb__SavedConcreteFunction *function =
      NEW_MESSAGE(Pb__SavedConcreteFunction, saved_concrete_function,
                  .n_bound_inputs = (size_t)signature->weight_count, .bound_inputs = bound,
                  .canonicalized_input_signature = tuple_of(sheet, arguments, 2),
                  .output_signature = dict_of_specs(sheet, &signature->outputs));
  return NEW_MESSAGE(Pb__ConcreteFunctionEntry, concrete_function_entry,
                     .key = (char *)signature->function_name, .value = function);
}

// `weight` is NULL unless the object is a variable.
static Pb__TrackableObject *trackable_object(Sheet *sheet, const Pb__SavedObject *object,
                                             Weight *weight) {
  Pb__SerializedTensor **value = weight ? SHEET_NEW(sheet, Pb__SerializedTensor *, 1) : NULL;
  if (value) {
    *value =
        NEW_MESSAGE(Pb__SerializedTensor, serialized_tensor, .name = "VARIABLE_VALUE",
                    .full_name = weight->name, .checkpoint_key = (char *)object_key(sheet, weight));
  }
  return NEW_MESSAGE(Pb__TrackableObject, trackable_object, .n_children = object->n_children,
                     .children = object->children, .n_attributes = value != NULL,
                     .attributes = value);
}

ObjectGraphs object_graphs_write(Sheet *sheet, const ExportedSignature *signatures, int count,
                                 const WeightList *weights) {
  ObjectGraphs graphs = {0};
  const int first_function = FIRST_VARIABLE + weights->count, object_count = first_function + count;
  Pb__SavedObject **objects = SHEET_NEW(sheet, Pb__SavedObject *, object_count);
  Pb__TrackableObject **trackables = SHEET_NEW(sheet, Pb__TrackableObject *, object_count);
  Pb__ConcreteFunctionEntry **functions = SHEET_NEW(sheet, Pb__ConcreteFunctionEntry *, count);
  if (!functions) return graphs;
  objects[ROOT] = container(sheet, "_generic_user_object", 3);
  objects[SIGNATURES] = container(sheet, "signature_map", count);
  objects[VARIABLES] = container(sheet, "trackable_list_wrapper", weights->count);
  objects[TRAINABLE_VARIABLES] = container(sheet, "trackable_list_wrapper", weights->count);
  add_child(sheet, objects[ROOT], "signatures", SIGNATURES);
  add_child(sheet, objects[ROOT], "variables", VARIABLES);
  add_child(sheet, objects[ROOT], "trainable_variables", TRAINABLE_VARIABLES);
  for (int i = 0; i < weights->count; i++) {
    objects[FIRST_VARIABLE + i] = variable_object(sheet, weights->items[i]);
    add_child(sheet, objects[VARIABLES], NULL, FIRST_VARIABLE + i);
    if (weights->items[i]->role == WEIGHT_LEARNED)
      add_child(sheet, objects[TRAINABLE_VARIABLES], NULL, FIRST_VARIABLE + i);
  }
  for (int i = 0; i < count; i++) {
    objects[first_function + i] = function_object(sheet, &signatures[i]);
    functions[i] = function_entry(sheet, &signatures[i]);
    add_child(sheet, objects[SIGNATURES], signatures[i].name, first_function + i);
  }
  for (int id = 0; id < object_count && !sheet->has_failed; id++) {
    trackables[id] = trackable_object(
        sheet, objects[id], objects[id]->variable ? weights->items[id - FIRST_VARIABLE] : NULL);
  }
  const void *saved = MESSAGE_OF(
      Pb__SavedObjectGraph, saved_object_graph, .n_nodes = (size_t)object_count, .nodes = objects,
      .n_concrete_functions = (size_t)count, .concrete_functions = functions);
  const void *trackable = MESSAGE_OF(Pb__TrackableObjectGraph, trackable_object_graph,
                                     .n_nodes = (size_t)object_count, .nodes = trackables);
  sheet_check(sheet,
              !sheet->has_failed &&
                  message_pack_in(saved, &sheet->arena, &graphs.saved, sheet->error) &&
                  message_pack_in(trackable, &sheet->arena, &graphs.trackable, sheet->error));
  return graphs;
}
