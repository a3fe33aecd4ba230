// beck show: lists a model's signatures, ops and weights.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"
#include "cli/command.h"
#include "graph/function.h"
#include "graph/reach.h"

enum { LARGEST_WEIGHTS = 10, LINE_WIDTH = 100 };

typedef struct {
  const char *type;
  int count;
  bool is_lacking;
} OpTally;

// The nodes that some signatures need, and those of the functions that they call.
typedef struct {
  Arena *arena;
  Library *library;
  NodeList nodes;
  Map bodies;  // Those whose nodes are listed, by their addresses.
  Map tally_by_type;
  Array(OpTally *) tallies;
} Census;

// A function that cannot be built is left out here: its signature says what is wrong.
static bool add_function(Census *census, const char *name, Attrs attrs) {
  Error ignored;
  const Function *function = library_find(census->library, name);
  const Graph *body = function ? function_body(function, attrs, &ignored) : NULL;
  if (!body || map_get_word(&census->bodies, (uintptr_t)body)) return true;
  bool is_added = map_put_word(&census->bodies, census->arena, (uintptr_t)body, census);
  for (int i = 0; is_added && i < body->nodes.count; i++) {
    is_added = ARRAY_PUSH(census->arena, &census->nodes, body->nodes.items[i]);
  }
  return is_added;
}

static bool add_callees(Census *census, const Node *node) {
  bool is_added = !node_has(node, OP_IS_FUNCTION) || add_function(census, node->type, node->attrs);
  for (int i = 0; i < node->attrs.count; i++) {
    const Attr *attr = &node->attrs.items[i];
    if (attr->kind != ATTR_FUNCTION) continue;
    const FunctionRef *functions = attr_items(attr);
    for (int j = 0; j < (attr->is_list ? attr->count : 1); j++) {
      is_added &= add_function(census, functions[j].name, functions[j].attrs);
    }
  }
  return is_added;
}

static bool tally(Census *census, const Node *node) {
  if (node->def && node->type[0] == '_') return true;
  OpTally *entry = map_get(&census->tally_by_type, bytes_of(node->type));
  if (!entry) {
    entry = ARENA_NEW(census->arena, OpTally, 1);
    if (!entry || !ARRAY_PUSH(census->arena, &census->tallies, entry) ||
        !map_put(&census->tally_by_type, census->arena, bytes_of(node->type), entry)) {
      return false;
    }
    *entry = (OpTally){node->type, .is_lacking = !node->def};
  }
  entry->count++;
  return true;
}

static bool add_outputs(Command *command, const Signature *signature, ValueList *outputs) {
  for (int i = 0; i < signature->outputs.count; i++) {
    Error ignored;
    Value value;
    if (graph_find_value(model_graph(command->model), signature->outputs.items[i].tensor_name,
                         &value, &ignored) &&
        !ARRAY_PUSH(&command->arena, outputs, value)) {
      return out_of_memory(&command->error);
    }
  }
  return true;
}

static int compare_tallies(const void *first, const void *second) {
  const OpTally *a = *(OpTally *const *)first, *b = *(OpTally *const *)second;
  return a->count != b->count ? b->count - a->count : strcmp(a->type, b->type);
}

static void print_tallies(Command *command, const Census *census, bool lacking, const char *title) {
  int column = 0;
  for (int i = 0; i < census->tallies.count; i++) {
    const OpTally *entry = census->tallies.items[i];
    if (entry->is_lacking != lacking) continue;
    const char *type = printable(command, entry->type);
    const bool wraps =
        !column || column + snprintf(NULL, 0, ", %s %d,", type, entry->count) > LINE_WIDTH;
    printf(column ? "," : "\n%s", title);
    if (wraps) column = printf("\n ") - 1;
    column += 1 + printf(" %s %d", type, entry->count);
  }
  if (column) putchar('\n');
}

static bool print_ops(Command *command, Values outputs) {
  const Graph *graph = model_graph(command->model);
  Census census = {.arena = &command->arena, .library = graph->library};
  if (!graph_reach(graph, &(Endpoints){.fetches = outputs}, census.arena, &census.nodes,
                   &command->error)) {
    return false;
  }
  for (int i = 0; i < census.nodes.count; i++) {
    const Node *node = census.nodes.items[i];
    if (!tally(&census, node) || !add_callees(&census, node)) return out_of_memory(&command->error);
  }
  if (!census.tallies.count) return true;
  qsort(census.tallies.items, (size_t)census.tallies.count, sizeof(OpTally *), compare_tallies);
  print_tallies(command, &census, false, "Ops");
  print_tallies(command, &census, true, "Ops that Beck lacks");
  return true;
}

