// Builds the bodies of a _Parts node, as copies of a stretch for one part's shapes.
#include "optimize/stretch.h"

#include "base/macros.h"
#include "ops/reduction/attention.h"

// Copies nodes of one graph into a body.
typedef struct {
  Rewriter into;
  int64_t units, part_units;
  const NodeCuts *cuts;
  Node **copies;  // By node id, less `first_id`.
  int first_id;
} Copier;

static Shape shape_of_part(const Copier *copier, const Tensor *whole, Cut cut) {
  return part_shape(&whole->shape, cut, copier->units, copier->part_units);
}

static bool open_body(Copier *copier, Rewriter *outer, int id_count) {
  Graph *body = outer->failed ? NULL : engine_graph_create(outer->graph, outer->error);
  if (!rewriter_check(outer, body)) return false;
  copier->into = (Rewriter){.graph = body, .error = outer->error};
  copier->copies = REWRITER_NEW(&copier->into, Node *, id_count);
  return rewriter_check(outer, copier->copies);
}

static Graph *close_body(Copier *copier, Rewriter *outer) {
  Graph *body = copier->into.graph;
  return rewriter_check(outer, !copier->into.failed && graph_tidy(body, outer->error)) ? body
                                                                                       : NULL;
}

static Node *add_parameter(Copier *copier, Value whole, Cut cut) {
  Rewriter *into = &copier->into;
  if (into->failed) return NULL;
  const Shape shape = shape_of_part(copier, value_tensor(whole), cut);
  Node *node = graph_add_parameter(into->graph, whole.node->name, value_type(whole), &shape, NULL,
                                   into->error);
  rewriter_check(into, node);
  return node;
}

// A constant that is cut here has one value all over.
static Value copy_of(Copier *copier, Value value, Cut cut) {
  if (!value_elements(value)) {
    return node_output(copier->copies[value.node->id - copier->first_id], value.index);
  }
  Tensor part = *value_elements(value);
  part.shape = shape_of_part(copier, &part, cut);
  return emit_constant(&copier->into, &part);
}

static Value spell_shape(Rewriter *into, const Shape *shape, DType type) {
  const Value dims = emit_ints(into, shape->dims, shape->rank);
  return type == DT_INT64 ? dims : emit(into, "Cast", VALUES(dims), ATTRS(type_attr("DstT", type)));
}

// Like emit_like, with some attributes changed.
static Node *emit_changed(Rewriter *into, const Node *node, Values inputs, Attrs changes) {
  Attr *attrs = REWRITER_NEW(into, Attr, node->attrs.count);
  for (int i = 0; attrs && i < node->attrs.count; i++) {
    const Attr *changed = attrs_find(changes, node->attrs.items[i].name);
    attrs[i] = changed ? *changed : node->attrs.items[i];
  }
  return emit(into, node->type, inputs, (Attrs){attrs, node->attrs.count}).node;
}

static Node *copy_attention(Copier *copier, const Node *node, Values inputs, const Shape *shape) {
  Attention plan;
  attention_from_attr(&plan, node_attr(node, "plan"));
  for (int i = 0; i <= ATTENTION_OPERANDS; i++) {
    StridedAxis *first = (i < ATTENTION_OPERANDS ? &plan.operands[i] : &plan.output)->head_axes;
    first->count = first->count / copier->units * copier->part_units;
  }
  return emit_changed(&copier->into, node, inputs,
                      ATTRS(attention_attr(&plan), shape_attr("shape", shape)));
}

static void copy_node(Copier *copier, const Node *node, const Value *arguments);

static Graph *copy_scan_body(Copier *outer, const Graph *source, const NodeCuts *cuts) {
  Copier copier = {.units = outer->units, .part_units = outer->part_units, .cuts = cuts};
  if (!open_body(&copier, &outer->into, source->nodes.count)) return NULL;
  for (int n = 0; n < source->nodes.count; n++) {
    Node *node = source->nodes.items[n];
    if (n < source->parameters.count) {
      copier.copies[n] = add_parameter(&copier, node_output(node, 0), cuts[n].outputs[0]);
    } else if (cuts[n].outputs) {
      copy_node(&copier, node, NULL);
    }
  }
  for (int i = 0; i < source->results.count; i++) {
    push_value(&copier.into, &copier.into.graph->results,
               copy_of(&copier, source->results.items[i], (Cut){0}));
  }
  return close_body(&copier, &outer->into);
}

