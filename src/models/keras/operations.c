// Functions that were applied to Keras tensors: Keras 3's operations, and Keras 2's TFOpLambda,
// SlicingOpLambda and TensorFlowOpLayer.
#include "base/macros.h"
#include "models/keras/import.h"
#include "models/keras/operands.h"
#include "train/activation.h"
#include "train/layers/axes.h"

enum { MOST_PARAMETERS = 4 };

typedef struct Operation Operation;

typedef struct {
  const char *names;  // In lower case and without underscores, which makes Keras's and TF's alike.
  const char *parameters[MOST_PARAMETERS];  // Each with all the names that it has.
  const char *text;                         // For the function: mostly a formula of a, b and c.
  Term (*apply)(LayerCall *call, const Operation *operation);
} Function;

// It lives in the document, which its layer holds.
struct Operation {
  LayerKind kind;
  const Function *function;
  bool is_tensorflow;  // Its mean of integers is an integer, unlike that of Keras 3.
  const Config *arguments[MOST_PARAMETERS];  // Null where none is given.
};

// NULL where none is given.
static Term argument(LayerCall *call, const Operation *operation, int index) {
  const Config *given = operation->arguments[index];
  return given->kind ? term_of_config(call, given) : NULL;
}

// Those from `first` to before `end` are given one type.
static Term apply_formula(LayerCall *call, const Operation *operation, int first, int end,
                          bool needs_reals) {
  Term terms[3];
  for (int i = 0; i < COUNT_OF(terms); i++) {
    terms[i] = argument(call, operation, i);
    const char *name = operation->function->parameters[i];
    LAYER_REQUIRE(call, terms[i] || !name, "it lacks the argument '%s'", name);
  }
  promote(terms + first, end - first, needs_reals);
  return term_math(operation->function->text, "a, b, c", (Terms){terms, 3}, NO_ATTRS);
}

static Term as_given(LayerCall *call, const Operation *op) {
  return apply_formula(call, op, 0, 0, false);
}
static Term on_numbers(LayerCall *call, const Operation *op) {
  return apply_formula(call, op, 0, 3, false);
}
static Term on_reals(LayerCall *call, const Operation *op) {
  return apply_formula(call, op, 0, 3, true);
}
static Term choose(LayerCall *call, const Operation *op) {
  return apply_formula(call, op, 1, 3, false);
}

static Term subject(LayerCall *call, const Operation *operation) {
  return term_of_config(call, operation->arguments[0]);
}

static Term on_bools(LayerCall *call, const Operation *operation) {
  const Term a = term_cast(subject(call, operation), DT_BOOL),
             second = argument(call, operation, 1);
  const Term b = second ? term_cast(second, DT_BOOL) : NULL;
  return MATH(operation->function->text, a, b);
}

static Term activate(LayerCall *call, const Operation *operation) {
  return term_activate(term_cast(subject(call, operation), DT_FLOAT), operation->function->text);
}

static Term leaky_relu(LayerCall *call, const Operation *operation) {
  const Config *slope = operation->arguments[1];
  return OP_WITH("LeakyRelu", ATTRS(float_attr("alpha", slope->kind ? (float)slope->real : 0.2F)),
                 subject(call, operation));
}

static Term gelu(LayerCall *call, const Operation *operation) {
  return term_activate(subject(call, operation),
                       operation->arguments[1]->integer ? "gelu(true)" : "gelu");
}

static Term along_axis(LayerCall *call, const Operation *operation) {
  const Term x = subject(call, operation);
  const int last = term_static_rank(x) - 1;
  const int axis =
      operation->arguments[1]->kind ? term_axis(x, operation->arguments[1]->integer) : last;
  LAYER_REQUIRE(call, operation->arguments[1]->kind != CONFIG_LIST, "it takes only one axis");
  return term_move_axis(OP(operation->function->text, term_move_axis(x, axis, last)), last, axis);
}

// All, if none is given.
static Term axes_of(LayerCall *call, const Operation *operation, Term x) {
  const Term given = argument(call, operation, 1);
  return given ? given : MATH("Range(0, rank(x), 1)", x);
}

