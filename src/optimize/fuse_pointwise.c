// Fuses element-wise nodes of one shape into `_Pointwise` chains.
//
// A chain takes the place, in the graph's order, of its last node. A node joins the chain of its
// first user. Then all its other users still come after it, so fusing makes no cycle.
#include <limits.h>

#include "ops/pointwise/fused.h"
#include "ops/pointwise/pointwise.h"
#include "optimize/passes.h"
#include "optimize/strided_view.h"

// What the pass knows of each node.
typedef struct {
  int first_use, last_use;  // Places of its users. A result is used at INT_MAX.
  int place;                // Its own id, or that of the last node of its chain.
  Node *next;               // In its chain.
  int step;
  Formula formula;
  // Only for the last node of a chain.
  Node *first;
  int step_count, input_count, output_count;
} Member;

// Integer arithmetic is left alone: it is mostly on scalars, and its errors name their node.
static bool is_fusible(const Node *node, Formula *formula) {
  if (node->input_count == 0 || node->output_count != 1 || node->facts[0].is_constant) return false;
  const DType type = value_type(node->inputs[node->input_count - 1]),
              result = node->outputs[0].type;
  if (!shape_is_known(&node->outputs[0].shape) ||
      !op_as_formula(node->def, node->attrs, type, result, formula)) {
    return false;
  }
  for (int i = 0; i < node->input_count; i++) {
    if (!shape_is_known(value_shape(node->inputs[i]))) return false;
  }
  return dtype_in(type, DTYPES_FLOAT) ||
         (dtype_is_plain(type) && (formula->operation == DO_CAST || result == DT_BOOL));
}

// Whether the node's result is needed outside its chain.
static bool is_output(const Member *member) { return member->last_use > member->place; }

static bool join_first_user(const Graph *graph, Member *members, Node *node) {
  Member *member = &members[node->id];
  if (member->first_use == INT_MAX) return false;
  Member *chain = &members[member->first_use];
  const bool is_shared = member->last_use > member->first_use;
  if (!chain->first || chain->step_count == CHAIN_MAX_STEPS ||
      chain->input_count + node->input_count - 1 > CHAIN_MAX_INPUTS ||
      chain->output_count + is_shared > CHAIN_MAX_OUTPUTS ||
      !shape_equal(&node->outputs[0].shape,
                   &graph->nodes.items[member->first_use]->outputs[0].shape)) {
    return false;
  }
  member->place = member->first_use;
  member->next = chain->first;
  chain->first = node;
  chain->step_count++;
  chain->input_count += node->input_count - 1;  // Too many if inputs repeat, but never too few.
  chain->output_count += is_shared;
  return true;
}

static void note_use(Member *member, int place) {
  member->first_use = MIN(member->first_use, place);
  member->last_use = MAX(member->last_use, place);
}

static void form_chains(const Graph *graph, Member *members) {
  for (int id = 0; id < graph->nodes.count; id++) {
    members[id].first_use = INT_MAX;
    members[id].place = id;
  }
  for (int i = 0; i < graph->results.count; i++) {
    note_use(&members[graph->results.items[i].node->id], INT_MAX);
  }
  for (int id = graph->nodes.count - 1; id >= 0; id--) {
    Node *node = graph->nodes.items[id];
    Member *member = &members[id];
    if (is_fusible(node, &member->formula) && !join_first_user(graph, members, node)) {
      member->first = node;
      member->step_count = member->output_count = 1;
      member->input_count = node->input_count;
    }
    for (int i = 0; i < node->input_count; i++) {
      note_use(&members[node->inputs[i].node->id], member->place);
    }
  }
}

// Where a StridedSlice that keeps all of the other axes starts, if it takes adjacent columns.
static int64_t strided_first_column(const Node *node) {
  Region part, whole;
  region_init(&whole, value_shape(node->inputs[0]));
  if (!read_slice_region(node, &part)) return WHOLE_INPUT;
  for (int axis = 0; axis < part.shape.rank; axis++) {
    if (part.shape.dims[axis] > 1 && part.strides[axis] != whole.strides[axis]) return WHOLE_INPUT;
  }
  return part.offset;
}

