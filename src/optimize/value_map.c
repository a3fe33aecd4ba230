// What each value of a graph that is being copied has become.
#include "optimize/value_map.h"

#include "base/macros.h"

Values outputs_of(Rewriter *into, Node *node) {
  Value *outputs = node ? REWRITER_NEW(into, Value, node->output_count) : NULL;
  for (int i = 0; outputs && i < node->output_count; i++) outputs[i] = node_output(node, i);
  return (Values){outputs, outputs ? node->output_count : 0};
}

void map_value(Rewriter *into, ValueMap map, Value source, Value copy) {
  Value **outputs = &map[source.node->id];
  if (!*outputs) *outputs = REWRITER_NEW(into, Value, source.node->output_count);
  if (*outputs && !(*outputs)[source.index].node) (*outputs)[source.index] = copy;
}

void map_outputs(Rewriter *into, ValueMap map, Node *source, Values copies) {
  for (int i = 0; i < MIN(copies.count, source->output_count) && !into->failed; i++) {
    map_value(into, map, node_output(source, i), copies.items[i]);
  }
}

Values mapped_values(Rewriter *into, ValueMap map, Values sources) {
  Value *copies = REWRITER_NEW(into, Value, sources.count);
  for (int i = 0; copies && i < sources.count; i++) {
    const Value source = sources.items[i];
    if (source.node && map[source.node->id]) copies[i] = map[source.node->id][source.index];
    if (copies[i].node) continue;
    into->failed =
        !FAIL(into->error, CODE_INVALID_ARGUMENT, "the input '%s' of a loop is not connected",
              source.node ? source.node->name : "");
    return NO_VALUES;
  }
  return (Values){copies, copies ? sources.count : 0};
}
