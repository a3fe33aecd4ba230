// Random numbers. With a seed, they are the ones that TensorFlow gives on a CPU.
#include "ops/random.h"

#include "kernels/random.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/entropy.h"
#include "base/memory.h"
#include "graph/resources.h"
#include "kernels/strided.h"
#include "ops/array/operands.h"
#include "ops/family.h"

enum { ALGORITHM_PHILOX = 1, ALGORITHM_AUTOMATIC = 3 };

// Where an op's stream starts.
typedef enum { SEED_ATTRS, SEED_INPUT, KEY_AND_COUNTER } Seeding;

typedef struct {
  Seeding seeding;
  int seed_input;   // Or the key's, which the counter and the algorithm follow.
  int range_input;  // That of minval, which maxval follows, or 0.
  uint64_t seeds[2];
  // Eager ops have no name. As in TensorFlow, those of one type and attributes share a stream.
  char stream_key[96];
} Params;

// The state of a stateful op.
typedef struct {
  Object object;
  Mutex lock;
  bool is_seeded;
  Philox first, next;
} Stream;

static void destroy_stream(Object *object) {
  mutex_destroy(&((Stream *)object)->lock);
  mem_free(object);
}

static const ObjectKind stream_kind = {"random stream", .destroy = destroy_stream};

static Object *make_stream(const void *context) {
  const uint64_t *seeds = context;
  Stream *stream = MEM_NEW(Stream, 1);
  if (!stream) return NULL;
  object_init(&stream->object, &stream_kind);
  mutex_init(&stream->lock);
  stream->is_seeded = seeds[0] != 0 || seeds[1] != 0;
  stream->first = stream->next = (Philox){seeds[0], {0, seeds[1]}};
  return &stream->object;
}

static bool restart_stream(Object *object, void *context) {
  (void)context;
  Stream *stream = (Stream *)object;
  mutex_lock(&stream->lock);
  stream->next = stream->first;
  stream->is_seeded = stream->first.key != 0 || stream->first.counter[1] != 0;
  mutex_unlock(&stream->lock);
  return true;
}

void random_streams_restart(Resources *resources) {
  resources_visit(resources, &stream_kind, restart_stream, NULL);
}

static bool reserve_blocks(OpCall *call, uint64_t blocks, Philox *philox) {
  const Params *params = call->params;
  Stream *stream =
      (Stream *)resources_get(call->host->resources, &stream_kind, call->name, params->stream_key,
                              make_stream, params->seeds, call->error);
  if (!stream) return false;
  mutex_lock(&stream->lock);
  const bool ok =
      stream->is_seeded || entropy_fill(&stream->next, sizeof stream->next, call->error);
  stream->is_seeded = ok;
  *philox = stream->next;
  stream->next = philox_skip(stream->next, blocks);
  mutex_unlock(&stream->lock);
  return ok;
}

static Philox philox_of_seed(const Tensor *seed) {
  return philox_from_seed((uint64_t)tensor_int(seed, 0), (uint64_t)tensor_int(seed, 1));
}

// A stateful op's next run starts `blocks` further on.
static bool start_stream(OpCall *call, uint64_t blocks, Philox *philox) {
  const Params *params = call->params;
  if (params->seeding == SEED_ATTRS) return reserve_blocks(call, blocks, philox);
  const Tensor *const *inputs = call->inputs + params->seed_input;
  if (params->seeding == SEED_INPUT) {
    *philox = philox_of_seed(inputs[0]);
    return true;
  }
  const int64_t algorithm = tensor_int(inputs[2], 0);
  REQUIRE(call, algorithm == ALGORITHM_PHILOX || algorithm == ALGORITHM_AUTOMATIC,
          "the algorithm is %" PRId64 ", but must be 1 (Philox) or 3 (automatic)", algorithm);
  const uint64_t *key = inputs[0]->data, *counter = inputs[1]->data;
  *philox = (Philox){key[0], {counter[0], counter[1]}};
  return true;
}

