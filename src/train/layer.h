// Layers, with Keras 3's names, settings and order of weights. A kind of layer is one function,
// which makes its weights the first time that it asks for them.
#pragma once

#include "train/forward.h"
#include "train/settings.h"

enum { MOST_LAYER_OUTPUTS = 8 };

typedef struct Layer Layer;

typedef struct {
  Layer *layer;
  Attrs settings;  // The layer's.
  Forward *forward;
  Sheet *sheet;
  bool is_training;  // The pass's. See also the layer's is_frozen.
  Signals inputs;    // Their ranks are known.
  Term x;            // The first input's value.
  // The outputs come zeroed, and their count as 1.
  Signal outputs[MOST_LAYER_OUTPUTS];
  int output_count;
} LayerCall;

typedef enum {
  LAYER_KEEPS_MASK = 1 << 0,  // Output 0 gets the mask of input 0.
  LAYER_TAKES_MANY = 1 << 1,  // Checks the number of inputs itself. Otherwise it has one.
  LAYER_ANY_TYPE = 1 << 2,    // Otherwise inputs are cast to float32.
} LayerFlags;

typedef struct {
  KindHead head;                  // {"Dense", "units: int >= 1; ..."}
  Term (*call)(LayerCall *call);  // Gives the first output's value. Errors stick to the sheet.
  unsigned flags;
  int variant;  // Tells apart the kinds that share their function.
} LayerKind;

// A file of src/train/layers ends with LAYER_FAMILY(name, kinds), and has a line in layer_kinds.c.
typedef struct {
  const LayerKind *kinds;
  int count;
} LayerFamily;

#define LAYER_FAMILY(name, kinds)         \
  extern const LayerFamily name##_layers; \
  const LayerFamily name##_layers = {kinds, (int)(sizeof(kinds) / sizeof *(kinds))}

const LayerKind *layer_kind_find(const char *name, Error *error);

struct Layer {
  Object object;
  Mutex lock;  // Held while it is connected, which settles its name and makes its weights.
  Arena arena;
  const LayerKind *kind;
  Attrs settings;
  const char *name;  // NULL until it is given one, at the latest by its first network.
  uint64_t seed;     // Of its weights' first values. Set by its first network.
  bool is_placed;    // Its name and seed are settled.
  bool is_frozen;
  WeightList weights;  // In the order that they were asked for.
  // It holds a reference to each of these that is not NULL.
  Object *inner;      // What a kind that is not in the table applies, such as a network.
  Layer *wrapped[2];  // What a wrapper applies.

  // A loader may set these before the layer is first applied.
  bool awaits_values;    // Weights other than states are made without values, for it to fill in.
  bool never_trains;     // Acts as in prediction, even in a training pass.
  const char *obstacle;  // Unless NULL, why it cannot be in a training pass.
};

// What every kind takes after its own settings.
#define COMMON_SETTINGS \
  "activity_regularizer: string = ''; name: string = ''; trainable: bool = true"

// With one reference. `kind` is as for settings_parse: "Dense" or "Dense(10, relu)".
Layer *layer_create(const char *kind, Attrs given, Error *error);
Layer *layer_create_of(const LayerKind *kind, Attrs given, Error *error);

// "MaxPooling2D" gives "max_pooling2d". NULL when out of memory.
char *layer_snake_case(const char *kind, Arena *arena);

// Freezes or thaws the layer and its weights.
void layer_freeze(Layer *layer, bool is_frozen);

// Sets `outputs`, which has room for MOST_LAYER_OUTPUTS, and gives their number: 0 after an error,
// which names the layer.
int layer_apply(Layer *layer, Forward *forward, Signals inputs, Signal *outputs);

// The rest is for a kind's function.

// For a wrapper: layer_apply for a layer that it holds, which it names "wrapper/role" and seeds,
// and whose weights become its own too.
int layer_apply_inner(LayerCall *call, Layer *inner, const char *role, Signals inputs,
                      Signal *outputs);

typedef struct {
  const char *name;  // "kernel"
  Shape shape;
  // For initializer.h and penalty_read. NULL stands for the setting "<name>_initializer", and for
  // "<name>_regularizer" if that is declared.
  const char *initializer, *regularizer;
  WeightRole role;
  const Tensor *value;  // Optional, in place of an initializer.
  const char *subject;  // Optional, in place of the name in those two settings.
} WeightSpec;

// A float32 weight. It fails if the shape is not known, or not that of an earlier call. NULL after
// an error, which the functions of forward.h take.
Weight *layer_weight(LayerCall *call, const WeightSpec *spec);

// Its value: layer_read(call, "kernel", SHAPE(width, units)).
Term layer_read(LayerCall *call, const char *name, Shape shape);

// Adds the bias if "use_bias" is set, and applies "activation".
Term layer_finish(LayerCall *call, Term y, int64_t channels);
#define BIAS_AND_ACTIVATION                                                                    \
  "activation: string = 'linear'; use_bias: bool = true; bias_initializer: string = 'zeros'; " \
  "bias_regularizer: string = ''"
#define KERNEL_AND_BIAS \
  BIAS_AND_ACTIVATION   \
  "; kernel_initializer: string = 'glorot_uniform'; kernel_regularizer: string = ''"

// For the kinds that treat masks in another way since Keras 3.
#define KERAS2_MASKING "keras2_masking: bool = false"

// Adds l1 * sum(|y|) + l2 * sum(y^2), for each sample, to the loss.
void layer_penalize(LayerCall *call, Term y, double l1, double l2);

// A float setting that must be in [0, 1). 0 after an error.
double layer_rate(LayerCall *call, const char *name);

// The seed for one stateless random op, from the layer's state. A layer that draws only in
// training asks in every pass, so that the state exists: outside training this gives NULL.
Term layer_draw_seed(LayerCall *call);

// Keras's dropout. `noise_shape` may be NULL, for that of x.
Term term_dropout(Term x, double rate, Term noise_shape, Term seed);

// Fails the call unless the condition holds, and returns from the kind's function.
#define LAYER_REQUIRE(call, condition, ...)                                                 \
  do {                                                                                      \
    if (!(condition)) return SHEET_FAIL((call)->sheet, CODE_INVALID_ARGUMENT, __VA_ARGS__); \
  } while (0)

// A dimension of the term's static shape. A negative axis counts from the end. UNKNOWN if absent.
int64_t term_dim(Term term, int axis);

// Reads a list setting of `count` positive sizes, or one for all. False after an error.
bool layer_sizes(LayerCall *call, const char *name, int count, int64_t *sizes);
