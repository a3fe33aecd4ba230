// Builds a graph of a few ops with chosen attributes, shapes and values, and runs it. An input is
// the first op's name, a space, and the bytes of the choices.
#include "choices.h"
#include "formats/file_set.h"
#include "ops/registry.h"
#include "runtime/session.h"
#include "target.h"

enum { MOST_OPS = 4, MOST_NODES = 80, SEEDS_FOR_AN_OP = 8, SEED_SIZE = 200, MOST_LOOKS = 400 };

// In nanoseconds. An op on a queue may wait for ever.
enum { PATIENCE = 20000000 };

typedef struct {
  Choices choices;
  Graph *graph;
  int place;  // Of the first op in the registry, where those that go with it are near.
  ValueList placeholders, results;
  Array(const Tensor *) feeds;
  NodeList steps;  // Each runs after the one before.
  Error error;
} Sample;

static Node *add_node(Sample *sample, const char *type, Values inputs, Attrs attrs) {
  const NodeList *steps = &sample->steps;
  const NodeSpec spec = {
      .type = type,
      .name = arena_format(sample->choices.arena, "n%d", sample->graph->nodes.count),
      .inputs = inputs,
      .controls = steps->count ? &steps->items[steps->count - 1] : NULL,
      .control_count = steps->count && inputs.count,
      .attrs = attrs};
  if (!spec.name || sample->graph->nodes.count == MOST_NODES) return NULL;
  Node *node = graph_add(sample->graph, &spec, &sample->error);
  return is_accepted(node, &sample->error) ? node : NULL;
}

static Node *add_step(Sample *sample, const char *type, Values inputs, Attrs attrs) {
  Node *node = add_node(sample, type, inputs, attrs);
  return node && ARRAY_PUSH(sample->choices.arena, &sample->steps, node) ? node : NULL;
}

static Node *add_tensor(Sample *sample, DType type) {
  Choices *choices = &sample->choices;
  const Tensor *tensor = choose_tensor(choices, type);
  if (!tensor) return NULL;
  if (choose(choices, 2)) {
    return add_node(sample, "Const", NO_VALUES,
                    ATTRS(tensor_attr("value", tensor), type_attr("dtype", type)));
  }
  const Shape shape = choose_vaguer(choices, tensor->shape);
  Node *node = add_node(sample, "Placeholder", NO_VALUES,
                        ATTRS(type_attr("dtype", type), shape_attr("shape", &shape)));
  return node && ARRAY_PUSH(choices->arena, &sample->placeholders, node_output(node, 0)) &&
                 ARRAY_PUSH(choices->arena, &sample->feeds, tensor)
             ? node
             : NULL;
}

static Node *add_variable(Sample *sample, DType type, bool is_ref) {
  Node *value = add_tensor(sample, type);
  if (!value) return NULL;
  Node *variable = add_node(sample, is_ref ? "VariableV2" : "VarHandleOp", NO_VALUES,
                            ATTRS(type_attr("dtype", type), string_attr("shared_name", value->name),
                                  shape_attr("shape", &value->outputs[0].shape)));
  return variable && add_step(sample, is_ref ? "Assign" : "AssignVariableOp",
                              VALUES({variable, 0}, {value, 0}), NO_ATTRS)
             ? variable
             : NULL;
}

static bool is_usable(const OpDef *def) {
  return def && !op_is_private(bytes_of(def->name)) && !op_calls_functions(def) &&
         !op_has(def, OP_TOUCHES_FILES) && !op_has(def, OP_IS_PLACEHOLDER);
}

static const OpDef *choose_neighbour(Sample *sample) {
  enum { REACH = 32 };
  return op_at((sample->place + op_count() + choose(&sample->choices, 2 * REACH) - REACH) %
               op_count());
}

static bool makes_handle(const OpDef *def) {
  for (int i = 0; i < def->input_count; i++) {
    if (def->inputs[i].is_ref || dtype_in(def->inputs[i].type, DTYPES_OBJECT)) return false;
  }
  return def->output_count &&
         (def->outputs[0].is_ref || dtype_in(def->outputs[0].type, DTYPES_OBJECT));
}

static Node *add_op(Sample *sample, const OpDef *def);