static bool check_key_and_counter(OpCall *call, int key) {
  Shape counter;
  if (!input_of_rank(call, key + 1, 1, &counter)) return false;
  REQUIRE(call, counter.dims[0] == UNKNOWN || counter.dims[0] >= 2,
          "the counter has %" PRId64 " elements, but needs 2", counter.dims[0]);
  return operand_of_shape(call, key, &SHAPE(1)) && operand_of_shape(call, key + 2, &(Shape){0});
}

// Finds the seed and the range among the inputs, by their names.
static bool infer_stream(OpCall *call) {
  Params *params = NEW_PARAMS(call, Params);
  for (int i = 0; i < call->input_count; i++) {
    const char *name = call->def->inputs[i].name;
    if (same_text(name, "seed")) {
      params->seeding = SEED_INPUT;
      params->seed_input = i;
      if (!operand_of_shape(call, i, &SHAPE(2))) return false;
    } else if (same_text(name, "key")) {
      params->seeding = KEY_AND_COUNTER;
      params->seed_input = i;
      if (!check_key_and_counter(call, i)) return false;
    } else if (same_text(name, "minval")) {
      params->range_input = i;
      if (!operand_of_shape(call, i, &(Shape){0}) || !operand_of_shape(call, i + 1, &(Shape){0}))
        return false;
    }
  }
  if (params->seeding != SEED_ATTRS) return true;
  params->seeds[0] = (uint64_t)op_attr(call, "seed")->integer;
  params->seeds[1] = (uint64_t)op_attr(call, "seed2")->integer;
  snprintf(params->stream_key, sizeof params->stream_key, "%s %d %d %" PRIx64 " %" PRIx64,
           call->def->name, call->inputs[0]->type, call->outputs[0].type, params->seeds[0],
           params->seeds[1]);
  return true;
}

static bool infer_fill(OpCall *call) {
  return infer_stream(call) && input_as_shape(call, 0, &call->outputs[0].shape);
}

static bool read_range(OpCall *call, int index, Draw *draw) {
  const int64_t low = tensor_int(call->inputs[index], 0),
                high = tensor_int(call->inputs[index + 1], 0);
  draw->lowest = (uint64_t)low;
  draw->range = (uint64_t)high - (uint64_t)low;
  REQUIRE(call, draw->type == DT_UINT64 ? (uint64_t)low < (uint64_t)high : low < high,
          "minval, %.17g, must be below maxval, %.17g", tensor_real(call->inputs[index], 0),
          tensor_real(call->inputs[index + 1], 0));
  return true;
}

static bool run_fill(OpCall *call) {
  const Params *params = call->params;
  const Tensor *output = &call->outputs[0];
  const int64_t count = tensor_count(output);
  Draw draw = {
      .distribution = (Distribution)op_variant(call), .type = output->type, .may_stop = true};
  if (count > 0 && params->range_input > 0 && !read_range(call, params->range_input, &draw))
    return false;
  if (!start_stream(call, (uint64_t)count * RANDOM_BLOCKS_PER_ELEMENT, &draw.philox)) return false;
  random_fill(&draw, output->data, count, call->threads);
  return true;
}

static bool infer_shuffle(OpCall *call) { return infer_stream(call) && infer_same_shape(call); }

static bool run_shuffle(OpCall *call) {
  const Tensor *input = call->inputs[0];
  const int64_t rows = tensor_count(input) > 1 ? input->shape.dims[0] : 1;
  Philox philox;
  if (!start_stream(call, (uint64_t)divide_up(rows - 1, 4), &philox)) return false;
  copy_bytes(call->outputs[0].data, input->data, tensor_size(input), call->threads);
  random_shuffle(philox, call->outputs[0].data, rows, tensor_size(input) / (size_t)rows,
                 &(Pace){0});
  return true;
}

static bool infer_multinomial(OpCall *call) {
  Shape logits;
  if (!infer_stream(call) || !input_of_rank(call, 0, 2, &logits) ||
      !operand_of_shape(call, 1, &(Shape){0})) {
    return false;
  }
  const Tensor *given = input_value(call, 1);
  const int64_t samples = given ? tensor_int(given, 0) : UNKNOWN, classes = logits.dims[1];
  REQUIRE(call, !given || samples >= 0, "num_samples is %" PRId64 ", but must not be negative",
          samples);
  REQUIRE(call, classes != 0 && classes <= INT32_MAX,
          "the logits have %" PRId64 " classes, but need from 1 to 2^31 - 1", classes);
  call->outputs[0].shape = SHAPE(logits.dims[0], samples);
  call->scratch_size = logits.dims[0] > 0 && classes > 0 ? (size_t)classes * sizeof(double) : 0;
  return true;
}

