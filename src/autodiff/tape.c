// The tape.
#include "autodiff/tape.h"

#include "autodiff/replay.h"
#include "autodiff/rule.h"
#include "base/memory.h"
#include "graph/function.h"

typedef struct {
  Builder builder;
  Builder *inner;
  Mutex lock;
  Arena arena;
  History
      history;  // It only grows, and nothing in it moves, so a copy can be read without the lock.
  Map entries;  // From keys.
} Tape;

typedef struct {
  const void *address;
  uint64_t number;
} Key;

typedef struct {
  Key key;
  int place;
  Operand operand;
} Entry;

static void destroy(Object *object) {
  Tape *tape = (Tape *)object;
  for (int i = 0; i < tape->history.values.count; i++)
    operand_release((Operand *)tape->history.values.items[i]);
  arena_free(&tape->arena);
  object_release(&tape->inner->object);
  mutex_destroy(&tape->lock);
  mem_free(tape);
}

static const ObjectKind tape_kind = {"tape", .destroy = destroy};

Builder *tape_inner(const Builder *builder) {
  return builder && builder->object.kind == &tape_kind ? ((const Tape *)builder)->inner : NULL;
}

// Zeroed for a tensor that nothing can ask about.
static Key key_of(const Operand *operand) {
  if (operand->value.node) return (Key){operand->value.node, (uint64_t)operand->value.index};
  const Tensor *tensor = &operand->tensor;
  if (tensor->type != DT_RESOURCE || tensor_count(tensor) != 1) return (Key){NULL, operand->id};
  return (Key){*(Object **)tensor->data, 0};
}

static Bytes key_bytes(const Key *key) { return (Bytes){(const char *)key, sizeof *key}; }

static int find_place(const Tape *tape, const Operand *operand) {
  const Key key = key_of(operand);
  const Entry *entry = map_get(&tape->entries, key_bytes(&key));
  return entry ? entry->place : NOWHERE;
}

// The caller's own memory is copied, since it may change before the gradient is taken.
static bool keep(Operand *kept, const Operand *operand) {
  Error ignored;
  *kept = operand->value.node ? operand_share(operand) : (Operand){.id = operand->id};
  return !operand->tensor.data || tensor_keep(&kept->tensor, &operand->tensor, NULL, &ignored);
}

// NOWHERE when memory runs out.
static int place_of(Tape *tape, const Operand *operand) {
  const int known = find_place(tape, operand), place = tape->history.values.count;
  if (known != NOWHERE) return known;
  Entry *entry = arena_alloc_raw(&tape->arena, sizeof *entry);
  if (!entry || !keep(&entry->operand, operand)) return NOWHERE;
  if (!ARRAY_PUSH(&tape->arena, &tape->history.values, &entry->operand)) {
    operand_release(&entry->operand);
    return NOWHERE;
  }
  entry->key = key_of(operand);
  entry->place = place;
  if (!entry->key.address && !entry->key.number) return place;
  return map_put(&tape->entries, &tape->arena, key_bytes(&entry->key), entry) ? place : NOWHERE;
}

// Those who set ids outside keep the top bit clear.
static uint64_t new_id(void) {
  static _Atomic uint64_t last = (uint64_t)1 << 63;
  return atomic_fetch_add_explicit(&last, 1, memory_order_relaxed);
}

static bool add_step(Tape *tape, Step step, const Operand *const *inputs, const Operand *outputs) {
  int *places = ARENA_NEW(&tape->arena, int, step.input_count + step.output_count);
  if (!places) return false;
  for (int i = 0; i < step.input_count + step.output_count; i++) {
    const Operand *operand = i < step.input_count ? inputs[i] : &outputs[i - step.input_count];
    const bool is_handed_on = i >= step.input_count && operand_tensor(operand)->type == DT_RESOURCE;
    places[i] = place_of(tape, is_handed_on ? &(Operand){0} : operand);
    if (places[i] == NOWHERE) return false;
  }
  step.inputs = places;
  step.outputs = places + step.input_count;
  return ARRAY_PUSH(&tape->arena, &tape->history.steps, step);
}

static void release_library(void *library) { library_release(library); }

static bool record(Tape *tape, const OpRequest *request, const OpResults *results, Error *error) {
  Arena *arena = &tape->arena;
  const OpDef *def = request->def;
  const Tensor **inputs = ARENA_NEW(arena, const Tensor *, request->input_count);
  Attr *bound = arena_alloc_raw(arena, (size_t)def->attr_count * sizeof *bound);
  if (!inputs || !bound) return out_of_memory(error);
  for (int i = 0; i < request->input_count; i++) inputs[i] = operand_tensor(request->inputs[i]);
  if (!op_bind(def, request->attrs, inputs, request->input_count, bound, arena, error))
    return false;
  for (int i = 0; i < def->attr_count; i++) {
    if (!attr_own_value(&bound[i], arena)) return out_of_memory(error);
  }
  const Step step = {.op = def->name,
                     .def = def,
                     .attrs = {bound, def->attr_count},
                     .library = request->library,
                     .input_count = request->input_count,
                     .output_count = results->count};
  return ((!step.library || arena_defer(arena, release_library, library_retain(step.library))) &&
          add_step(tape, step, request->inputs, results->items)) ||
         out_of_memory(error);
}

