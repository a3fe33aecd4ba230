// One call into the API.
#include "api/call.h"

#include <inttypes.h>

#include "base/macros.h"

// A callback's calls belong to the call around them, and keep its deadline.
static void heed_interrupt(Call *call, Family *family) {
  Interrupt *interrupt = &family->interrupt;
  call->thread_interrupt = &current_interrupt;
  call->earlier_interrupt = *call->thread_interrupt;
  *call->thread_interrupt = interrupt;
  if (!family->timeout && !interrupt_is_cancelled(interrupt)) return;
  if (call->earlier_interrupt != interrupt) interrupt->deadline = deadline_after(family->timeout);
  if (call_ok(call) &&
      (call->earlier_interrupt == interrupt || interrupt_is_cancelled(interrupt))) {
    interrupt_check(interrupt, call->error);
  }
}

Call *call_begin(Call *call, beck_scope scope) {
  static const Error stale_scope = {(Code)BECK_INVALID_HANDLE,
                                    "invalid handle: the scope is closed, or could not be opened"};
  Slot *slot = slot_pin(scope.id);
  if (slot && slot->kind != KIND_SCOPE) {
    unpin(slot);
    slot = NULL;
  }
  call->slot = slot;
  call->error = slot ? &slot->scope.family->error : (Error *)&stale_scope;
  call->pins.items = call->few_pins;
  call->pins.count = 0;
  call->pins.capacity = COUNT_OF(call->few_pins);
  call->arena.next = (char *)call->memory;
  call->arena.end = call->arena.next + sizeof call->memory;
  call->arena.blocks = NULL;
  call->arena.cleanups = NULL;
  hold_host_float_mode(&call->host_float_mode);
  if (slot) heed_interrupt(call, slot->scope.family);
  return call;
}

void call_end(Call *call) {
  for (int i = 0; i < call->pins.count; i++) unpin(call->pins.items[i]);
  if (call->arena.blocks || call->arena.cleanups) arena_free(&call->arena);
  release_host_float_mode(&call->host_float_mode);
  if (!call->slot) return;
  *call->thread_interrupt = call->earlier_interrupt;
  unpin(call->slot);
}

bool check_bytes(Call *call, const void *data, size_t size) {
  return CHECK(call, data || !size, "the data is NULL, but its size is %zu", size);
}

bool check_index(Call *call, int64_t index, int64_t count, const char *what) {
  return call_ok(call) &&
         ((index >= 0 && index < count) ||
          FAIL(call->error, CODE_OUT_OF_RANGE, "there is no %s %" PRId64 ": the count is %" PRId64,
               what, index, count));
}

bool check_type(Call *call, beck_type type) {
  return CHECK(call, dtype_is_valid(type), "%d is not the code of a data type", (int)type);
}

bool check_threads(Call *call, int threads) {
  return CHECK(call, threads >= 0, "the number of threads is %d, but must be 0 or more", threads);
}

bool read_timeout(Call *call, double seconds, int64_t *timeout) {
  if (!CHECK(call, seconds >= 0, "the time-out is %g seconds", seconds)) return false;
  // Thirty years are as good as for ever, and do not overflow.
  *timeout = seconds > 0 ? 1 + (int64_t)(1e9 * MIN(seconds, 1e9)) : 0;
  return true;
}

bool check_texts(Call *call, const char *const *texts, int count, const char *what) {
  for (int i = 0; check_array(call, texts, count, what) && i < count; i++) {
    if (!CHECK(call, texts[i], "item %d of the %s is NULL", i, what)) break;
  }
  return call_ok(call);
}

void *check_memory(Call *call, void *pointer) {
  if (!pointer && call_ok(call)) out_of_memory(call->error);
  return pointer;
}

bool read_shape(Call *call, const beck_shape *shape, Shape *result) {
  if (shape->rank == UNKNOWN) *result = shape_unknown(UNKNOWN);
  return CHECK(call, shape->rank >= UNKNOWN, "a shape cannot have the rank %d", shape->rank) &&
         (shape->rank == UNKNOWN || shape_from_dims(result, shape->dims, shape->rank, call->error));
}

beck_shape public_shape(const Shape *shape) {
  _Static_assert((int)BECK_MAX_RANK == MAX_RANK, "the two shapes hold the same");
  beck_shape result = {.rank = shape->rank};
  for (int i = 0; i < shape->rank; i++) result.dims[i] = shape->dims[i];
  return result;
}