static bool run_multinomial(OpCall *call) {
  const Tensor *logits = call->inputs[0], *output = &call->outputs[0];
  const int64_t rows = output->shape.dims[0], samples = output->shape.dims[1];
  const uint64_t reserved = (uint64_t)(rows * round_up(samples, 4)) * 2 * RANDOM_BLOCKS_PER_ELEMENT;
  Philox philox;
  if (!start_stream(call, reserved, &philox)) return false;
  random_classes(philox, logits->type, logits->data, rows, logits->shape.dims[1], output->type,
                 output->data, samples, call->scratch);
  return true;
}

// These ops give a key and a counter if they take a seed, and then any algorithm.
static bool infer_start(OpCall *call) {
  infer_scalars(call);
  if (call->input_count == 0) return true;
  call->outputs[0].shape = SHAPE(1);
  call->outputs[1].shape = SHAPE(2);
  return operand_of_shape(call, 0, &SHAPE(2));
}

static bool run_start(OpCall *call) {
  const Tensor *last = &call->outputs[call->output_count - 1];
  if (last->type == DT_INT32) *(int32_t *)last->data = ALGORITHM_PHILOX;
  if (call->input_count == 0) return true;
  const Philox philox = philox_of_seed(call->inputs[0]);
  memcpy(call->outputs[0].data, &philox.key, sizeof philox.key);
  memcpy(call->outputs[1].data, philox.counter, sizeof philox.counter);
  return true;
}

#define INDEX "{int32, int64}"
#define WORDS "{int32, int64, uint32, uint64}"
#define SEEDS "seed: int = 0; seed2: int = 0; "
#define KEYED "key: uint64, counter: uint64, alg: int32"
#define RANGE ", minval: dtype, maxval: dtype"
#define TSEED "Tseed: " INDEX " = int64"
#define TSHAPE "Tshape: " INDEX " = int32"
#define CLASSES "output_dtype: " INDEX " = int64"

// The signature and attributes of a floating-point op of each generation.
#define STATEFUL "(shape: T) -> (output: dtype)", SEEDS "dtype: {floats}; T: " INDEX
#define STATELESS                               \
  "(shape: T, seed: Tseed) -> (output: dtype)", \
      "dtype: {floats} = float; T: " INDEX " = int32; " TSEED
#define STATELESS_V2 \
  "(shape: Tshape, " KEYED ") -> (output: dtype)", "dtype: {floats} = float; " TSHAPE

#define DRAWS(distribution, flags) infer_fill, run_fill, OP_ANY_RANK | (flags), distribution

