// Writes what the engine makes of a signature back as a graph of TensorFlow's own ops.
#include "models/frozen.h"

#include "base/interrupt.h"
#include "graph/function_export.h"
#include "graph/names.h"
#include "models/signature.h"
#include "optimize/bodies.h"
#include "optimize/inline.h"
#include "optimize/specialize.h"
#include "optimize/value_map.h"

typedef struct {
  Rewriter into;
  Library *library;
  Map reserved;  // Names that are kept for the outputs.
} Writer;

static Node *add_node(Writer *writer, NodeSpec spec) {
  Rewriter *into = &writer->into;
  if (into->failed || !rewriter_check(into, may_go_on(into->error))) return NULL;
  Arena *arena = &into->graph->arena;
  if (map_get(&writer->reserved, bytes_of(spec.name)))
    spec.name = arena_format(arena, "%s_", spec.name);
  if (spec.name) spec.name = graph_unique_name(into->graph, spec.name, &writer->reserved, arena);
  spec.defers_shape_errors = true;
  Node *node =
      spec.name || out_of_memory(into->error) ? graph_add(into->graph, &spec, into->error) : NULL;
  rewriter_check(into, node);
  return node;
}

static ValueMap copy_nodes(Writer *writer, const Graph *source);

// A loop's body also gives back what it captured, from parameter `first_kept` on.
static FunctionRef write_function(Writer *outer, const Graph *body, int first_kept) {
  Error *error = outer->into.error;
  Graph *graph = outer->into.failed ? NULL : graph_create(outer->into.graph->find_op, error);
  if (!rewriter_check(&outer->into, graph)) return (FunctionRef){"", NO_ATTRS};
  graph->library = library_retain(outer->library);
  Writer writer = {.into = {.graph = graph, .error = error}, .library = outer->library};
  for (int i = 0; i < body->parameters.count; i++) {
    const Node *parameter = body->parameters.items[i];
    push_node(
        &writer.into, &graph->parameters,
        add_node(&writer, (NodeSpec){.type = "_Arg",
                                     .name = "argument",
                                     .attrs = ATTRS(type_attr("T", parameter->outputs[0].type),
                                                    int_attr("index", i))}));
  }
  ValueMap copies = copy_nodes(&writer, body);
  set_results(&writer.into, mapped_values(&writer.into, copies, values_of(&body->results)));
  for (int i = first_kept; i < graph->parameters.count; i++) {
    push_value(&writer.into, &graph->results, node_output(graph->parameters.items[i], 0));
  }
  const Function *function =
      writer.into.failed ? NULL : library_add_graph(outer->library, graph, "body", error);
  graph_release(graph);
  rewriter_check(&outer->into, function);
  return (FunctionRef){function ? function_signature(function)->name : "", NO_ATTRS};
}

static Node *copy_with_bodies(Writer *writer, const Node *node, NodeSpec spec) {
  const bool is_loop = node_is(node, "_While");
  const int count = is_loop ? node->input_count : node->output_count;
  FunctionRef *functions = REWRITER_NEW(&writer->into, FunctionRef, node->body_count);
  Shape *shapes = REWRITER_NEW(&writer->into, Shape, count);
  if (!shapes || !functions) return NULL;
  for (int i = 0; i < node->body_count; i++) {
    functions[i] = write_function(writer, node->bodies[i],
                                  is_loop && i ? node->output_count : node->input_count);
  }
  for (int i = 0; i < count; i++) {
    shapes[i] = i < node->output_count ? node->outputs[i].shape : *value_shape(node->inputs[i]);
  }
  Attr attrs[4] = {{"output_shapes", ATTR_SHAPE, true, count, .shapes = shapes}};
  spec.attrs = (Attrs){attrs, 1};
  if (!is_loop) attrs[spec.attrs.count++] = *node_attr(node, "Tout");
  if (is_loop || node_attr(node, "is_if")->boolean) {
    spec.type = is_loop ? "While" : "If";
    attrs[spec.attrs.count++] = function_attr(is_loop ? "cond" : "then_branch", &functions[0]);
    attrs[spec.attrs.count++] = function_attr(is_loop ? "body" : "else_branch", &functions[1]);
  } else {
    spec.type = "Case";
    attrs[spec.attrs.count++] =
        (Attr){"branches", ATTR_FUNCTION, true, node->body_count, .functions = functions};
  }
  return add_node(writer, spec);
}

static bool check_stands_alone(const Node *node, Error *error) {
  for (int i = 0; i < node->input_count && !node->body_count; i++) {
    if (value_type(node->inputs[i]) != DT_RESOURCE || !value_is_constant(node->inputs[i])) continue;
    return FAIL(error, CODE_FAILED_PRECONDITION,
                "the signature cannot be frozen: %s '%s' uses '%s', which is a variable that "
                "changes or has no value, or other state such as a lookup table",
                node->type, node->name, node->inputs[i].node->name);
  }
  return true;
}

