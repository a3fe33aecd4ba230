// Trains a signature by applying its ops anew in each forward pass.
#include "models/tunable.h"

#include "autodiff/replay.h"
#include "base/memory.h"
#include "builder/recorder.h"
#include "formats/message.h"
#include "models/resave.h"
#include "models/signature_replay.h"
#include "models/weights.h"
#include "proto/objects.pb-c.h"

typedef struct {
  Trainable trainable;
  Arena arena;
  const Signature *signature;
} Tunable;

static void destroy(Object *object) {
  arena_free(&((Tunable *)object)->arena);
  mem_free(object);
}

static const ObjectKind tunable_kind = {"model", .destroy = destroy};

typedef struct {
  const WeightList *weights;
  Forward *forward;
} Lender;

static Term lend_handle(void *context, Variable *variable) {
  const Lender *lender = context;
  for (int i = 0; i < lender->weights->count; i++) {
    Weight *weight = lender->weights->items[i];
    if (weight->variable == variable) return forward_handle(lender->forward, weight);
  }
  return SHEET_FAIL(lender->forward->sheet, CODE_NOT_FOUND, "the signature has no variable '%s'",
                    variable->name);
}

// A signature that was saved in training mode updates statistics and random states by itself.
static void forward_signature(Trainable *self, Forward *forward, const Signal *inputs,
                              Signal *outputs) {
  Sheet *sheet = forward->sheet;
  Term *arguments = terms_create(sheet, self->inputs.count);
  for (int i = 0; arguments && i < self->inputs.count; i++) arguments[i] = inputs[i].value;
  const Recording *recording = recorder_settings(sheet->builder);
  const NodeList *nodes = recording ? &recording->canvas->graph->nodes : &(NodeList){0};
  const int first_node = nodes->count;
  const HandleSource handles = {lend_handle, &(Lender){&self->weights, forward}};
  const Term *results = signature_replay(sheet, ((Tunable *)self)->signature, arguments, NULL,
                                         self->outputs.count, &handles);
  for (int i = first_node; i < nodes->count; i++) {
    if (node_has(nodes->items[i], OP_HAS_EFFECT))
      forward_add_effect(forward, &(TermData){.node = nodes->items[i]});
  }
  for (int i = 0; i < self->outputs.count; i++)
    outputs[i] = (Signal){results ? results[i] : &sheet->failure, NULL};
}

// What the model declares of each variable, by the id of its node.
typedef enum { UNDECLARED, TRAINABLE, FIXED } Declared;

// In TensorFlow 2, a call's last inputs are the objects that its function is bound to.
static void read_call(const Pb__SavedObjectGraph *objects, const Node *call, Declared *declared) {
  const char *name = call->def ? called_function(call->def, call->attrs).name : NULL;
  for (size_t f = 0; name && f < objects->n_concrete_functions; f++) {
    const Pb__SavedConcreteFunction *function = objects->concrete_functions[f]->value;
    if (!same_text(objects->concrete_functions[f]->key, name) || !function ||
        function->n_bound_inputs > (size_t)call->input_count)
      continue;
    const Value *bound = call->inputs + call->input_count - function->n_bound_inputs;
    for (size_t i = 0; i < function->n_bound_inputs; i++) {
      const size_t id = (size_t)function->bound_inputs[i];
      const Pb__SavedVariable *variable =
          id < objects->n_nodes ? objects->nodes[id]->variable : NULL;
      if (variable) declared[bound[i].node->id] = variable->trainable ? TRAINABLE : FIXED;
    }
  }
}

