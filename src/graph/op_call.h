// What an op's two functions work with.
//
// `infer` checks the inputs and attributes, sets the outputs' shapes (their types are already set,
// and their shapes start out unknown), and leaves in the params all that `run` needs. One function
// serves graph building, where dimensions and values may be unknown, and execution. So it must
// cope with UNKNOWN dimensions, and read values only through input_value. `run` follows only an
// `infer` that had whole shapes and every value it asked for.
//
// `run` may be called many times, and from many threads, for one `infer`. It reads no attribute,
// leaves the params alone, and takes its memory from `scratch`. Outputs whose shapes `infer`
// settled are allocated, with undefined contents; it calls output_allocate for the others. It is
// called for empty outputs too.
#pragma once

#include "graph/op.h"

typedef struct Fence Fence;
typedef struct FileSet FileSet;
typedef struct Resources Resources;

// What is known before a run about the contents of a resource, a list, or an integer vector that
// spells a shape.
typedef struct {
  DType type;      // DT_INVALID when nothing is known.
  bool is_unset;   // No element has been put in the list, so `shape` is only what was declared.
  Shape shape;     // Of the variable, of every element put in the list, or the one spelled.
  int64_t length;  // Of a list, or UNKNOWN.
} Held;

// What the engine lends to an op while it runs.
typedef struct OpHost {
  Resources *resources;  // The session's or the eager context's. See resources.h.
  const FileSet *files;  // NULL stands for the disk.
  StoragePool *pool;     // May be NULL.
  // Runs one of the node's bodies. Takes over the references in `arguments`, even on failure. A
  // result that comes with data is filled. The others get storage, or none on failure.
  bool (*call_body)(OpCall *call, int body, Tensor *arguments, Tensor *results);
  // For ops/file_access.h: the model's limits, and the feeds of this run that are the caller's.
  const Fence *fence;
  const Tensor *const *feeds;
  int feed_count;
} OpHost;

enum { PARAMS_CAPACITY = 1024 };

struct OpCall {
  const Tensor *const *inputs;
  Tensor *outputs;
  void *params;
  void *scratch;       // scratch_size bytes on a cache line, during `run`.
  const OpHost *host;  // NULL while a graph is built.
  Error *error;
  int input_count, output_count;
  int threads;       // For parallel_for. The same in `run` as in the `infer` before it.
  uint32_t donated;  // See input_is_donated.
  const OpDef *def;
  const Attr *attrs;  // As op_bind leaves them.
  const char *name;   // The node's, or "" for an eager op.

  // Only for `infer`, which may set scratch_size and flops.
  const Held *const *input_held;  // Use input_held() and output_hold().
  Held *output_held;
  size_t params_size, scratch_size, view_offset;
  int64_t flops;  // Of one run, for profiles. Worth setting where arithmetic dominates.
  bool lacks_values, is_view;
};

// Fails the op as an invalid argument unless the condition holds. The engine adds the op's name.
#define REQUIRE(call, condition, ...)                                                 \
  do {                                                                                \
    if (!(condition)) return FAIL((call)->error, CODE_INVALID_ARGUMENT, __VA_ARGS__); \
  } while (0)

// Zeroed params, for `infer`. They are moved afterwards, so they must not point into themselves or
// to the inputs. They may point into attributes.
#define NEW_PARAMS(call, Type) \
  ((Type *)new_params(call,    \
                      sizeof(Type) + 0 * sizeof(char[sizeof(Type) <= PARAMS_CAPACITY ? 1 : -1])))

static inline void *new_params(OpCall *call, size_t size) {
  call->params_size = size;
  return memset(call->params, 0, size);
}

static inline int op_variant(const OpCall *call) { return call->def->op.variant; }

// NULL when the op does not declare it: `op_attr(call, "axis")->integer`.
static inline const Attr *op_attr(const OpCall *call, const char *name) {
  return attrs_find((Attrs){call->attrs, call->def->attr_count}, name);
}

// Both are false when the op does not declare the attribute, which helps older spellings of an op.
bool op_flag(const OpCall *call, const char *name);
bool op_attr_is(const OpCall *call, const char *name, const char *text);

static inline const Shape *input_shape(const OpCall *call, int index) {
  return &call->inputs[index]->shape;
}

// For `infer`: the input if its elements are known. Otherwise NULL, and `infer` gives the best
// shapes that it can; it is called again before each run, with the value.
static inline const Tensor *input_value(OpCall *call, int index) {
  if (call->inputs[index]->data) return call->inputs[index];
  call->lacks_values = true;
  return NULL;
}

// The input's shape, which must have this rank. An unknown rank gives unknown dimensions.
bool input_of_rank(OpCall *call, int index, int rank, Shape *shape);

// The shape that an integer vector spells, as far as it is known. Known values must not be
// negative.
bool input_as_shape(OpCall *call, int index, Shape *shape);

// The same for a vector that must have `rank` elements.
bool input_as_shape_of_rank(OpCall *call, int index, int rank, Shape *shape);

// Turns an axis in [-rank, rank) into one in [0, rank), or fails.
bool resolve_axis(OpCall *call, int64_t axis, int rank, int *resolved);

// The `infer` of an op whose outputs all have the shape of its first input, or are scalars.
bool infer_same_shape(OpCall *call);
bool infer_scalars(OpCall *call);

// For `infer`: the outputs are consecutive pieces of input 0 (but see op_viewed_input),
// from this many bytes in. They share its memory, and `run` is not called.
static inline void outputs_view_input(OpCall *call, size_t offset) {
  call->is_view = true;
  call->view_offset = offset;
}

// NULL when nothing is known, as is always so just before a run.
static inline const Held *input_held(const OpCall *call, int index) {
  return call->input_held ? call->input_held[index] : NULL;
}

// Takes NULL too.
static inline void output_hold(OpCall *call, int index, const Held *held) {
  if (call->output_held && held) call->output_held[index] = *held;
}

// For `run`: gives memory to an output whose shape depends on data.
bool output_allocate(OpCall *call, int index, const Shape *shape);

// For `run`: whether nothing else will read this input, so that an op with OP_MAKES_OUTPUTS may
// change it and share it as an output.
static inline bool input_is_donated(const OpCall *call, int index) {
  return index < 32 && (call->donated >> index & 1) &&
         storage_is_private(call->inputs[index]->storage);
}

static inline StoragePool *op_pool(const OpCall *call) {
  return call->host ? call->host->pool : NULL;
}