static Term reduce(LayerCall *call, const Operation *operation) {
  const char *op = operation->function->text;
  Term x = subject(call, operation);
  if (is_among(op, "Any All")) {
    x = term_cast(x, DT_BOOL);
  } else if (term_type(x) == DT_BOOL) {
    x = term_cast(x, DT_INT32);
  }
  if (same_text(op, "Mean") && !operation->is_tensorflow) promote(&x, 1, true);
  return OP_WITH(op, ATTRS(bool_attr("keep_dims", operation->arguments[2]->integer)), x,
                 axes_of(call, operation, x));
}

static Term normalize(LayerCall *call, const Operation *operation) {
  const Term x = subject(call, operation);
  return term_unit_length(x, axes_of(call, operation, x), 1e-6);
}

static Term cast(LayerCall *call, const Operation *operation) {
  const Config *given = operation->arguments[1];
  Term x = subject(call, operation);
  const DType type = given->kind ? dtype_from_name(bytes_of(given->text)) : term_type(x);
  LAYER_REQUIRE(call, type, "there is no type '%s'", given->text);
  x = term_cast(x, type);
  return MATH(operation->function->text, x);
}

static Term shape_of(LayerCall *call, const Operation *operation) {
  return term_cast(term_shape(subject(call, operation)),
                   same_text(operation->arguments[1]->text, "int64") ? DT_INT64 : DT_INT32);
}

static Term join(LayerCall *call, const Operation *operation) {
  const Config *list = operation->arguments[0];
  const int64_t axis = operation->arguments[1]->integer;
  LAYER_REQUIRE(call, list->kind == CONFIG_LIST && list->count && !list->input, "it takes a list");
  Term *parts = terms_create(call->sheet, list->count);
  if (!parts) return call->x;
  for (int i = 0; i < list->count; i++) parts[i] = term_of_config(call, &list->items[i]);
  promote(parts, list->count, false);
  return operation->function->text
             ? term_op("Pack", (Terms){parts, list->count}, ATTRS(int_attr("axis", axis)))
             : term_concatenate((Terms){parts, list->count}, axis);
}

static Term split(LayerCall *call, const Operation *operation) {
  const Config *count = operation->arguments[1];
  LAYER_REQUIRE(call, count->integer >= 1 && count->integer <= MOST_LAYER_OUTPUTS,
                "only a split into 1 to %d equal parts is supported", MOST_LAYER_OUTPUTS);
  const Term first =
      OP_WITH("Split", ATTRS(int_attr("num_split", count->integer)),
              term_int(call->sheet, operation->arguments[2]->integer), subject(call, operation));
  call->output_count = (int)count->integer;
  for (int i = 1; i < call->output_count; i++) call->outputs[i].value = term_output(first, i);
  return first;
}

static Term squeeze(LayerCall *call, const Operation *operation) {
  const Config *given = operation->arguments[1];
  const bool is_list = given->kind == CONFIG_LIST;
  const int count = is_list ? MIN(given->count, MAX_RANK) : given->kind != CONFIG_NULL;
  int64_t axes[MAX_RANK];
  for (int i = 0; i < count; i++) axes[i] = (is_list ? &given->items[i] : given)->integer;
  return OP_WITH("Squeeze", ATTRS(ints_attr("squeeze_dims", axes, count)),
                 subject(call, operation));
}

static Term transpose(LayerCall *call, const Operation *operation) {
  const Term x = subject(call, operation), order = argument(call, operation, 1);
  return MATH(order ? "Transpose(x, order)" : "Transpose(x, Range(rank(x) - 1, -1, -1))", x, order);
}

static Term multiply_matrices(LayerCall *call, const Operation *operation) {
  return OP_WITH("BatchMatMulV2",
                 ATTRS(bool_attr("adj_x", operation->arguments[2]->integer),
                       bool_attr("adj_y", operation->arguments[3]->integer)),
                 subject(call, operation), term_of_config(call, operation->arguments[1]));
}