static const Op ops[] = {
    {"RandomUniform" STATEFUL, "Draws floats evenly from [0, 1).",
     DRAWS(RANDOM_UNIFORM, OP_STATEFUL)},
    {"RandomStandardNormal" STATEFUL,
     "Draws from the normal distribution of mean 0 and variance 1.",
     DRAWS(RANDOM_NORMAL, OP_STATEFUL)},
    {"TruncatedNormal" STATEFUL,
     "Draws normally distributed floats, and keeps those between -2 and 2.",
     DRAWS(RANDOM_TRUNCATED_NORMAL, OP_STATEFUL)},
    {"RandomUniformInt(shape: T, minval: Tout, maxval: Tout) -> (output: Tout)",
     SEEDS "Tout: " INDEX "; T: " INDEX, "Draws integers from [minval, maxval).",
     DRAWS(RANDOM_INTEGER, OP_STATEFUL)},
    {"RandomShuffle(value: T) -> (output: T)", SEEDS "T: type", "Shuffles along the first axis.",
     .infer = infer_shuffle, .run = run_shuffle,
     .flags = OP_ANY_RANK | OP_MOVES_ELEMENTS | OP_STATEFUL},
    {"Multinomial(logits: T, num_samples: int32) -> (output: output_dtype)",
     SEEDS "T: realnumbertype; " CLASSES, "Draws classes for each row of logits.",
     .infer = infer_multinomial, .run = run_multinomial, .flags = OP_ANY_RANK | OP_STATEFUL},

    {"StatelessRandomUniform" STATELESS, "Is RandomUniform as a function of a seed.",
     DRAWS(RANDOM_UNIFORM, 0)},
    {"StatelessRandomNormal" STATELESS, "Is RandomStandardNormal as a function of a seed.",
     DRAWS(RANDOM_NORMAL, 0)},
    {"StatelessTruncatedNormal" STATELESS, "Is TruncatedNormal as a function of a seed.",
     DRAWS(RANDOM_TRUNCATED_NORMAL, 0)},
    {"StatelessRandomUniformInt(shape: T, seed: Tseed" RANGE ") -> (output: dtype)",
     "dtype: " INDEX "; T: " INDEX "; " TSEED, "Is RandomUniformInt as a function of a seed.",
     DRAWS(RANDOM_INTEGER, 0)},
    {"StatelessRandomUniformFullInt(shape: T, seed: Tseed) -> (output: dtype)",
     "dtype: " WORDS " = uint64; T: " INDEX " = int32; Tseed: " WORDS " = int64",
     "Draws from all values of an integer type, as a function of a seed.",
     DRAWS(RANDOM_INTEGER, 0)},
    {"StatelessMultinomial(logits: T, num_samples: int32, seed: Tseed) -> (output: output_dtype)",
     "T: realnumbertype; " TSEED "; " CLASSES, "Is Multinomial as a function of a seed.",
     .infer = infer_multinomial, .run = run_multinomial, .flags = OP_ANY_RANK},

    {"StatelessRandomUniformV2" STATELESS_V2,
     "Is RandomUniform as a function of a key and a counter.", DRAWS(RANDOM_UNIFORM, 0)},
    {"StatelessRandomNormalV2" STATELESS_V2,
     "Is RandomStandardNormal as a function of a key and a counter.", DRAWS(RANDOM_NORMAL, 0)},
    {"StatelessTruncatedNormalV2" STATELESS_V2,
     "Is TruncatedNormal as a function of a key and a counter.", DRAWS(RANDOM_TRUNCATED_NORMAL, 0)},
    {"StatelessRandomUniformIntV2(shape: Tshape, " KEYED RANGE ") -> (output: dtype)",
     "dtype: " WORDS "; " TSHAPE, "Is RandomUniformInt as a function of a key and a counter.",
     DRAWS(RANDOM_INTEGER, 0)},
    {"StatelessRandomUniformFullIntV2(shape: Tshape, " KEYED ") -> (output: dtype)",
     "dtype: " WORDS " = uint64; " TSHAPE,
     "Draws from all values of an integer type, as a function of a key and a counter.",
     DRAWS(RANDOM_INTEGER, 0)},
    {"StatelessShuffle(value: T, " KEYED ") -> (output: T)", "T: type",
     "Is RandomShuffle as a function of a key and a counter.", .infer = infer_shuffle,
     .run = run_shuffle, .flags = OP_ANY_RANK | OP_MOVES_ELEMENTS},

    {"StatelessRandomGetKeyCounter(seed: Tseed) -> (key: uint64, counter: uint64)", TSEED,
     "Turns a seed into a key and a counter.", .infer = infer_start, .run = run_start,
     .flags = OP_ANY_RANK},
    {"StatelessRandomGetKeyCounterAlg(seed: Tseed) -> (" KEYED ")", TSEED,
     "Turns a seed into a key, a counter and an algorithm.", .infer = infer_start, .run = run_start,
     .flags = OP_ANY_RANK},
    {"StatelessRandomGetAlg() -> (alg: int32)", "",
     "Gives the number of the best algorithm, which is Philox.", .infer = infer_start,
     .run = run_start, .flags = OP_STATEFUL},
};

OP_FAMILY(random, ops);
