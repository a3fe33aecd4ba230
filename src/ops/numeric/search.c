// Ops that look values up by their order.
#include "base/pace.h"
#include "base/parallel.h"
#include "kernels/order.h"
#include "ops/array/operands.h"
#include "ops/family.h"
#include "ops/reduction/common.h"

enum { TILE = 256, SEARCH_CYCLES = 30 };

// How many of the sorted keys are below `key`, or with `counts_equal` not above it. They
// are read with the bits of `flip` inverted.
static int64_t rank_among(const uint64_t *keys, uint64_t flip, int64_t count, uint64_t key,
                          bool counts_equal) {
  int64_t first = 0;
  while (count > 0) {
    const int64_t half = count / 2;
    const uint64_t middle = keys[first + half] ^ flip;
    first += -(int64_t)((middle < key) | (counts_equal & (middle == key))) & (count - half);
    count = half;
  }
  return first;
}

// The scratch holds rows of sorted keys, and each serves `width` consecutive values.
typedef struct {
  int64_t length, width;
} Search;

// Rows of int64 need no scratch, so a few values cost little.
static bool searches_in_place(const OpCall *call) { return call->inputs[0]->type == DT_INT64; }

static void search_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const OpCall *call = context;
  const Search *search = call->params;
  const Tensor *values = call->inputs[call->input_count - 1];
  const bool is_float = dtype_in(values->type, DTYPES_FLOAT);
  const uint64_t *rows = searches_in_place(call) ? call->inputs[0]->data : call->scratch;
  const uint64_t flip = searches_in_place(call) ? ORDER_SIGN_BIT : 0;
  uint64_t keys[TILE];
  Pace pace = {0};
  while (begin < end && keeps_going(&pace, (int64_t)SEARCH_CYCLES * TILE)) {
    const int64_t row = begin / search->width;
    const int64_t count = MIN(MIN(end, (row + 1) * search->width) - begin, TILE);
    const uint64_t *sorted = rows + row * search->length;
    order_keys(values->type, keys,
               (const char *)values->data + (size_t)begin * dtype_size(values->type), count);
    for (int64_t i = 0; i < count; i++) {
      // Nothing is below NaN, and nothing is above it.
      const uint64_t key = keys[i] == ORDER_KEY_NAN && is_float && !op_variant(call) ? 0 : keys[i];
      tensor_set_int(call->outputs, begin++,
                     rank_among(sorted, flip, search->length, key, op_variant(call)));
    }
  }
}

static bool infer_bound(OpCall *call) {
  Shape sorted, *values = &call->outputs[0].shape;
  const DType type = call->inputs[0]->type;
  if (!input_of_rank(call, 0, 2, &sorted) || !input_of_rank(call, 1, 2, values)) return false;
  REQUIRE(call, dtype_in(type, DTYPES_FLOAT | DTYPES_INTEGER), "the type %s has no order",
          dtype_name(type));
  REQUIRE(call, dims_compatible(sorted.dims[0], values->dims[0]),
          "the shapes %s and %s must have the same rows", shape_text(&sorted).text,
          shape_text(values).text);
  *NEW_PARAMS(call, Search) = (Search){sorted.dims[1], values->dims[1]};
  if (!searches_in_place(call))
    call->scratch_size = (size_t)(MAX(shape_count(&sorted), 0) + 1) * sizeof(uint64_t);
  return check_indices_fit(call, call->outputs[0].type, sorted.dims[1]);
}

static bool run_bound(OpCall *call) {
  const Tensor *sorted = call->inputs[0];
  if (!searches_in_place(call))
    order_keys(sorted->type, call->scratch, sorted->data, tensor_count(sorted));
  parallel_ranges(call->threads, tensor_count(call->outputs), SEARCH_CYCLES, search_range, call);
  return true;
}

static bool infer_bucketize(OpCall *call) {
  const Attr *boundaries = op_attr(call, "boundaries");
  for (int i = 1; i < boundaries->count; i++) {
    REQUIRE(call, !(boundaries->reals[i] < boundaries->reals[i - 1]),
            "the boundaries must be sorted, but %g follows %g", boundaries->reals[i],
            boundaries->reals[i - 1]);
  }
  *NEW_PARAMS(call, Attr) = *boundaries;
  return infer_same_shape(call);
}

// Integers are compared as float32, as in TensorFlow. NaN goes in the last bucket.
static void bucketize_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const OpCall *call = context;
  const Attr *boundaries = call->params;
  const Tensor *input = call->inputs[0];
  Pace pace = {0};
  for (int64_t i = begin; i < end && keeps_going(&pace, SEARCH_CYCLES); i++) {
    const double value = input->type == DT_FLOAT    ? ((const float *)input->data)[i]
                         : input->type == DT_DOUBLE ? ((const double *)input->data)[i]
                                                    : (float)index_at(input, i);
    int64_t first = 0;
    for (int64_t count = boundaries->count; count > 0; count /= 2) {
      first += -(int64_t) !(value < boundaries->reals[first + count / 2]) & (count - count / 2);
    }
    ((int32_t *)call->outputs[0].data)[i] = (int32_t)first;
  }
}