// The graph has its parameters already. Each effect waits for the last.
static ValueMap copy_nodes(Writer *writer, const Graph *source) {
  Rewriter *into = &writer->into;
  NodeList *effects = &into->graph->effects;
  ValueMap copies = REWRITER_NEW(into, Value *, source->nodes.count);
  for (int n = 0; n < source->nodes.count && !into->failed; n++) {
    Node *node = source->nodes.items[n];
    if (n < source->parameters.count) {
      map_outputs(into, copies, node, outputs_of(into, into->graph->parameters.items[n]));
      continue;
    }
    const bool is_effect =
        effects->count < source->effects.count && source->effects.items[effects->count] == node;
    const NodeSpec spec = {.type = node->type,
                           .def = node->def->is_confined ? node->def : NULL,
                           .name = node->name,
                           .inputs = mapped_values(into, copies, node_inputs(node)),
                           .controls = effects->count ? &effects->items[effects->count - 1] : NULL,
                           .control_count = is_effect && effects->count,
                           .attrs = {node->attrs.items, node->def->attr_count}};
    if (!rewriter_check(into, into->failed || check_stands_alone(node, into->error))) break;
    Node *copy = node->body_count ? copy_with_bodies(writer, node, spec) : add_node(writer, spec);
    map_outputs(into, copies, node, outputs_of(into, copy));
    if (is_effect) push_node(into, effects, copy);
  }
  return into->failed ? NULL : copies;
}

static const char *node_name_for(const Port *port, const char *fallback) {
  Error invalid;
  return name_check(port->name, &invalid) ? port->name : fallback;
}

static void write_signature(Writer *writer, const Signature *signature, const Graph *source) {
  Rewriter *into = &writer->into;
  for (int i = 0; i < signature->inputs.count; i++) {
    const Port *port = &signature->inputs.items[i];
    push_node(into, &into->graph->parameters,
              add_node(writer, (NodeSpec){.type = "Placeholder",
                                          .name = node_name_for(port, "input"),
                                          .attrs = ATTRS(type_attr("dtype", port->type),
                                                         shape_attr("shape", &port->shape))}));
  }
  for (int i = 0; i < signature->outputs.count; i++) {
    const char *name = signature->outputs.items[i].name;
    rewriter_allocated(into,
                       map_put(&writer->reserved, &into->graph->arena, bytes_of(name), writer));
  }
  ValueMap copies = copy_nodes(writer, source);
  const Values results = mapped_values(into, copies, values_of(&source->results));
  const NodeList *effects = &into->graph->effects;
  writer->reserved = (Map){0};
  for (int i = 0; i < results.count; i++) {
    add_node(writer,
             (NodeSpec){.type = "Identity",
                        .name = node_name_for(&signature->outputs.items[i], "output"),
                        .inputs = VALUES(results.items[i]),
                        .controls = effects->count ? &effects->items[effects->count - 1] : NULL,
                        .control_count = effects->count > 0});
  }
}

static Graph *hold(Graph *graph, Arena *arena, Error *error) {
  return graph && (graph_give_to(graph, arena) || out_of_memory(error)) ? graph : NULL;
}

// The engine's graph for all inputs that fit the signature. The arena holds it.
static Graph *specialize_signature(const Model *model, const Signature *signature, Arena *arena,
                                   Error *error) {
  const Graph *graph = model_graph(model);
  const int count = signature->inputs.count;
  Endpoints endpoints = {0};
  if (!signature_endpoints(signature, NULL, signature->outputs.count, arena, &endpoints, error)) {
    return NULL;
  }
  Tensor *inputs = ARENA_NEW(arena, Tensor, count);
  const Tensor **feeds = ARENA_NEW(arena, const Tensor *, count);
  if (!inputs || !feeds) return out_of_memory(error), NULL;
  for (int i = 0; i < count; i++) {
    inputs[i].shape = signature->inputs.items[i].shape;
    feeds[i] = &inputs[i];
  }
  if (!session_share_variables(model_session(model), error)) return NULL;
  const OpHost host = {.resources = session_resources(model_session(model))};
  Freezer freezer = {.host = &host, .arena = arena, .needs_values = true};
  const Graph *inlined = hold(inline_graph(graph, &endpoints, error), arena, error);
  if (!inlined || !freezer_exempt_written(&freezer, inlined, error)) return NULL;
  return hold(specialize_graph(inlined, feeds, &freezer, error), arena, error);
}

Graph *signature_freeze(const Model *model, const Signature *signature, Error *error) {
  Arena arena = {0};
  const Graph *source = specialize_signature(model, signature, &arena, error);
  Graph *graph = source ? graph_create(model_graph(model)->find_op, error) : NULL;
  Writer writer = {.into = {.graph = graph, .error = error},
                   .library = graph ? graph_library(graph, error) : NULL};
  if (rewriter_check(&writer.into, writer.library)) write_signature(&writer, signature, source);
  arena_free(&arena);
  if (!writer.into.failed) return graph;
  graph_release(graph);
  return NULL;
}
