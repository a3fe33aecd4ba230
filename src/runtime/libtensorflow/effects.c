// What a node does beside giving its outputs.
#include "runtime/libtensorflow/effects.h"

#include "graph/foreign_op.h"
#include "graph/function.h"

enum {
  ANYTHING = READS_STATE | HAS_EFFECT | CHANGES_STATE | MAKES_STATE | MAY_WAIT,
  DEEPEST_CALL = 100
};

static bool has_state_among(const ArgDef *args, int count) {
  for (int i = 0; i < count; i++) {
    if (args[i].is_ref || args[i].type == DT_RESOURCE) return true;
  }
  return false;
}

static Effects own_effects(const OpDef *def) {
  if (!def) return ANYTHING;
  if (op_is_foreign(def)) return op_has(def, OP_STATEFUL) ? ANYTHING : 0;
  if (op_calls_functions(def)) return 0;
  const bool has_effect = op_has(def, OP_HAS_EFFECT);
  if (has_state_among(def->inputs, def->input_count))
    return has_effect ? HAS_EFFECT | CHANGES_STATE : op_has(def, OP_STATEFUL) ? READS_STATE : 0;
  if (has_state_among(def->outputs, def->output_count)) return MAKES_STATE;
  return has_effect ? HAS_EFFECT : 0;
}

static Effects effects_at(const Node *node, Library *library, EffectCache *cache, int depth);

static Effects function_effects(const char *name, Attrs attrs, Library *library, EffectCache *cache,
                                int depth) {
  const Function *function = library_find(library, name);
  if (!function || depth > DEEPEST_CALL) return ANYTHING;
  const Bytes key = bytes_of(function_signature(function)->name);
  Effects *known = map_get(&cache->by_function, key);
  if (known) return *known;
  known = ARENA_NEW(&cache->arena, Effects, 1);
  if (!known || !map_put(&cache->by_function, &cache->arena, key, known)) return ANYTHING;
  *known = ANYTHING;  // What a function that calls itself finds.
  Error ignored;
  const Graph *body = function_body(function, attrs, &ignored);
  Effects all = body ? 0 : ANYTHING;
  for (int i = 0; body && i < body->nodes.count; i++)
    all |= effects_at(body->nodes.items[i], library, cache, depth + 1);
  return *known = all;
}

static Effects effects_at(const Node *node, Library *library, EffectCache *cache, int depth) {
  if (node_has(node, OP_IS_FUNCTION))
    return function_effects(node->type, node->attrs, library, cache, depth);
  Effects all = own_effects(node->def);
  for (const Attr *attr = node->attrs.items; attr < node->attrs.items + node->attrs.count; attr++) {
    for (int i = 0; attr->kind == ATTR_FUNCTION && i < (attr->is_list ? attr->count : 1); i++) {
      const FunctionRef *called = &attr->functions[i];
      all |= function_effects(called->name, called->attrs, library, cache, depth);
    }
  }
  return all;
}

Effects node_effects(const Node *node, Library *library, EffectCache *cache) {
  return effects_at(node, library, cache, 0);
}