static Term get_item(LayerCall *call, const Operation *operation) {
  return term_at_key(call, subject(call, operation), operation->arguments[1]);
}

#define X "x x1 a input input_tensor tensor value features logits"
#define PAIR \
  { X, "y x2 b bias" }
#define REDUCTION \
  { X, "axis", "keepdims" }

static const Function functions[] = {
    {"add addv2 biasadd", PAIR, "a + b", on_numbers},
    {"subtract sub", PAIR, "a - b", on_numbers},
    {"multiply mul", PAIR, "a * b", on_numbers},
    {"divide truedivide truediv realdiv", PAIR, "a / b", on_reals},
    {"floordivide floordiv", PAIR, "FloorDiv(a, b)", on_numbers},
    {"mod floormod", PAIR, "FloorMod(a, b)", on_numbers},
    {"power pow", PAIR, "Pow(a, b)", on_numbers},
    {"maximum", PAIR, "Maximum(a, b)", on_numbers},
    {"minimum", PAIR, "Minimum(a, b)", on_numbers},
    {"squareddifference", PAIR, "SquaredDifference(a, b)", on_numbers},
    {"equal eq", {X " self", "y x2 other"}, "a == b", on_numbers},
    {"notequal ne", {X " self", "y x2 other"}, "a != b", on_numbers},
    {"less", PAIR, "a < b", on_numbers},
    {"lessequal", PAIR, "a <= b", on_numbers},
    {"greater", PAIR, "a > b", on_numbers},
    {"greaterequal", PAIR, "a >= b", on_numbers},
    {"logicaland", PAIR, "LogicalAnd(a, b)", on_bools},
    {"logicalor", PAIR, "LogicalOr(a, b)", on_bools},
    {"logicalnot", {X}, "LogicalNot(a)", on_bools},
    {"where", {"condition", "x x1", "y x2"}, "SelectV2(a, b, c)", choose},
    {"clip clipbyvalue",
     {X " t", "x_min clip_value_min", "x_max clip_value_max"},
     "Minimum(Maximum(a, b), c)",
     on_numbers},
    {"negative neg", {X}, "-a", as_given},
    {"abs absolute", {X}, "Abs(a)", as_given},
    {"sign", {X}, "Sign(a)", as_given},
    {"square", {X}, "Square(a)", as_given},
    {"sqrt", {X}, "Sqrt(a)", on_reals},
    {"rsqrt", {X}, "Rsqrt(a)", on_reals},
    {"reciprocal", {X}, "Reciprocal(a)", on_reals},
    {"exp", {X}, "Exp(a)", on_reals},
    {"log", {X}, "Log(a)", on_reals},
    {"log1p", {X}, "Log1p(a)", on_reals},
    {"sin", {X}, "Sin(a)", on_reals},
    {"cos", {X}, "Cos(a)", on_reals},
    {"erf", {X}, "Erf(a)", on_reals},
    {"floor", {X}, "Floor(a)", on_reals},
    {"ceil", {X}, "Ceil(a)", on_reals},
    {"identity converttotensor", {X}, "a", as_given},
    {"stopgradient", {X " variable"}, "StopGradient(a)", as_given},
    {"tanh", {X}, "tanh", activate},
    {"sigmoid", {X}, "sigmoid", activate},
    {"hardsigmoid", {X}, "hard_sigmoid", activate},
    {"relu", {X}, "relu", activate},
    {"relu6", {X}, "relu6", activate},
    {"selu", {X}, "selu", activate},
    {"silu swish", {X}, "silu", activate},
    {"hardsilu", {X}, "hard_silu", activate},
    {"softplus", {X}, "softplus", activate},
    {"softsign", {X}, "softsign", activate},
    {"leakyrelu", {X, "negative_slope alpha"}, NULL, leaky_relu},
    {"gelu", {X, "approximate"}, NULL, gelu},
    {"softmax", {X, "axis"}, "Softmax", along_axis},
    {"logsoftmax", {X, "axis"}, "LogSoftmax", along_axis},
    {"sum reducesum", REDUCTION, "Sum", reduce},
    {"mean reducemean", REDUCTION, "Mean", reduce},
    {"prod reduceprod", REDUCTION, "Prod", reduce},
    {"max amax reducemax", REDUCTION, "Max", reduce},
    {"min amin reducemin", REDUCTION, "Min", reduce},
    {"any reduceany", REDUCTION, "Any", reduce},
    {"all reduceall", REDUCTION, "All", reduce},
    {"l2normalize", {X, "axis"}, NULL, normalize},
    {"cast", {X, "dtype"}, "x", cast},
    {"zeroslike", {X, "dtype"}, "ZerosLike(x)", cast},
    {"oneslike", {X, "dtype"}, "OnesLike(x)", cast},
    {"shape", {X, "out_type"}, NULL, shape_of},
    {"reshape", {X, "newshape shape"}, "Reshape(a, Reshape(b, [-1]))", as_given},
    {"expanddims", {X, "axis"}, "ExpandDims(a, b)", as_given},
    {"broadcastto", {X, "shape"}, "BroadcastTo(a, b)", as_given},
    {"tile", {X, "repeats multiples"}, "Tile(a, b)", as_given},
    {"pad", {X, "paddings pad_width"}, "Pad(a, b)", as_given},
    {"squeeze", {X, "axis"}, NULL, squeeze},
    {"transpose", {X, "axes perm"}, NULL, transpose},
    {"concatenate concat", {"xs x values", "axis"}, NULL, join},
    {"stack", {"x xs values", "axis"}, "Pack", join},
    {"split", {X, "indices_or_sections num_or_size_splits", "axis"}, NULL, split},
    {"matmul", {X, "x2 b", "transpose_a", "transpose_b"}, NULL, multiply_matrices},
    {"getitem", {X, "key slice_spec"}, NULL, get_item},
};