const char *kind_name(Kind kind) {
  static const char *const names[] = {
      [KIND_TENSOR] = "tensor",       [KIND_BUFFER] = "buffer",   [KIND_LEASE] = "lease",
      [KIND_VARIABLE] = "variable",   [KIND_NODE] = "node",       [KIND_MODEL] = "model",
      [KIND_FUNCTION] = "function",   [KIND_GRAPH] = "graph",     [KIND_SESSION] = "session",
      [KIND_RUNNER] = "runner",       [KIND_LAYER] = "layer",     [KIND_NETWORK] = "network",
      [KIND_OPTIMIZER] = "optimizer", [KIND_TRAINER] = "trainer", [KIND_SCOPE] = "scope"};
  return names[kind];
}

Slot *pin_any(Call *call, uint64_t id, const char *what) {
  if (!call_ok(call)) return NULL;
  Slot *slot = slot_pin(id);
  if (!slot) {
    error_set(call->error, (Code)BECK_INVALID_HANDLE,
              id ? "invalid handle: the %s has been closed, by itself or with its scope"
                 : "invalid handle: the %s was never set, or the call that gave it failed",
              what);
    return NULL;
  }
  if (ARRAY_PUSH(&call->arena, &call->pins, slot)) return slot;
  unpin(slot);
  return check_memory(call, NULL);
}

Slot *pin_carefully(Call *call, uint64_t id, Kind kind) {
  Slot *slot = pin_any(call, id, kind_name(kind));
  if (!slot || slot->kind == kind) return slot;
  error_set(call->error, (Code)BECK_INVALID_HANDLE, "invalid handle: a %s was given for a %s",
            kind_name(slot->kind), kind_name(kind));
  return NULL;
}

const Operand **pin_operands(Call *call, const beck_tensor *tensors, int count) {
  const Operand **operands =
      check_array(call, tensors, count, "tensors") ? CALL_NEW(call, const Operand *, count) : NULL;
  for (int i = 0; operands && i < count; i++) operands[i] = pin_operand(call, tensors[i]);
  return call_ok(call) ? operands : NULL;
}

const Tensor *pin_tensor(Call *call, beck_tensor tensor, DType literal_type) {
  const Operand *operand = pin_operand(call, tensor);
  if (!operand || (operand->value.node && !operand_check_at_hand(operand, call->error)))
    return NULL;
  if (operand->is_literal)
    operand = operand_as_type(operand, literal_type, &call->arena, call->error);
  return operand ? &operand->tensor : NULL;
}

Slot *new_slot(Call *call, Kind kind) {
  Slot *slot = call_ok(call) ? check_memory(call, slot_allocate(call->slot->scope.shard)) : NULL;
  if (slot) slot->kind = kind;
  return slot;
}

uint64_t give_slot(Call *call, Slot *slot) {
  if (slot->kind == KIND_TENSOR && !slot->operand.id) slot->operand.id = slot_id(slot) & INT64_MAX;
  if (scope_adopt(call->slot, slot)) return slot_open(slot);
  slot_destroy(slot);
  out_of_memory(call->error);
  return 0;
}

uint64_t give_operand(Call *call, Kind kind, Operand *operand) {
  Slot *slot = new_slot(call, kind);
  if (!slot) {
    operand_release(operand);
    return 0;
  }
  slot->operand = *operand;
  return give_slot(call, slot);
}

uint64_t give_object(Call *call, Kind kind, Object *object, const void *part) {
  Slot *slot = new_slot(call, kind);
  if (!slot) {
    object_release(object);
    return 0;
  }
  slot->object = object;
  slot->part = part;
  return give_slot(call, slot);
}

beck_tensor give_tensor(Call *call, const Tensor *tensor) {
  Slot *slot = new_slot(call, KIND_TENSOR);
  if (!slot) {
    storage_release(tensor->storage);
    return (beck_tensor){0};
  }
  slot->operand.tensor = *tensor;
  operand_hold_tensor(&slot->operand);
  return (beck_tensor){give_slot(call, slot)};
}

beck_tensor give_share(Call *call, const Operand *operand) {
  Operand share = operand_share(operand);
  return (beck_tensor){give_operand(call, KIND_TENSOR, &share)};
}

static uint64_t give_graph_part(Call *call, Kind kind, Value value) {
  if (!value.node) return 0;
  Operand operand = operand_of_value(value);
  return give_operand(call, kind, &operand);
}

beck_tensor give_value(Call *call, Value value) {
  return (beck_tensor){give_graph_part(call, KIND_TENSOR, value)};
}

beck_node give_node(Call *call, Node *node) {
  return (beck_node){give_graph_part(call, KIND_NODE, node_output(node, 0))};
}

void zero_on_failure(const Call *call, beck_tensor *handles, int count) {
  for (int i = 0; !call_ok(call) && handles && i < count; i++) handles[i].id = 0;
}

void visit_object(uint64_t id, Kind kind, void (*visit)(Object *object)) {
  Slot *slot = slot_pin(id);
  if (!slot) return;
  if (slot->kind == kind) visit(slot->object);
  unpin(slot);
}
