// What the drop-in's files share. A function that takes a status starts by clearing it.
#pragma once

#include "base/memory.h"
#include "base/text.h"
#include "compat/abi.h"
#include "graph/draft.h"
#include "runtime/config.h"
#include "runtime/eager.h"
#include "runtime/session.h"

// Clears the status, or sets it and returns `failure`, which is empty in a void function.
#define REQUIRE_ARGUMENTS(status, condition, failure)                                        \
  do {                                                                                       \
    error_clear(status);                                                                     \
    if (!(condition)) {                                                                      \
      error_set(status, CODE_INVALID_ARGUMENT, "%s got a NULL argument or a negative count", \
                __func__);                                                                   \
      return failure;                                                                        \
    }                                                                                        \
  } while (0)

// Whether an array that may be NULL has `count` items.
#define HAS(items, count) ((count) == 0 || ((count) > 0 && (items)))

// Starts the name of each function that TF_FinishWhile makes.
#define LOOP_PART "built_while_"

struct TF_OperationDescription {
  OpDraft draft;
  Graph *graph;
  const char *type, *name, *device;
  ValueList inputs;
  NodeList controls;
};

struct TF_SessionOptions {
  SessionConfig config;
  bool is_remote;
};

typedef struct PendingRun PendingRun;

struct TF_Session {
  Session *session;
  Graph *graph;  // The session retains it.
  int64_t timeout;
  atomic_bool is_closed;
  Mutex pending_lock;
  PendingRun *pending_runs;
};

// What eager ops are asked to heed. See executor.c.
typedef struct {
  bool is_async;
  int placement_policy;
} Scheduling;

typedef struct ThreadScheduling ThreadScheduling;

struct TFE_ContextOptions {
  SessionConfig config;
  Scheduling scheduling;
};

struct TFE_Context {
  Eager *eager;
  Library *library;
  Scheduling scheduling;
  Mutex lock;  // Guards the rest.
  Arena arena;
  Map function_counts;  // How often each was added and not yet removed.
  ThreadScheduling *threads;
};

struct TFE_TensorHandle {
  Tensor tensor;
  RefCount references;
};

struct TFE_Op {
  OpDraft draft;
  TFE_Context *context;
  const char *device;
  Array(const Tensor *) inputs;  // Each is the start of a handle that the op holds.
  const Tensor *first_inputs[8];
  uint64_t room[104];  // The arena's first memory, enough for most ops.
};

// Whether a buffer that the caller gives can be read.
static inline bool buffer_is_whole(const TF_Buffer *buffer) {
  return buffer && HAS(buffer->data, buffer->length);
}

static inline Bytes buffer_bytes(const TF_Buffer *buffer) {
  return (Bytes){buffer->data, buffer->length};
}

// Fails unless the buffer is empty, as one that is to be filled must be.
bool buffer_check_empty(const TF_Buffer *buffer, Error *error);

// Hands bytes from mem_alloc to an empty buffer, or frees them and fails.
bool buffer_fill(TF_Buffer *buffer, Bytes bytes, Error *error);

// The same for a message, where NULL stands for a lack of memory.
bool buffer_fill_message(TF_Buffer *buffer, const void *message, Error *error);
TF_Buffer *buffer_of_message(const void *message, Error *error);

bool buffer_fill_copy(TF_Buffer *buffer, Bytes bytes, Error *error);

// Takes over the text. NULL when out of memory.
TF_Buffer *buffer_of_text(Text *text);

void draft_refuse_arguments(OpDraft *draft);

// Has finishing the op fail, unless the arguments of a call without a status are sound. False for a
// NULL draft too, which is what a lack of memory leaves the caller with.
static inline bool draft_takes(OpDraft *draft, bool are_sound) {
  if (draft && !are_sound) draft_refuse_arguments(draft);
  return draft && are_sound;
}

// A line for each operation, which the caller frees with free. NULL when out of memory.
char *graph_describe(const Graph *graph, const char *title, size_t *length);

// Gives a tensor without elements, after checking the type and the shape.
bool tensor_describe(Tensor *tensor, DType type, const int64_t *dims, int rank, Error *error);

// TF_NewTensor, with no copy of memory that is aligned as its type needs.
TF_Tensor *tensor_wrap(DType type, const int64_t *dims, int rank, void *data, size_t length,
                       StorageRelease deallocator, void *context);

// Takes over the tensor's reference, even on failure. The caller may then write to the elements at
// any time, so the engine is told to copy whatever of them it keeps.
TF_Tensor *tensor_hand_over(Tensor *tensor, Error *error);
TF_Tensor *tensor_hand_over_copy(const Tensor *tensor, Error *error);

// The same for the fetches of a run. After a failure every result is NULL.
bool results_hand_over(Tensor *fetches, TF_Tensor **results, int count, Error *error);

// Deletes each, and sets it to NULL.
void results_drop(TF_Tensor **results, int count);

bool session_check_open(const TF_Session *session, Error *error);

// Fails unless something is fetched or run.
bool run_check_purpose(const Endpoints *endpoints, Error *error);

// Checks the arguments of a run, and clears the results and the status.
bool run_begin(const TF_Session *session, const Endpoints *endpoints, TF_Tensor *const *feeds,
               TF_Tensor **results, TF_Status *status);

// Frees the partial run that `link` points to, and has it point to the next.
void pending_run_remove(PendingRun **link);

// Takes over the tensor's reference, even on failure.
TFE_TensorHandle *handle_create(Tensor *tensor, Error *error);

// Clears the status unless the handle is NULL.
static inline bool handle_check(const TFE_TensorHandle *handle, TF_Status *status) {
  error_clear(status);
  return handle || FAIL(status, CODE_INVALID_ARGUMENT, "the tensor handle is NULL");
}

// Fails unless the name, which may be partial or NULL, is spelled as a device's.
bool device_check_spelling(const char *name, Error *error);

// Fails unless the name, which may be partial or NULL, fits the one device.
bool device_check(const char *name, Error *error);

// The one of `args`, the op's inputs or outputs, that has this name.
const ArgDef *argument_find(const OpDef *def, const ArgDef *args, int count, const char *name,
                            Error *error);

// A rank of -1 is unknown, and so is any negative dimension.
bool shape_from_abi(Shape *shape, const int64_t *dims, int rank, Error *error);

// Fails unless the rank is the shape's. `owner` names it in the message.
bool shape_to_abi(const Shape *shape, const char *owner, int64_t *dims, int rank, Error *error);

// The op or the function of this name. Clears the status if there is one.
const OpDef *definition_find(Library *library, const char *name, TF_Status *status);

// Both fail unless it is one of the graph's.
bool operation_check(const Graph *graph, const Node *node, Error *error);
bool output_check(const Graph *graph, TF_Output output, Error *error);

// For the kinds other than ATTR_NONE.
static inline TF_AttrType attr_kind_to_abi(AttrKind kind) {
  return kind == ATTR_FUNCTION ? TF_ATTR_FUNC : (TF_AttrType)(kind - ATTR_STRING);
}