static Node *copy_scan(Copier *copier, const Node *node, Values inputs) {
  const NodeCuts *cuts = &copier->cuts[node->id];
  Attr stacks = *node_attr(node, "stack_shapes"), turns = *node_attr(node, "turns");
  Shape *shapes = REWRITER_NEW(&copier->into, Shape, stacks.count);
  for (int i = 0, output = node->output_count - stacks.count; shapes && i < stacks.count; i++) {
    shapes[i] = shape_of_part(copier, &node->outputs[output + i], cuts->outputs[output + i]);
  }
  stacks.shapes = shapes;
  if (!cuts->body) turns.integer = turns.integer / copier->units * copier->part_units;
  Graph *body = cuts->body ? copy_scan_body(copier, node->bodies[0], cuts->body) : node->bodies[0];
  Node *copy = emit_changed(&copier->into, node, inputs, ATTRS(stacks, turns));
  attach_bodies(&copier->into, copy, &body, 1);
  return copy;
}

// `arguments`, if given, has the body's parameter for each input that comes in as one.
static void copy_node(Copier *copier, const Node *node, const Value *arguments) {
  Rewriter *into = &copier->into;
  const NodeCuts *cuts = &copier->cuts[node->id];
  into->current = node;
  Value *items = REWRITER_NEW(into, Value, node->input_count);
  if (!items) return;
  for (int i = 0; i < node->input_count; i++) {
    items[i] = arguments && arguments[i].node ? arguments[i]
                                              : copy_of(copier, node->inputs[i], cuts->inputs[i]);
  }
  const Values inputs = {items, node->input_count};
  const Shape shape = shape_of_part(copier, &node->outputs[0], cuts->outputs[0]);
  const bool is_cut = cuts->outputs[0].kind == CUT_SLICED;
  if (is_cut &&
      (node_is(node, "Reshape") || node_is(node, "BroadcastTo") || node_is(node, "Slice"))) {
    const int last = node->input_count - 1;
    items[last] = spell_shape(into, &shape, value_type(node->inputs[last]));
  }
  copier->copies[node->id - copier->first_id] =
      node_is(node, "_Scan")                  ? copy_scan(copier, node, inputs)
      : is_cut && node_is(node, "_Attention") ? copy_attention(copier, node, inputs, &shape)
      : is_cut && node_is(node, "_Pointwise")
          ? emit_changed(into, node, inputs, ATTRS(shape_attr("shape", &shape)))
          : emit_like(into, node, inputs).node;
}

// A port, and the value of the graph that passes through it.
typedef struct {
  Value value;
  Cut cut;
  Value carrier;  // For a carried argument: the result that takes its place after the first part.
} Passage;

typedef Array(Passage) Passages;

typedef struct {
  Rewriter *rewriter;
  const NodeCuts *cuts;
  const int *last_users;
  Node *const *nodes;
  int count;
  Passages arguments, results;
} StageBuilder;

static bool is_member(const StageBuilder *stage, const Node *node) {
  return node->id >= stage->nodes[0]->id && node->id <= stage->nodes[stage->count - 1]->id &&
         stage->cuts[node->id].outputs;
}

static void push_passage(Rewriter *rewriter, Passages *passages, Passage passage) {
  rewriter_check(rewriter, ARRAY_PUSH(&rewriter->graph->arena, passages, passage) ||
                               out_of_memory(rewriter->error));
}

// The argument that gives a node this input, which is added if it is new. -1 if none does.
static int argument_for(StageBuilder *stage, Node *node, int input) {
  const Value value = node->inputs[input];
  const Cut cut = stage->cuts[node->id].inputs[input];
  if (is_member(stage, value.node) || (value_elements(value) && cut.kind == CUT_WHOLE)) return -1;
  const Value carrier = cut.kind == CUT_CARRIED ? node_output(node, input) : (Value){0};
  for (int i = 0; i < stage->arguments.count; i++) {
    const Passage *known = &stage->arguments.items[i];
    if (value_equal(known->value, value) && cut_equal(known->cut, cut) &&
        value_equal(known->carrier, carrier)) {
      return i;
    }
  }
  push_passage(stage->rewriter, &stage->arguments, (Passage){value, cut, carrier});
  return stage->rewriter->failed ? -1 : stage->arguments.count - 1;
}

static void find_passages(StageBuilder *stage) {
  const int last_id = stage->nodes[stage->count - 1]->id;
  for (int n = 0; n < stage->count; n++) {
    Node *node = stage->nodes[n];
    for (int i = 0; i < node->input_count; i++) argument_for(stage, node, i);
    for (int i = 0; i < node->output_count; i++) {
      const Value output = node_output(node, i);
      const Cut cut = stage->cuts[node->id].outputs[i];
      const bool leaves = stage->last_users[node->id] > last_id && value_uses(output) > 0;
      if (leaves || cut.kind == CUT_CARRIED) {
        push_passage(stage->rewriter, &stage->results, (Passage){.value = output, .cut = cut});
      }
    }
  }
}