// TensorFlow 1 has collections.
static bool read_collection(const Pb__MetaGraphDef *def, const char *name, Declared verdict,
                            const Graph *graph, Declared *declared, Sheet *sheet) {
  const Pb__CollectionDef *listed = find_collection(def, name, PB__COLLECTION_DEF__KIND_BYTES_LIST);
  for (size_t i = 0; listed && i < listed->bytes_list->n_value; i++) {
    const Pb__VariableDef *variable =
        message_unpack(&pb__variable_def__descriptor, field_bytes(listed->bytes_list->value[i]),
                       &sheet->arena, sheet->error);
    if (!variable) return false;
    const Node *node =
        graph_find(graph, (Bytes){variable->variable_name, strcspn(variable->variable_name, ":")});
    if (node) declared[node->id] = verdict;
  }
  return true;
}

// The caller holds the graph's lock. NULL after an error.
static const Declared *read_declarations(const Model *model, Sheet *sheet) {
  const Graph *graph = model_graph(model);
  Declared *declared = SHEET_NEW(sheet, Declared, graph->nodes.count);
  MetaGraph kept;
  if (!declared ||
      !meta_graph_parse(model_source(model)->meta_graph, &sheet->arena, &kept, sheet->error))
    return NULL;
  const Pb__SavedObjectGraph *objects =
      message_unpack(&pb__saved_object_graph__descriptor, field_bytes(kept.def->object_graph_def),
                     &sheet->arena, sheet->error);
  if (!objects || !read_collection(kept.def, "variables", FIXED, graph, declared, sheet) ||
      !read_collection(kept.def, "trainable_variables", TRAINABLE, graph, declared, sheet)) {
    return NULL;
  }
  for (int i = 0; i < graph->nodes.count; i++) read_call(objects, graph->nodes.items[i], declared);
  return declared;
}

// Where nothing is declared, TensorFlow's names for batch statistics decide.
static WeightRole role_of(const Node *node, Declared declared) {
  const bool is_learned =
      declared == UNDECLARED ? !strstr(variable_name(node), "moving_") : declared == TRAINABLE;
  return is_learned && dtype_in(node_attr(node, "dtype")->type, DTYPES_FLOAT) ? WEIGHT_LEARNED
                                                                              : WEIGHT_TRACKED;
}

static bool add_weights(Tunable *self, const Model *model, Error *error) {
  Sheet sheet;
  sheet_open(&sheet, NULL, error);
  const Values state = signature_state(&sheet, self->signature);
  mutex_lock(&model_graph(model)->lock);
  const Declared *declared = read_declarations(model, &sheet);
  mutex_unlock(&model_graph(model)->lock);
  for (int i = 0; sheet_check(&sheet, declared) && i < state.count; i++) {
    const Node *node = state.items[i].node;
    if (!is_variable_node(node)) continue;
    Variable *variable = session_variable(model_session(model), node, error);
    Weight *weight = variable ? weight_of_variable(variable_name(node), variable,
                                                   role_of(node, declared[node->id]), error)
                              : NULL;
    sheet_check(&sheet, sheet_hold(&sheet, weight) &&
                            weights_add(&self->trainable.weights, weight, &self->arena, error));
  }
  return sheet_close(&sheet);
}

static bool add_ports(TrainablePorts *list, Ports ports, Arena *arena, Error *error) {
  for (const Port *port = ports.items; port < ports.items + ports.count; port++) {
    if (!ARRAY_PUSH(arena, list, (TrainablePort){port->name, port->type, port->shape}))
      return out_of_memory(error);
  }
  return true;
}

Trainable *signature_trainable(Object *owner, const Model *model, const Signature *signature,
                               Error *error) {
  Tunable *self = MEM_NEW(Tunable, 1);
  if (!self) return out_of_memory(error), NULL;
  Trainable *trainable = &self->trainable;
  object_init(&trainable->object, &tunable_kind);
  trainable->forward = forward_signature;
  self->signature = signature;
  if (object_give_to(object_retain(owner), &self->arena, error) &&
      add_ports(&trainable->inputs, signature->inputs, &self->arena, error) &&
      add_ports(&trainable->outputs, signature->outputs, &self->arena, error) &&
      add_weights(self, model, error)) {
    return trainable;
  }
  destroy(&trainable->object);
  return NULL;
}
