// Most nodes take a part's shapes from their inputs. The others are told them here.
#include "optimize/emit_part.h"

#include "ops/reduction/attention.h"
#include "optimize/bodies.h"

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

static int64_t scaled(int64_t count, Share share) { return count / share.units * share.part_units; }

static void take_queries(HeadLayout *layout, Share share) {
  const int64_t extent = layout->rows.count * layout->rows.stride;
  for (int i = 0; extent && i < layout->head_rank; i++) {
    StridedAxis *axis = &layout->head_axes[i];
    if (axis->stride >= extent) axis->stride = scaled(axis->stride, share);
  }
  layout->rows.count = scaled(layout->rows.count, share);
}

static Attention part_of_attention(const Node *node, const NodeCuts *cuts, Share share) {
  Attention plan;
  attention_from_attr(&plan, node_attr(node, "plan"));
  for (int i = 0; i <= ATTENTION_OPERANDS; i++) {
    HeadLayout *layout = i < ATTENTION_OPERANDS ? &plan.operands[i] : &plan.output;
    if (!cuts->divides_queries) {
      layout->head_axes[0].count = scaled(layout->head_axes[0].count, share);
    } else if (i != ATTENTION_KEY && i != ATTENTION_VALUE) {
      take_queries(layout, share);
    }
  }
  return plan;
}

static Graph *copy_scan_body(Rewriter *outer, const Graph *source, const NodeCuts *cuts,
                             Share share) {
  Copier copier = {.share = share, .cuts = cuts};
  if (!copier_open(&copier, outer, source->nodes.count)) return NULL;
  for (int n = 0; n < source->nodes.count; n++) {
    Node *node = source->nodes.items[n];
    if (n < source->parameters.count) {
      copier.copies[n] = copier_add_parameter(&copier, node_output(node, 0), cuts[n].outputs[0]);
    } else if (cuts[n].outputs) {
      copier_add_node(&copier, node, NULL);
    }
  }
  for (int i = 0; i < source->results.count; i++)
    copier_add_result(&copier, source->results.items[i]);
  return copier_close(&copier, outer);
}

static Node *emit_scan(Rewriter *into, const Node *node, const NodeCuts *cuts, Values inputs,
                       Share share) {
  Attr stacks = *node_attr(node, "stack_shapes"), turns = *node_attr(node, "turns");
  Shape *shapes = REWRITER_NEW(into, Shape, stacks.count);
  for (int i = 0, output = node->output_count - stacks.count; shapes && i < stacks.count; i++) {
    shapes[i] = shape_of_part(&node->outputs[output + i], cuts->outputs[output + i], share);
  }
  stacks.shapes = shapes;
  if (!cuts->body) turns.integer = scaled(turns.integer, share);
  Graph *body =
      cuts->body ? copy_scan_body(into, node->bodies[0], cuts->body, share) : node->bodies[0];
  Node *copy = emit_changed(into, node, inputs, ATTRS(stacks, turns));
  attach_bodies(into, copy, &body, 1);
  return copy;
}

Node *emit_part(Rewriter *into, const Node *node, const NodeCuts *cuts, Value *inputs,
                Share share) {
  const Values all = {inputs, node->input_count};
  if (node_is(node, "_Scan")) return emit_scan(into, node, cuts, all, share);
  if (!node->output_count || cuts->outputs[0].kind == CUT_WHOLE)
    return emit_like(into, node, all).node;
  const Shape shape = shape_of_part(&node->outputs[0], cuts->outputs[0], share);
  if (node_is(node, "_Pointwise"))
    return emit_changed(into, node, all, ATTRS(shape_attr("shape", &shape)));
  if (node_is(node, "_Attention")) {
    const Attention plan = part_of_attention(node, cuts, share);
    return emit_changed(into, node, all, ATTRS(attention_attr(&plan), shape_attr("shape", &shape)));
  }
  if (node_is(node, "Reshape") || node_is(node, "BroadcastTo") || node_is(node, "Slice")) {
    inputs[all.count - 1] = spell_shape(into, &shape, value_type(node->inputs[all.count - 1]));
  }
  return emit_like(into, node, all).node;
}

bool copier_open(Copier *copier, Rewriter *outer, int id_count) {
  Graph *body = outer->failed ? NULL : engine_graph_create(outer->graph, outer->error);
  if (!rewriter_check(outer, body)) return false;
  copier->into = (Rewriter){.graph = body, .error = outer->error};
  copier->copies = REWRITER_NEW(&copier->into, Node *, id_count);
  return rewriter_check(outer, copier->copies);
}

Graph *copier_close(Copier *copier, Rewriter *outer) {
  Graph *body = copier->into.graph;
  return rewriter_check(outer, !copier->into.failed && graph_tidy(body, outer->error)) ? body
                                                                                       : NULL;
}

Node *copier_add_parameter(Copier *copier, Value whole, Cut cut) {
  Rewriter *into = &copier->into;
  if (into->failed) return NULL;
  const Shape shape = shape_of_part(value_tensor(whole), cut, copier->share);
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
  part.shape = shape_of_part(&part, cut, copier->share);
  return emit_constant(&copier->into, &part);
}

void copier_add_result(Copier *copier, Value whole) {
  push_value(&copier->into, &copier->into.graph->results, copy_of(copier, whole, (Cut){0}));
}

void copier_add_node(Copier *copier, const Node *node, const Value *arguments) {
  const NodeCuts *cuts = &copier->cuts[node->id];
  copier->into.current = node;
  Value *inputs = REWRITER_NEW(&copier->into, Value, node->input_count);
  if (!inputs) return;
  for (int i = 0; i < node->input_count; i++) {
    inputs[i] = arguments && arguments[i].node ? arguments[i]
                                               : copy_of(copier, node->inputs[i], cuts->inputs[i]);
  }
  copier->copies[node->id - copier->first_id] =
      emit_part(&copier->into, node, cuts, inputs, copier->share);
}