static Graph *build_body(StageBuilder *stage, int64_t units, int64_t part_units) {
  Copier copier = {.units = units,
                   .part_units = part_units,
                   .cuts = stage->cuts,
                   .first_id = stage->nodes[0]->id};
  const int id_count = stage->nodes[stage->count - 1]->id + 1 - copier.first_id;
  if (!open_body(&copier, stage->rewriter, id_count)) return NULL;
  Graph *body = copier.into.graph;
  for (int i = 0; i < stage->arguments.count; i++) {
    add_parameter(&copier, stage->arguments.items[i].value, stage->arguments.items[i].cut);
  }
  for (int n = 0; n < stage->count; n++) {
    Node *node = stage->nodes[n];
    Value *arguments = REWRITER_NEW(&copier.into, Value, node->input_count);
    for (int i = 0; arguments && i < node->input_count; i++) {
      const int index = argument_for(stage, node, i);
      if (index >= 0) arguments[i] = node_output(body->parameters.items[index], 0);
    }
    copy_node(&copier, node, arguments);
  }
  for (int i = 0; i < stage->results.count; i++) {
    push_value(&copier.into, &body->results,
               copy_of(&copier, stage->results.items[i].value, (Cut){0}));
  }
  return close_body(&copier, stage->rewriter);
}

static int index_of(const ValueList *list, Value value) {
  for (int i = 0; i < list->count; i++) {
    if (value_equal(list->items[i], value)) return i;
  }
  return -1;
}

// The values that go into the _Parts node, and those that it stands in for.
typedef struct {
  ValueList inputs, outputs;
} Ends;

static int64_t tensor_index(const Ends *ends, Value value) {
  const int output = index_of(&ends->outputs, value);
  return output >= 0 ? ends->inputs.count + output : index_of(&ends->inputs, value);
}

static Attr list_ports(Rewriter *rewriter, const StageBuilder *stages, int count,
                       const Ends *ends) {
  int total = 0;
  for (int s = 0; s < count; s++) total += stages[s].arguments.count + stages[s].results.count;
  Port *ports = REWRITER_NEW(rewriter, Port, total), *port = ports;
  for (int s = 0; ports && s < count; s++) {
    const Passages *arguments = &stages[s].arguments, *results = &stages[s].results;
    for (int i = 0; i < arguments->count + results->count; i++) {
      const Passage *passage =
          i < arguments->count ? &arguments->items[i] : &results->items[i - arguments->count];
      const int64_t own = tensor_index(ends, passage->value);
      *port++ = (Port){passage->cut,
                       passage->carrier.node ? tensor_index(ends, passage->carrier) : own, own};
    }
  }
  return RECORDS_ATTR("ports", ports, total);
}

void replace_stretch(Rewriter *rewriter, const NodeList *nodes, const NodeCuts *cuts,
                     const int *last_users, const Division *division) {
  StageBuilder builders[MOST_STAGES];
  Stage stages[MOST_STAGES];
  Graph *bodies[2 * MOST_STAGES];
  int body_count = 0;
  Ends ends = {0};
  const int64_t units = division->units, rest = units % division->part_units;
  for (int s = 0, begin = 0; s < division->stage_count; begin = division->stage_ends[s++]) {
    StageBuilder *stage = &builders[s];
    *stage = (StageBuilder){rewriter, cuts, last_users, nodes->items + begin,
                            .count = division->stage_ends[s] - begin};
    find_passages(stage);
    bodies[body_count++] = build_body(stage, units, division->part_units);
    if (rest) bodies[body_count++] = build_body(stage, units, rest);
    stages[s] =
        (Stage){stage->arguments.count, stage->results.count, division->is_staggered ? s : 0};
    for (int i = 0; i < stage->arguments.count; i++) {
      const Value value = stage->arguments.items[i].value;
      if (tensor_index(&ends, value) < 0) push_value(rewriter, &ends.inputs, value);
    }
    for (int i = 0; i < stage->results.count; i++) {
      push_value(rewriter, &ends.outputs, stage->results.items[i].value);
    }
  }
  Shape *shapes = REWRITER_NEW(rewriter, Shape, ends.outputs.count);
  if (!shapes) return;
  for (int i = 0; i < ends.outputs.count; i++) shapes[i] = *value_shape(ends.outputs.items[i]);
  rewriter->current = nodes->items[nodes->count - 1];
  const Attrs attrs = ATTRS(types_of(rewriter, "Tout", values_of(&ends.outputs)),
                            {"shapes", ATTR_SHAPE, true, ends.outputs.count, .shapes = shapes},
                            int_attr("units", units), int_attr("part_units", division->part_units),
                            RECORDS_ATTR("stages", stages, division->stage_count),
                            list_ports(rewriter, builders, division->stage_count, &ends),
                            int_attr("workers", division->workers));
  Node *node = emit(rewriter, "_Parts", values_of(&ends.inputs), attrs).node;
  attach_bodies(rewriter, node, bodies, body_count);
  for (int i = 0; i < ends.outputs.count; i++) {
    replace(rewriter, ends.outputs.items[i], node_output(node, i));
  }
}