// A list, a table or the like, from an op near the first.
static Node *add_handle(Sample *sample) {
  for (int tries = 0; tries < 32; tries++) {
    const OpDef *def = choose_neighbour(sample);
    if (is_usable(def) && makes_handle(def)) return add_op(sample, def);
  }
  return NULL;
}

// `main_type` is that of the op's first type attribute. The value has no node after a failure.
static Value choose_input(Sample *sample, DType type, bool is_ref, DType main_type) {
  Choices *choices = &sample->choices;
  const bool is_handle = is_ref || dtype_in(type, DTYPES_OBJECT);
  for (int i = sample->results.count - 1; i >= 0; i--) {
    const Value earlier = sample->results.items[i];
    if (value_type(earlier) == type && choose(choices, 4) < (is_handle ? 3 : 2)) return earlier;
  }
  if (!is_handle) return (Value){add_tensor(sample, type), 0};
  if (type == DT_VARIANT || choose(choices, 4) == 3) return (Value){add_handle(sample), 0};
  return (Value){add_variable(sample, is_ref ? type : main_type, is_ref), 0};
}

static bool counts_tensors(const OpDef *def, int attr) {
  for (int i = 0; i < def->input_count; i++) {
    if (def->inputs[i].count_attr == attr) return true;
  }
  return false;
}

static bool choose_attrs(Choices *choices, const OpDef *def, Attr *attrs) {
  for (int i = 0; i < def->attr_count; i++) {
    const AttrDef *attr = &def->attrs[i];
    if (counts_tensors(def, i)) {
      const int length = choose(choices, 8) == 7 ? choose(choices, 4) : choices->length;
      attrs[i] = int_attr(attr->name, MAX(length, attr->minimum));
    } else if (attr->has_default && choose(choices, 3) < 2) {
      attrs[i] = attr->default_value;
    } else if (!choose_attr(choices, attr, &attrs[i])) {
      return false;
    }
  }
  return true;
}

static Node *add_op(Sample *sample, const OpDef *def) {
  Arena *arena = sample->choices.arena;
  Attr *attrs = ARENA_NEW(arena, Attr, def->attr_count);
  if (!attrs || !choose_attrs(&sample->choices, def, attrs)) return NULL;
  DType main_type = DT_FLOAT;
  for (int i = def->attr_count - 1; i >= 0; i--) {
    if (attrs[i].kind == ATTR_TYPE && !attrs[i].is_list) main_type = attrs[i].type;
  }
  ValueList inputs = {0};
  for (const ArgDef *arg = def->inputs; arg < def->inputs + def->input_count; arg++) {
    for (int i = 0; i < arg_length(arg, attrs); i++) {
      const Value input = choose_input(sample, arg_type(arg, attrs, i), arg->is_ref, main_type);
      if (!input.node || !ARRAY_PUSH(arena, &inputs, input)) return NULL;
    }
  }
  Node *node = add_step(sample, def->name, (Values){inputs.items, inputs.count},
                        (Attrs){attrs, def->attr_count});
  for (int i = 0; node && i < MIN(node->output_count, 8); i++) {
    if (!ARRAY_PUSH(arena, &sample->results, node_output(node, i))) return NULL;
  }
  return node;
}

typedef struct {
  Session *session;
  Program *program;
  Tensor *results;
} Trial;

// The caller destroys the session, also after a failure.
static bool open_trial(Trial *trial, Sample *sample) {
  static const FileSet no_files;
  Error *error = &sample->error;
  const SessionOptions options = {.threads = 1, .files = &no_files};
  *trial = (Trial){.session = session_create(sample->graph, &options, error)};
  if (!trial->session) return false;
  const Endpoints endpoints = {{sample->placeholders.items, sample->placeholders.count},
                               {sample->results.items, sample->results.count},
                               sample->steps.items,
                               sample->steps.count};
  trial->program = session_program(trial->session, &endpoints, error);
  trial->results = ARENA_NEW(sample->choices.arena, Tensor, sample->results.count);
  return is_accepted(trial->program, error) && trial->results;
}