static int widest_name(Ports ports, int width) {
  for (int i = 0; i < ports.count; i++) width = MAX(width, (int)strlen(ports.items[i].name));
  return width;
}

static void print_ports(Command *command, const char *role, Ports ports, int width) {
  for (int i = 0; i < ports.count; i++) {
    const Port *port = &ports.items[i];
    printf("  %-6s  %-*s  %-7s %-16s  %s\n", role, width, printable(command, port->name),
           dtype_name(port->type), shape_text(&port->shape).text,
           printable(command, port->tensor_name));
  }
}

static void print_signature(Command *command, const Signature *signature) {
  printf("\nSignature %s\n", printable(command, signature->name));
  const int width = widest_name(signature->inputs, widest_name(signature->outputs, 0));
  print_ports(command, "input", signature->inputs, width);
  print_ports(command, "output", signature->outputs, width);
  Error problem;
  if (!signature_program(signature, &problem)) {
    printf("  cannot run: %s\n", printable(command, problem.message));
  }
}

static int64_t weight_count(const WeightInfo *weight) {
  return MAX(shape_count(&weight->shape), 0);
}

static int compare_weights(const void *first, const void *second) {
  const WeightInfo *a = first, *b = second;
  const int64_t difference = weight_count(b) - weight_count(a);
  return difference ? (difference > 0) - (difference < 0) : strcmp(a->name, b->name);
}

static bool print_weights(Command *command) {
  const WeightInfo *weights;
  int count;
  if (!model_list_weights(command->model, &command->arena, &weights, &count, &command->error)) {
    return false;
  }
  if (!count) return true;
  uint64_t values = 0, bytes = 0;
  for (int i = 0; i < count; i++) {
    values += (uint64_t)weight_count(&weights[i]);
    bytes += (uint64_t)weight_count(&weights[i]) * dtype_size(weights[i].type);
  }
  printf("\nWeights: %" PRIu64 " values in %d tensor%s, %s\n", values, count, count == 1 ? "" : "s",
         size_text((int64_t)bytes).text);
  const int shown = command->arguments.wants_all ? count : MIN(count, LARGEST_WEIGHTS);
  if (shown < count) {
    WeightInfo *sorted = ARENA_COPY(&command->arena, weights, count);
    if (!sorted) return out_of_memory(&command->error);
    qsort(sorted, (size_t)count, sizeof *sorted, compare_weights);
    weights = sorted;
  }
  for (int i = 0; i < shown; i++) {
    printf("  %-7s %-16s  %s\n", dtype_name(weights[i].type), shape_text(&weights[i].shape).text,
           printable(command, weights[i].name));
  }
  if (shown < count) printf("  and %d smaller ones; --all lists them\n", count - shown);
  return true;
}

static bool print_devices(Command *command) {
  DeviceNames names = {0};
  if (!command->engine) return true;
  if (!engine_list_devices(command->engine, &command->arena, &names, &command->error)) return false;
  puts("\nDevices");
  for (int i = 0; i < names.count; i++) printf("  %s\n", printable(command, names.items[i]));
  return true;
}

bool show_model(Command *command) {
  if (command->arguments.wants_dot) return draw_model(command);
  const Model *model = command->model;
  const char *wanted = command->arguments.signature;
  const Signature *only = wanted ? model_find_signature(model, wanted, &command->error) : NULL;
  if (wanted && !only) return false;

  printf("%s %s", model_format(model), printable(command, command->arguments.model));
  const Names tags = model_tags(model);
  for (int i = 0; i < tags.count; i++) {
    printf("%s%s", i ? ", " : ", tagged ", printable(command, tags.items[i]));
  }
  putchar('\n');
  if (!model_signature_count(model)) {
    puts("\nIt has no signatures: name the tensors to compute with --output-node.");
  }
  ValueList outputs = {0};
  for (int i = 0; i < model_signature_count(model); i++) {
    const Signature *signature = model_signature_at(model, i);
    if (only && signature != only) continue;
    print_signature(command, signature);
    if (!add_outputs(command, signature, &outputs)) return false;
  }
  return print_ops(command, (Values){outputs.items, outputs.count}) && print_weights(command) &&
         print_devices(command);
}