static bool run_bucketize(OpCall *call) {
  parallel_ranges(call->threads, tensor_count(call->outputs), 20, bucketize_range, call);
  return true;
}

typedef struct {
  int64_t width, rank;
} Nth;

// A worker's scratch holds the keys of a row twice.
static bool infer_nth_element(OpCall *call) {
  Shape *shape = &call->outputs[0].shape;
  *shape = *input_shape(call, 0);
  REQUIRE(call, shape->rank >= 1, "the input must have rank 1 or more");
  const int64_t width = shape->dims[--shape->rank];
  int64_t n;
  if (!input_as_count(call, 1, &n)) return false;
  REQUIRE(call, width == UNKNOWN || n < width,
          "n is %" PRId64 ", but the last axis has only %" PRId64 " elements", n, width);
  *NEW_PARAMS(call, Nth) = (Nth){width, op_flag(call, "reverse") ? width - 1 - n : n};
  if (shape_count(input_shape(call, 0)) > 0) {
    call->scratch_size =
        (size_t)(2 * MIN(width, (int64_t)1 << 48) * call->threads) * sizeof(uint64_t);
  }
  return true;
}

// Narrows the keys down a byte at a time, from the highest in which they differ. That takes linear
// time on any input.
static uint64_t select_key(uint64_t *keys, int64_t count, int64_t rank) {
  for (;;) {
    uint64_t differences = 0;
    for (int64_t i = 0; i < count; i++) differences |= keys[i] ^ keys[0];
    if (!differences) return keys[0];
    const int bits = count < 256 ? 4 : 8, shift = MAX(64 - bits - __builtin_clzll(differences), 0);
    const uint64_t mask = ((uint64_t)1 << bits) - 1;
    int64_t sizes[256], kept = 0;
    memset(sizes, 0, sizeof *sizes << bits);
    for (int64_t i = 0; i < count; i++) sizes[keys[i] >> shift & mask]++;
    uint64_t digit = 0;
    while (rank >= sizes[digit]) rank -= sizes[digit++];
    for (int64_t i = 0; i < count; i++) {
      const uint64_t key = keys[kept] = keys[i];
      kept += (key >> shift & mask) == digit;
    }
    count = kept;
  }
}

static void select_rows(void *context, int64_t begin, int64_t end, int worker) {
  const OpCall *call = context;
  const Nth *nth = call->params;
  const Tensor *input = call->inputs[0];
  const size_t size = dtype_size(input->type);
  uint64_t *keys = (uint64_t *)call->scratch + 2 * nth->width * worker, *copy = keys + nth->width;
  Pace pace = {0};
  for (int64_t row = begin; row < end && keeps_going(&pace, 100 + 8 * nth->width); row++) {
    const char *elements = (const char *)input->data + (size_t)(row * nth->width) * size;
    order_keys(input->type, keys, elements, nth->width);
    memcpy(copy, keys, (size_t)nth->width * sizeof *keys);
    const uint64_t key = select_key(copy, nth->width, nth->rank);
    size_t found = 0;
    while (keys[found] != key) found++;
    memcpy((char *)call->outputs[0].data + (size_t)row * size, elements + found * size, size);
  }
}

static bool run_nth_element(OpCall *call) {
  const Nth *nth = call->params;
  parallel_ranges(call->threads, tensor_count(call->outputs), 100 + 8 * nth->width, select_rows,
                  call);
  return true;
}

#define BOUND                                                 \
  "Bound(sorted_inputs: T, values: T) -> (output: out_type)", \
      "T: type; out_type: {int32, int64} = int32"

static const Op ops[] = {
    {"Lower" BOUND, "Counts, for each value, the elements of its sorted row that are below it.",
     .infer = infer_bound, .run = run_bound, .flags = OP_ANY_RANK, .variant = false},
    {"Upper" BOUND, "Counts, for each value, the elements of its sorted row that are not above it.",
     .infer = infer_bound, .run = run_bound, .flags = OP_ANY_RANK, .variant = true},
    {"Bucketize(input: T) -> (output: int32)",
     "T: {int32, int64, float, double}; boundaries: list(float)",
     "Counts, for each element, the boundaries that are not above it.", .infer = infer_bucketize,
     .run = run_bucketize, .flags = OP_ANY_RANK},
    {"NthElement(input: T, n: int32) -> (values: T)", "reverse: bool = false; T: realnumbertype",
     "Gives the element that sorting would put at position n of each row.",
     .infer = infer_nth_element, .run = run_nth_element},
};

OP_FAMILY(search, ops);
