// Builds the bodies of a _Parts node, as copies of a stretch for one part's shapes.
#include "optimize/stretch.h"

#include "optimize/bodies.h"
#include "optimize/emit_part.h"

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
  rewriter_allocated(rewriter, ARRAY_PUSH(&rewriter->graph->arena, passages, passage));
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
  Copier copier = {
      .share = {units, part_units}, .cuts = stage->cuts, .first_id = stage->nodes[0]->id};
  const int id_count = stage->nodes[stage->count - 1]->id + 1 - copier.first_id;
  if (!copier_open(&copier, stage->rewriter, id_count)) return NULL;
  Graph *body = copier.into.graph;
  for (int i = 0; i < stage->arguments.count; i++) {
    copier_add_parameter(&copier, stage->arguments.items[i].value, stage->arguments.items[i].cut);
  }
  for (int n = 0; n < stage->count; n++) {
    Node *node = stage->nodes[n];
    Value *arguments = REWRITER_NEW(&copier.into, Value, node->input_count);
    for (int i = 0; arguments && i < node->input_count; i++) {
      const int index = argument_for(stage, node, i);
      if (index >= 0) arguments[i] = node_output(body->parameters.items[index], 0);
    }
    copier_add_node(&copier, node, arguments);
  }
  for (int i = 0; i < stage->results.count; i++) {
    copier_add_result(&copier, stage->results.items[i].value);
  }
  return copier_close(&copier, stage->rewriter);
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