// "tf.math.reduce_mean" is found as "reducemean". NULL when absent.
static const Function *find_function(const char *name) {
  // These have their own meanings for the same names.
  if (strstr(name, "keras.") || strstr(name, "experimental.") || strstr(name, "sparse.") ||
      strstr(name, "strings.") || strstr(name, "image.")) {
    return NULL;
  }
  char plain[32] = {0};
  size_t size = 0;
  for (name = strrchr(name, '.') ? strrchr(name, '.') + 1 : name; *name && size + 1 < sizeof plain;
       name++) {
    if (*name != '_') plain[size++] = (char)(*name | 0x20);
  }
  for (int i = 0; i < COUNT_OF(functions); i++) {
    if (is_among(plain, functions[i].names)) return &functions[i];
  }
  return NULL;
}

bool is_operation(const Config *entry, const Config *positional) {
  const char *name = config_text(entry, "class_name"), *module = config_text(entry, "module");
  if (is_among(name, "TFOpLambda SlicingOpLambda TensorFlowOpLayer")) return true;
  if (*module)
    return strncmp(module, "keras.src.ops.", 14) == 0 || strncmp(module, "keras.ops", 9) == 0;
  // An .h5 file names no modules. Only a layer is trainable or not, though some merging layers do
  // not say so: they take one list.
  const bool merges = is_among(name, "Add Subtract Multiply Maximum Minimum") &&
                      positional->count == 1 && config_at(positional, 0)->kind == CONFIG_LIST;
  return !merges && !config_get(config_get(entry, "config"), "trainable")->kind &&
         config_get(config_at(config_get(entry, "inbound_nodes"), 0), "args")->kind &&
         find_function(name);
}

static Term call_operation(LayerCall *call) {
  const Operation *operation = (const Operation *)call->layer->kind;
  return operation->function->apply(call, operation);
}