// A variable is known by itself, so an op that only hands it on is no step.
static bool carries_gradients(const OpRequest *request, const OpResults *results) {
  bool takes = false, gives = false;
  for (int i = 0; i < request->input_count; i++)
    takes |= dtype_has_gradient(operand_tensor(request->inputs[i])->type);
  for (int i = 0; i < results->count; i++) {
    const DType type = operand_tensor(&results->items[i])->type;
    gives |= dtype_has_gradient(type) && type != DT_RESOURCE;
  }
  return takes && gives;
}

static bool run_op_by_op(Builder *tape, const OpRequest *request, OpResults *results,
                         Error *error) {
  Sheet sheet;
  sheet_open(&sheet, tape, error);
  Term *inputs = terms_create(&sheet, request->input_count);
  for (int i = 0; inputs && i < request->input_count; i++)
    inputs[i] = term_of(&sheet, request->inputs[i]);
  const Terms outputs = replay_op(&sheet, request, inputs);
  if (!sheet.has_failed &&
      sheet_check(&sheet, check_output_count(request->def, outputs.count, results->count, error))) {
    for (int i = 0; i < outputs.count; i++)
      results->items[i] = operand_share(&outputs.items[i]->operand);
  }
  return sheet_close(&sheet);
}

static bool apply(Builder *builder, const OpRequest *request, OpResults *results, Error *error) {
  Tape *tape = (Tape *)builder;
  if (replay_opens(request)) return run_op_by_op(builder, request, results, error);
  if (!tape->inner->apply(tape->inner, request, results, error)) return false;
  if (!carries_gradients(request, results)) return true;
  for (int i = 0; i < results->count; i++) {
    if (!results->items[i].id) results->items[i].id = new_id();
  }
  mutex_lock(&tape->lock);
  const bool is_recorded = record(tape, request, results, error);
  mutex_unlock(&tape->lock);
  for (int i = 0; !is_recorded && i < results->count; i++) operand_release(&results->items[i]);
  return is_recorded;
}

Builder *tape_create(Builder *inner, Error *error) {
  Tape *tape = MEM_NEW(Tape, 1);
  if (!tape) return out_of_memory(error), NULL;
  object_init(&tape->builder.object, &tape_kind);
  tape->builder.apply = apply;
  tape->inner = (Builder *)object_retain(&inner->object);
  mutex_init(&tape->lock);
  return &tape->builder;
}

bool tape_record_custom(Builder *tape, const CustomRule *rule, Object *owner,
                        const Operand *const *inputs, int input_count, Operand *outputs,
                        int output_count, Error *error) {
  for (int i = 0; i < output_count; i++) outputs[i].id = new_id();
  const Step step = {.op = "a custom function",
                     .custom = rule,
                     .input_count = input_count,
                     .output_count = output_count};
  bool is_recorded = true;
  for (; is_recorded && tape_inner(tape); tape = tape_inner(tape)) {
    Tape *self = (Tape *)tape;
    mutex_lock(&self->lock);
    is_recorded = object_give_to(object_retain(owner), &self->arena, error) &&
                  add_step(self, step, inputs, outputs);
    mutex_unlock(&self->lock);
  }
  return is_recorded || out_of_memory(error);
}

// `seeds` are as a Question has them.
static bool ask(Sheet *sheet, Tape *tape, Terms ys, const Term *seeds, Terms xs,
                Gradient *gradients) {
  int *places = SHEET_NEW(sheet, int, ys.count + xs.count);
  if (!places) return false;
  mutex_lock(&tape->lock);
  bool has_room = true;
  for (int i = 0; i < ys.count; i++) {  // One of them may be asked for, though no op has used it.
    places[i] = place_of(tape, &ys.items[i]->operand);
    has_room &= places[i] != NOWHERE;
  }
  for (int i = 0; i < xs.count; i++) places[ys.count + i] = find_place(tape, &xs.items[i]->operand);
  const History history = tape->history;
  mutex_unlock(&tape->lock);
  const Question question = {places, places + ys.count, seeds, ys.count, xs.count};
  return sheet_check(sheet, has_room || out_of_memory(sheet->error)) &&
         history_gradients(sheet, &history, &question, gradients);
}

bool tape_gradients(Sheet *sheet, Builder *tape, Terms ys, const Term *seeds, Terms xs,
                    Gradient *gradients) {
  for (int i = 0; i < xs.count; i++) gradients[i] = (Gradient){0};
  Term *weights = terms_create(sheet, ys.count);
  for (int i = 0; weights && i < ys.count; i++)
    weights[i] = seed_for(ys.items[i], seeds ? seeds[i] : NULL);
  return ask(sheet, (Tape *)tape, ys, weights, xs, gradients);
}

void differentiate_expansion(Backward *backward, Expansion expand) {
  Sheet *sheet = backward->sheet;
  const int count = backward->step->input_count;
  Term *inputs = terms_create(sheet, count);
  Term *outputs = terms_create(sheet, backward->step->output_count);
  Builder *outer = sheet->builder,
          *tape = outputs ? sheet_hold(sheet, tape_create(outer, sheet->error)) : NULL;
  if (!tape) return;
  sheet->builder = tape;
  for (int i = 0; i < count; i++)
    inputs[i] = OP("Identity", backward->x[i]);  // Tells repeats apart.
  const int output_count = expand(backward, inputs, outputs);
  sheet->builder = outer;
  ask(sheet, (Tape *)tape, (Terms){outputs, output_count}, backward->dy, (Terms){inputs, count},
      backward->dx);
}