// If the value is a copy of adjacent columns of another, turns it into that one and gives the first
// column. Otherwise gives WHOLE_INPUT.
static int64_t look_through_slice(Value *value, const Shape *chain_shape) {
  const Node *node = value->node;
  const bool is_split = node_is(node, "Split") || node_is(node, "SplitV");
  if (!is_split && !node_is(node, "Slice") && !node_is(node, "StridedSlice")) return WHOLE_INPUT;
  const Value source = node->inputs[node_is(node, "Split")];
  const Shape *part = value_shape(*value), *whole = value_shape(source);
  const int last = part->rank - 1;
  if (value_is_constant(*value) || last < 0 || whole->rank != part->rank ||
      !shape_is_known(whole) || part->dims[last] != chain_shape->dims[chain_shape->rank - 1] ||
      part->dims[last] == whole->dims[last] ||
      memcmp(part->dims, whole->dims, (size_t)last * sizeof *part->dims) != 0) {
    return WHOLE_INPUT;
  }
  int64_t first_column = 0;
  if (is_split) {
    for (int i = 0; i < value->index; i++) first_column += node->outputs[i].shape.dims[last];
  } else if (node_is(node, "Slice")) {
    const Tensor *begin = value_elements(node->inputs[1]);
    first_column = begin ? tensor_int(begin, last) : WHOLE_INPUT;
  } else {
    first_column = strided_first_column(node);
  }
  if (first_column != WHOLE_INPUT) *value = source;
  return first_column;
}

typedef struct {
  Value items[CHAIN_MAX_INPUTS];
  int count;
} Inputs;

// Adds the value if it is new.
static int input_number(Inputs *inputs, Value value) {
  for (int i = 0; i < inputs->count; i++) {
    if (value_equal(inputs->items[i], value)) return i;
  }
  inputs->items[inputs->count] = value;
  return inputs->count++;
}

static void emit_chain(Rewriter *rewriter, Member *members, Node *last) {
  const Member *chain = &members[last->id];
  Inputs inputs = {0};
  for (const Node *node = chain->first; node; node = members[node->id].next) {
    for (int i = 0; i < node->input_count; i++) {
      if (members[node->inputs[i].node->id].place != last->id)
        input_number(&inputs, node->inputs[i]);
    }
  }

  int64_t steps[CHAIN_MAX_STEPS * STEP_FIELD_COUNT], *fields = steps;
  float constants[CHAIN_MAX_STEPS];
  Node *outputs[CHAIN_MAX_OUTPUTS] = {last};
  int step_count = 0, output_count = 1;
  for (Node *node = chain->first; node; node = members[node->id].next, fields += STEP_FIELD_COUNT) {
    Member *member = &members[node->id];
    member->step = step_count++;
    constants[member->step] = member->formula.constant;
    fields[STEP_OPERATION] = member->formula.operation;
    fields[STEP_RESULT_TYPE] = member->formula.result_type;
    fields[STEP_OUTPUT] = node == last ? 0 : is_output(member) ? output_count++ : CHAIN_TEMPORARY;
    if (fields[STEP_OUTPUT] > 0) outputs[fields[STEP_OUTPUT]] = node;
    for (int k = 0; k < 3; k++) {
      const Value operand = node->inputs[k < node->input_count ? k : 0];
      const Member *source = &members[operand.node->id];
      fields[STEP_OPERANDS + k] =
          source->place == last->id ? inputs.count + source->step : input_number(&inputs, operand);
    }
  }

  const Shape *shape = &last->outputs[0].shape;
  int64_t first_columns[CHAIN_MAX_INPUTS];
  bool saves_work = step_count > 1;
  for (int i = 0; i < inputs.count; i++) {
    first_columns[i] = look_through_slice(&inputs.items[i], shape);
    saves_work |= first_columns[i] != WHOLE_INPUT;
  }
  if (!saves_work) return;
  DType types[CHAIN_MAX_OUTPUTS];
  for (int i = 0; i < output_count; i++) types[i] = outputs[i]->outputs[0].type;
  rewriter->current = last;
  const Value fused =
      emit(rewriter, "_Pointwise", (Values){inputs.items, inputs.count},
           ATTRS(types_attr("Tout", types, output_count), shape_attr("shape", shape),
                 ints_attr("steps", steps, step_count * STEP_FIELD_COUNT),
                 floats_attr("constants", constants, step_count),
                 ints_attr("first_columns", first_columns, inputs.count)));
  for (int i = 0; i < output_count; i++) {
    replace(rewriter, node_output(outputs[i], 0), node_output(fused.node, i));
  }
}

bool fuse_pointwise(Graph *graph, Error *error) {
  Arena arena = {0};
  const int count = graph->nodes.count;
  Member *members = ARENA_NEW(&arena, Member, count);
  if (!members) return out_of_memory(error);
  form_chains(graph, members);
  Rewriter rewriter = {.graph = graph, .error = error};
  for (int id = 0; id < count && rewriter_goes_on(&rewriter); id++) {
    if (members[id].first) emit_chain(&rewriter, members, graph->nodes.items[id]);
  }
  arena_free(&arena);
  return rewriter_finish(&rewriter);
}
