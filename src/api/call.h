// One call into the API. It pins its scope and its arguments until the function returns.
//
// Once a call has failed, as it has from the start in a failed scope, these functions give NULL, 0
// or false and leave the first error alone. So a function may make all its checks and test once.
#pragma once

#include <beck/scope.h>

#include "api/ownership.h"
#include "base/float_mode.h"

typedef struct {
  Slot *slot;  // The scope's, or NULL if it is stale.
  Error *error;
  const Interrupt **thread_interrupt;  // Saves finding the thread's variable twice.
  const Interrupt *earlier_interrupt;
  HostFloatMode host_float_mode;
  Array(Slot *) pins;
  Arena arena;  // Freed when the call ends.
  Slot *few_pins[8];
  Tensor memory[48];
} Call;

// Declares `Call *call`.
#define CALL(scope)                                         \
  __attribute__((cleanup(call_end))) Call call_in_progress; \
  Call *const call = call_begin(&call_in_progress, scope)

Call *call_begin(Call *call, beck_scope scope);
void call_end(Call *call);

static inline bool call_ok(const Call *call) { return call->error->code == CODE_OK; }

// Fails the call as an invalid argument unless the condition holds.
#define CHECK(call, condition, ...) \
  (call_ok(call) && ((condition) || FAIL((call)->error, CODE_INVALID_ARGUMENT, __VA_ARGS__)))

static inline bool check_given(Call *call, const void *pointer, const char *what) {
  return CHECK(call, pointer, "%s is NULL", what);
}

// The array may be NULL only when it is empty.
static inline bool check_array(Call *call, const void *items, int count, const char *what) {
  return CHECK(call, count >= 0, "the number of %s is %d", what, count) &&
         CHECK(call, items || !count, "the array of %s is NULL", what);
}

bool check_bytes(Call *call, const void *data, size_t size);
bool check_index(Call *call, int64_t index, int64_t count, const char *what);
bool check_type(Call *call, beck_type type);
bool check_threads(Call *call, int threads);
// Gives nanoseconds through `timeout`.
bool read_timeout(Call *call, double seconds, int64_t *timeout);
bool check_texts(Call *call, const char *const *texts, int count, const char *what);

static inline Bytes borrow_bytes(const void *data, size_t size) {
  return (Bytes){data ? data : "", size};
}

// Fails the call as out of memory unless `pointer` is set, and gives it back.
void *check_memory(Call *call, void *pointer);

// Not zeroed, in the call's arena. The call has not failed.
#define CALL_SCRATCH(call, Type, count) ((Type *)call_scratch(call, (size_t)(count) * sizeof(Type)))

static inline void *call_scratch(Call *call, size_t size) {
  void *memory = arena_alloc_raw(&call->arena, size);
  return memory ? memory : check_memory(call, NULL);
}

// Zeroed, in the call's arena.
#define CALL_NEW(call, Type, count) \
  ((Type *)(call_ok(call) ? check_memory(call, ARENA_NEW(&(call)->arena, Type, count)) : NULL))

// `shape` may be partly unknown.
bool read_shape(Call *call, const beck_shape *shape, Shape *result);
beck_shape public_shape(const Shape *shape);

// Sets the type and the whole shape of a tensor that has no elements yet.
bool describe_tensor(Call *call, beck_type type, const beck_shape *shape, Tensor *tensor);

const char *kind_name(Kind kind);

Slot *pin_any(Call *call, uint64_t id, const char *what);

// For pin, when there is an error to report or the list of pins must grow.
Slot *pin_carefully(Call *call, uint64_t id, Kind kind);

static inline Slot *pin(Call *call, uint64_t id, Kind kind) {
  Slot *slot = call_ok(call) && call->pins.count < call->pins.capacity ? slot_pin(id) : NULL;
  if (slot) call->pins.items[call->pins.count++] = slot;
  return slot && slot->kind == kind ? slot : pin_carefully(call, id, kind);
}

static inline const Operand *pin_operand(Call *call, beck_tensor tensor) {
  const Slot *slot = pin(call, tensor.id, KIND_TENSOR);
  return slot ? &slot->operand : NULL;
}

static inline void *pin_object(Call *call, uint64_t id, Kind kind) {
  const Slot *slot = pin(call, id, kind);
  return slot ? slot->object : NULL;
}

// In the call's arena.
const Operand **pin_operands(Call *call, const beck_tensor *tensors, int count);

// A tensor that has elements. A literal is converted, unless `literal_type` is DT_INVALID.
const Tensor *pin_tensor(Call *call, beck_tensor tensor, DType literal_type);

// A slot for the caller to fill and pass to give_slot, which makes it a handle of the call's scope.
Slot *new_slot(Call *call, Kind kind);
uint64_t give_slot(Call *call, Slot *slot);

// These take over the caller's reference, also when they fail.
uint64_t give_operand(Call *call, Kind kind, Operand *operand);
uint64_t give_object(Call *call, Kind kind, Object *object, const void *part);
beck_tensor give_tensor(Call *call, const Tensor *tensor);

// Adds a reference to what the operand holds.
beck_tensor give_share(Call *call, const Operand *operand);

// These two add a reference to the graph, and give a zeroed handle for no node.
beck_tensor give_value(Call *call, Value value);
beck_node give_node(Call *call, Node *node);

// Takes over bytes from mem_alloc.
beck_buffer give_buffer(Call *call, Bytes bytes);

// Shares the elements of `tensor`, which is NULL if the call has failed.
beck_lease give_lease(Call *call, const Tensor *tensor);

// For functions that fill in an array of handles: zeroes it, if the call has failed.
void zero_on_failure(const Call *call, beck_tensor *handles, int count);

// Opens a scope nested in the call's, which takes over the reference to `recorder`.
beck_scope give_scope(Call *call, Builder *recorder);

// What applies the scope's ops.
Builder *call_builder(Call *call);

// For a function that takes no scope: acts on the object if the handle is open and of this kind.
void visit_object(uint64_t id, Kind kind, void (*visit)(Object *object));