// What is left out must be at its default.
static bool bind_named(Operation *operation, const Config *named, Error *error) {
  for (int i = 0; i < named->count; i++) {
    const Config *item = &named->items[i];
    bool is_known =
        !item->kind || (item->kind == CONFIG_FLAG && !item->integer) ||
        is_among(item->key, "name trainable function") ||
        (same_text(item->key, "constant_values") && config_is_number(item) && item->real == 0) ||
        is_among(item->text, "float32 constant CONSTANT NHWC") || config_get(item, "module")->kind;
    for (int p = 0; p < MOST_PARAMETERS && operation->function->parameters[p]; p++) {
      if (!is_among(item->key, operation->function->parameters[p])) continue;
      is_known = true;
      if (operation->arguments[p]->kind) continue;
      operation->arguments[p] = item;
      break;
    }
    if (!is_known) {
      return FAIL(error, CODE_UNIMPLEMENTED, "its argument '%s' is not supported: " WAY_OUT,
                  item->key);
    }
  }
  return true;
}

static bool bind_positional(Operation *operation, const Config *positional, Error *error) {
  for (int i = 0; i < positional->count; i++) {
    if (i < MOST_PARAMETERS && operation->function->parameters[i]) {
      operation->arguments[i] = &positional->items[i];
    } else if (positional->items[i].kind) {
      return FAIL(error, CODE_UNIMPLEMENTED, "it has more arguments than are supported: " WAY_OUT);
    }
  }
  return true;
}

// A TensorFlowOpLayer has a NodeDef, whose inputs are constants or else the tensors in turn.
static bool bind_node(Operation *operation, const Config *config, const Config *tensors,
                      Error *error) {
  const Config *node = config_get(config, "node_def"), *attrs = config_get(node, "attr");
  const int count = config_get(node, "input")->count;
  for (int i = 0, next = 0; i < count; i++) {
    if (i == MOST_PARAMETERS || !operation->function->parameters[i]) {
      return FAIL(error, CODE_UNIMPLEMENTED, "it has more inputs than are supported: " WAY_OUT);
    }
    const Config *constant =
        config_get(config_get(config, "constants"), (const char[]){(char)('0' + i), 0});
    operation->arguments[i] = constant->kind ? constant : config_at(tensors, next++);
  }
  for (int i = 0; i < attrs->count; i++) {
    const Config *attr = &attrs->items[i];
    if (same_text(attr->key, "keep_dims")) {
      operation->arguments[2] = config_get(attr, "b");
    } else if (!is_among(attr->key, "T Tidx Tshape Tdim Tperm Tmultiples Tpaddings _cloned") &&
               !same_text(config_text(attr, "s"), "TkhXQw==")) {  // "NHWC"
      return FAIL(error, CODE_UNIMPLEMENTED, "its attribute '%s' is not supported: " WAY_OUT,
                  attr->key);
    }
  }
  return true;
}

Layer *import_operation(Import *import, const Config *entry, const Config *positional,
                        const Config *named) {
  Error *error = import->error;
  const Config *config = config_get(entry, "config"), *node = config_get(config, "node_def");
  const char *name = node->kind ? config_text(node, "op") : config_text(config, "function");
  if (!*name) name = config_text(entry, "class_name");
  Operation *operation = ARENA_NEW(&import->document->arena, Operation, 1);
  if (!operation) return out_of_memory(error), NULL;
  const unsigned flags = LAYER_TAKES_MANY | LAYER_ANY_TYPE;
  *operation = (Operation){{{"Operation", ""}, call_operation, .flags = flags},
                           find_function(name),
                           .is_tensorflow = import->is_keras2};
  if (!operation->function) {
    error_set(error, CODE_UNIMPLEMENTED, "the function '%s' is not supported: " WAY_OUT, name);
    return NULL;
  }
  for (int i = 0; i < MOST_PARAMETERS; i++) operation->arguments[i] = config_get(config, "");
  const bool is_bound = node->kind ? bind_node(operation, config, positional->items, error)
                                   : bind_positional(operation, positional, error) &&
                                         bind_named(operation, named, error) &&
                                         bind_named(operation, config, error);
  Layer *layer = is_bound ? layer_create_of(&operation->kind, NO_ATTRS, error) : NULL;
  if (layer) layer->inner = object_retain(&import->document->object);
  return object_give_to((Object *)layer, import->arena, error) ? layer : NULL;
}
