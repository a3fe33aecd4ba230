// Op descriptors. An op is declared once, as an Op in its family's file under src/ops:
//
//   {"Split(split_dim: int32, value: T) -> (output: num_split * T)",
//    "num_split: int >= 1; T: type", "Splits a tensor into equal parts along one axis.",
//    .infer = infer_split, .run = run_split, .flags = OP_MOVES_ELEMENTS},
//
// An argument's type is a data type, a type attribute, a list(type) attribute, `N * T` or `Ref(T)`.
// An attribute is `name: kind [>= minimum] [= default]`, where the kind is string, int, float,
// bool, type, shape, tensor, func, a set of types `{float, int32}`, a set of strings `{'SAME',
// 'VALID'}`, or list(kind). These names stand for sets of types, alone or inside braces:
// numbertype, realnumbertype, quantizedtype, floats, integers. Defaults look like 1, 0.5, true,
// 'NHWC', int32, [1, 1]; a shape's is `unknown` or a list of dimensions.
//
// Names that start with an underscore are the engine's own ops.
#pragma once

#include "graph/attr.h"

typedef struct OpCall OpCall;

typedef enum {
  // Gives different results for the same inputs: reads a variable, draws random numbers. It keeps
  // its place among the other stateful ops, and is never folded or merged.
  OP_STATEFUL = 1 << 0,
  // Stateful, and runs even when nothing uses its outputs: assigns, saves, asserts.
  OP_HAS_EFFECT = 1 << 1 | OP_STATEFUL,
  // `infer` copes with inputs of unknown rank. Without this it is skipped for them.
  OP_ANY_RANK = 1 << 2,
  // Looks only at its inputs' shapes, and never at their elements.
  OP_READS_SHAPES = 1 << 3,
  // `run` moves elements of any type as bytes, and writes all of each output. Strings and objects
  // in the outputs are given ownership afterwards.
  OP_MOVES_ELEMENTS = 1 << 4,
  // `infer` and `run` see float32 wherever the caller has float16 or bfloat16.
  OP_WIDENS_HALVES = 1 << 5,
  // `run` sets each output itself, to a tensor with storage. None is allocated for it.
  OP_MAKES_OUTPUTS = 1 << 6,
  // Output 0 may be given the memory of any input of its own shape and type.
  OP_IN_PLACE = 1 << 7,
  // Stands for a function of the graph's library, which has the same name.
  OP_IS_FUNCTION = 1 << 8,
  // Stands for what a run may feed, so it is never a constant in a graph.
  OP_IS_PLACEHOLDER = 1 << 9,
  // Its outputs, when they are views, are pieces of input 1 and not of input 0.
  OP_VIEWS_SECOND_INPUT = 1 << 10,
  // Takes a path, and asks ops/file_access.h before it uses it.
  OP_TOUCHES_FILES = 1 << 20,
} OpFlags;

typedef struct {
  const char *signature;
  const char *attrs;
  const char *summary;          // One sentence, for the reference.
  bool (*infer)(OpCall *call);  // See op_call.h. Without one, the outputs' shapes are unknown.
  bool (*run)(OpCall *call);    // NULL for an op that is always a view, or that passes replace.
  unsigned flags;
  int variant;  // Tells apart the ops that share their functions.
} Op;

typedef struct {
  const char *name;
  DType type;      // DT_INVALID when an attribute gives it.
  int type_attr;   // These three index the op's attributes, or are -1.
  int count_attr;  // The N of `N * T`.
  int types_attr;  // A list(type).
  bool is_ref;
} ArgDef;

typedef struct {
  const char *name;
  AttrKind kind;
  bool is_list, has_minimum, has_default;
  int64_t minimum;         // Of an int, or of a list's length.
  DTypeSet allowed_types;  // 0 allows all.
  const Bytes *allowed_strings;
  int allowed_string_count;
  Attr default_value;
} AttrDef;

// A parsed Op.
typedef struct OpDef {
  const char *name;
  Op op;
  const ArgDef *inputs, *outputs;
  const AttrDef *attrs;
  int input_count, output_count, attr_count;
  // An op that touches files has a twin, which the nodes that are read from a file get. So the mark
  // stays with them wherever they are copied.
  const struct OpDef *confined_twin;
  bool is_confined;
} OpDef;

// Gives NULL for an op that Beck lacks. src/ops/registry.h has the one implementation.
typedef const OpDef *(*OpFinder)(Bytes name);

// Whether an op of this name is the engine's own, and no part of any file.
static inline bool op_is_private(Bytes name) {
  return name.size && name.data[0] == '_' && !bytes_equal(name, bytes_of("_Arg"));
}

static inline bool op_has(const OpDef *def, OpFlags flags) {
  return (def->op.flags & flags) == flags;
}

static inline int op_viewed_input(const OpDef *def) { return op_has(def, OP_VIEWS_SECOND_INPUT); }

static inline bool op_calls_functions(const OpDef *def) {
  for (int i = 0; i < def->attr_count; i++) {
    if (def->attrs[i].kind == ATTR_FUNCTION) return true;
  }
  return op_has(def, OP_IS_FUNCTION);
}

// NULL when the declaration is malformed.
const OpDef *op_parse(const Op *op, Arena *arena, Error *error);

// Fills `bound`, which has room for def->attr_count, with the op's attributes in their declared
// order: those given, then types and counts that the inputs imply, then defaults. Checks them all,
// and the number and types of the inputs. Given attributes that the op does not declare are
// ignored. `bound` borrows from `given` and, for lists of types, from the arena.
bool op_bind(const OpDef *def, Attrs given, const Tensor *const *inputs, int input_count,
             Attr *bound, Arena *arena, Error *error);

// How many tensors an argument stands for, and the type of each.
int arg_length(const ArgDef *arg, const Attr *bound);
DType arg_type(const ArgDef *arg, const Attr *bound, int index);

// The sum of the arguments' lengths.
int args_length(const ArgDef *args, int count, const Attr *bound);

// That sum may overflow until this has passed, as it has after op_bind.
bool args_check_length(const ArgDef *args, int count, const Attr *bound, Error *error);

// The argument that the tensor at `position` belongs to.
const ArgDef *arg_at(const ArgDef *args, const Attr *bound, int position);