// Gives the run's code, and a digest of its results.
static Code run_trial(const Trial *trial, Sample *sample, int64_t timeout, Hash *digest) {
  const bool ok = program_run(trial->program, sample->feeds.items, trial->results,
                              &(RunOptions){.timeout = timeout}, &sample->error);
  const Code code = ok ? CODE_OK : sample->error.code;
  is_accepted(ok, &sample->error);
  *digest = (Hash){0};
  for (Tensor *result = trial->results; result < trial->results + sample->results.count; result++) {
    const Tensor elements = {result->type, result->data, NULL, result->shape};
    if (ok && !dtype_in(result->type, DTYPES_OBJECT)) tensor_hash(&elements, digest);
    tensor_release(result);
  }
  return code;
}

// The second run writes into the state that the first left.
static bool run_twice(Sample *sample) {
  Trial trial;
  Hash ignored;
  bool ok = open_trial(&trial, sample);
  for (int run = 0; ok && run < 2; run++)
    ok = run_trial(&trial, sample, PATIENCE, &ignored) == CODE_OK;
  session_destroy(trial.session);
  return ok;
}

static bool has_state(const Sample *sample) {
  bool has = false;
  for (int i = 0; i < sample->steps.count; i++)
    has |= node_has(sample->steps.items[i], OP_STATEFUL);
  return has;
}

// Stops runs at ever later looks at the clock. The one that gets through must give what a run in
// another session does, so no half-made value was kept.
static bool run_with_stops(Sample *sample) {
  Trial calm, stopped = {0};
  Hash expected, given;
  const bool ok = open_trial(&calm, sample) &&
                  run_trial(&calm, sample, PATIENCE, &expected) == CODE_OK &&
                  open_trial(&stopped, sample);
  Code code = CODE_DEADLINE_EXCEEDED;
  clock_counts_looks = true;
  for (int64_t looks = 1; ok && code == CODE_DEADLINE_EXCEEDED && looks < MOST_LOOKS;
       looks += 1 + looks / 32) {
    code = run_trial(&stopped, sample, looks, &given);
  }
  clock_counts_looks = false;
  if (code == CODE_OK && !has_state(sample) && !hash_equal(given, expected))
    give_up("a stopped run has changed a later one's results");
  session_destroy(calm.session);
  session_destroy(stopped.session);
  return ok;
}

static bool build_and_run(Bytes input, bool (*run)(Sample *sample)) {
  const char *space = input.size ? memchr(input.data, ' ', input.size) : NULL;
  const size_t name_size = space ? (size_t)(space - input.data) : 0;
  const OpDef *first = space ? op_find((Bytes){input.data, name_size}) : NULL;
  if (!is_usable(first)) return false;
  Arena arena = {0};
  Sample sample = {
      .choices = {{space + 1, input.size - name_size - 1}, &arena, .last = SHAPE(2, 2)}};
  while (op_at(sample.place) != first) sample.place++;
  sample.choices.length = (1 + choose(&sample.choices, 5)) % 4;
  sample.graph = graph_create(op_find, &sample.error);
  bool ok = sample.graph && add_op(&sample, first);
  for (int count = 1; ok && count < MOST_OPS && choose(&sample.choices, 3) == 2; count++) {
    const OpDef *next = choose_neighbour(&sample);
    if (!is_usable(next) || !add_op(&sample, next)) break;
  }
  ok = ok && run(&sample);
  graph_release(sample.graph);
  arena_free(&arena);
  return ok;
}

static void add_seeds(Seeds *seeds) {
  for (int i = 0; i < op_count(); i++) {
    Hash random = {0};
    hash_add_bytes(&random, op_at(i)->name, strlen(op_at(i)->name));
    for (int s = 0; is_usable(op_at(i)) && s < SEEDS_FOR_AN_OP; s++) {
      Text input = {0};
      text_format(&input, "%s ", op_at(i)->name);
      while (input.size < SEED_SIZE && !input.failed) {
        hash_add_word(&random, 0);
        text_append(&input, (Bytes){(const char *)&random.low, sizeof random.low});
      }
      if (!ARRAY_PUSH(&seeds->arena, &seeds->inputs, seeds_keep(seeds, &input)))
        give_up("out of memory");
    }
  }
}

static bool run_ops(Bytes input) { return build_and_run(input, run_twice); }

static bool run_stops(Bytes input) { return build_and_run(input, run_with_stops); }

const FuzzTarget ops_target = {"ops", run_ops, add_seeds};
const FuzzTarget stops_target = {"stops", run_stops, add_seeds};
