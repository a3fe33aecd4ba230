// Cuts a chain's work into tiles, and runs its steps on each.
#include "kernels/pointwise/chain.h"

#include <stdatomic.h>

#include "base/parallel.h"
#include "kernels/stream.h"
#include "kernels/strided.h"

enum {
  BUFFER_SPACE = 24 * 1024,  // For all of a tile's temporaries and gathered inputs.
  LONGEST_TILE = 2048,
  LONGEST_STREAMED_TILE = 512,  // Short, so that its reads overlap the writes of the one before.
  TILE_STEP = 16,               // Keeps tiles to whole vectors.
  MAX_VALUES = CHAIN_MAX_INPUTS + CHAIN_MAX_STEPS,
};

// Drops the axes of size 1, and merges neighbours that every input treats alike.
static void merge_axes(Chain *chain, const Shape *shape, const ChainSource *sources,
                       bool has_slices) {
  unsigned previous = 0;
  chain->rank = 0;
  for (int axis = 0; axis < shape->rank; axis++) {
    const bool is_sliced = has_slices && axis == shape->rank - 1;
    if (shape->dims[axis] == 1 && !is_sliced) continue;
    unsigned lacking = 0;
    for (int i = 0; i < chain->input_count; i++) {
      const int own_axis = axis - (shape->rank - sources[i].shape->rank);
      if (own_axis < 0 || sources[i].shape->dims[own_axis] == 1) lacking |= 1U << i;
    }
    if (chain->rank > 0 && lacking == previous && !is_sliced) {
      chain->dims[chain->rank - 1] *= shape->dims[axis];
      continue;
    }
    for (int i = 0; i < chain->input_count; i++) {
      chain->inputs[i].repeats |= (uint16_t)((lacking >> i & 1) << chain->rank);
    }
    chain->dims[chain->rank++] = shape->dims[axis];
    previous = lacking;
  }
  if (chain->rank == 0) chain->dims[chain->rank++] = 1;
}

static bool is_dense(const Chain *chain, const ChainInput *input) {
  return input->repeats == 0 && (input->row_length == 0 || chain->rank == 1);
}

// Gives the number of buffers. A temporary's is free again after its last use.
static int assign_buffers(Chain *chain) {
  int count = 0;
  for (int i = 0; i < chain->input_count; i++) {
    if (!is_dense(chain, &chain->inputs[i])) chain->inputs[i].buffer = (uint8_t)count++;
  }
  if (chain->streams) chain->step_buffers[chain->step_count - 1] = (uint8_t)count++;
  uint64_t taken = (UINT64_C(1) << count) - 1;
  uint64_t held[CHAIN_MAX_STEPS] = {0};  // The bit of each temporary's buffer.
  for (int i = chain->step_count - 1; i >= 0; i--) {
    for (int k = 0; k < 3; k++) {
      const int step = chain->steps[i].operands[k] - chain->input_count;
      if (step < 0 || chain->steps[step].output != CHAIN_TEMPORARY || held[step]) continue;
      const int buffer = __builtin_ctzll(~taken);
      chain->step_buffers[step] = (uint8_t)buffer;
      held[step] = UINT64_C(1) << buffer;
      taken |= held[step];
      count = MAX(count, buffer + 1);
    }
    taken &= ~held[i];
  }
  return count;
}

static void choose_tiles(Chain *chain, int buffer_count, int element_size) {
  const int fitting = BUFFER_SPACE / (MAX(buffer_count, 1) * element_size);
  const int64_t capacity =
      MIN(chain->streams ? LONGEST_STREAMED_TILE : LONGEST_TILE, fitting - fitting % TILE_STEP);
  chain->buffer_size = capacity * element_size;
  int axis = chain->rank - 1;
  int64_t span_count = 1;
  while (axis > 0 && span_count * chain->dims[axis] <= capacity) span_count *= chain->dims[axis--];
  const int64_t length = chain->dims[axis];
  chain->tile_axis = axis;
  chain->span_count = span_count;
  chain->tile_span = length;
  if (length * span_count <= capacity) return;
  const int64_t even_span = divide_up(length, divide_up(length, capacity / span_count));
  chain->tile_span = span_count == 1 ? round_up(even_span, TILE_STEP) : even_span;
}

static void plan_tiles(Chain *chain, const Shape *shape, const ChainSource *sources) {
  size_t widest = 1;
  bool has_slices = false;
  for (int i = 0; i < chain->step_count; i++) {
    widest = MAX(widest, dtype_size(chain->steps[i].formula.result_type));
  }
  for (int i = 0; i < chain->input_count; i++) {
    widest = MAX(widest, chain->inputs[i].element_size);
    if (!sources[i].is_slice) continue;
    chain->inputs[i].first_column = sources[i].first_column;
    chain->inputs[i].row_length = sources[i].shape->dims[sources[i].shape->rank - 1];
    has_slices = true;
  }
  merge_axes(chain, shape, sources, has_slices);
  choose_tiles(chain, assign_buffers(chain), (int)widest);
}

void chain_plan(Chain *chain, const Shape *shape, const ChainSource *sources) {
  const int64_t count = chain->count = shape_count(shape);
  chain->cost = 0;
  chain->streams = false;
  if (count > FORMULA_BLOCK) {
    for (int i = 0; i < chain->step_count; i++)
      chain->cost += formula_cost(chain->steps[i].formula);
    const DType type = chain->steps[chain->step_count - 1].formula.result_type;
    chain->streams = dtype_is_plain(type) && worth_streaming(count * (int64_t)dtype_size(type));
  }
  bool is_direct = chain->step_count == 1 && !chain->streams;
  for (int i = 0; i < chain->input_count; i++) {
    chain->inputs[i] = (ChainInput){.element_size = (uint8_t)dtype_size(sources[i].type)};
    is_direct &= !sources[i].is_slice && shape_count(sources[i].shape) == count;
  }
  chain->is_direct = is_direct;
  if (!is_direct && count > 0) plan_tiles(chain, shape, sources);
}

typedef struct {
  const Chain *chain;
  void *const *outputs;
  const void *const *inputs;
  int64_t tiles_per_axis;
  bool streams;
  _Atomic Outcome outcome;
} Job;

static Outcome run_direct(const Chain *chain, void *output, const void *const *inputs,
                          int64_t start, int64_t count) {
  const ChainStep *step = &chain->steps[0];
  const char *operands[3];
  for (int k = 0; k < 3; k++) {
    const int i = step->operands[k];
    operands[k] = (const char *)inputs[i] + start * chain->inputs[i].element_size;
  }
  char *result = (char *)output + (size_t)start * dtype_size(step->formula.result_type);
  return formula_apply(step->formula, result, operands[0], operands[1], operands[2], count);
}

static void run_blocks(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  Job *job = context;
  const int64_t start = begin * FORMULA_BLOCK, stop = MIN(end * FORMULA_BLOCK, job->chain->count);
  const Outcome outcome = run_direct(job->chain, job->outputs[0], job->inputs, start, stop - start);
  if (outcome != FORMULA_DONE) job->outcome = outcome;
}

typedef struct {
  int64_t index[MAX_RANK];  // Of its first element, up to the tile axis.
  int64_t span;
  int64_t start, count;  // In the outputs.
} Tile;

// What a buffer holds, so that a repeated part of an input is gathered only once.
typedef struct {
  const char *source;
  int64_t span;
} Gathered;

// Gives the input's part of the tile as one run.
static const void *gather(const Chain *chain, const ChainInput *input, const char *data,
                          const Tile *tile, char *buffer, Gathered *gathered) {
  int64_t strides[MAX_RANK], stride = 1, offset = input->first_column;
  for (int axis = chain->rank - 1; axis >= 0; axis--) {
    const bool repeats = input->repeats >> axis & 1;
    const bool is_sliced = input->row_length > 0 && axis == chain->rank - 1;
    strides[axis] = repeats ? 0 : stride;
    if (!repeats) stride *= is_sliced ? input->row_length : chain->dims[axis];
    if (axis <= chain->tile_axis) offset += tile->index[axis] * strides[axis];
  }
  const char *source = data + offset * input->element_size;
  if (gathered->source == source && gathered->span >= tile->span) return buffer;

  StridedCopy copy;
  strided_begin(&copy, input->element_size);
  int64_t target_stride = chain->span_count;
  for (int axis = chain->tile_axis; axis < chain->rank; axis++) {
    const int64_t length = axis == chain->tile_axis ? tile->span : chain->dims[axis];
    if (axis > chain->tile_axis) target_stride /= length;
    strided_add_axis(&copy, length, target_stride, strides[axis]);
  }
  if (strided_is_contiguous(&copy)) return source;
  strided_copy(&copy, buffer, source, 1);
  *gathered = (Gathered){source, tile->span};
  return buffer;
}

static Outcome run_tile(const Job *job, const Tile *tile, char *buffers, Gathered *gathered) {
  const Chain *chain = job->chain;
  const void *values[MAX_VALUES];
  for (int i = 0; i < chain->input_count; i++) {
    const ChainInput *input = &chain->inputs[i];
    const char *data = job->inputs[i];
    char *buffer = buffers + input->buffer * chain->buffer_size;
    values[i] = is_dense(chain, input)
                    ? data + (input->first_column + tile->start) * input->element_size
                    : gather(chain, input, data, tile, buffer, &gathered[i]);
  }
  for (int i = 0; i < chain->step_count; i++) {
    const ChainStep *step = &chain->steps[i];
    const int64_t size = (int64_t)dtype_size(step->formula.result_type);
    const bool streams = job->streams && i == chain->step_count - 1;
    char *result = step->output == CHAIN_TEMPORARY || streams
                       ? buffers + chain->step_buffers[i] * chain->buffer_size
                       : (char *)job->outputs[step->output] + tile->start * size;
    const uint8_t *operands = step->operands;
    const Outcome outcome = formula_apply(step->formula, result, values[operands[0]],
                                          values[operands[1]], values[operands[2]], tile->count);
    if (outcome != FORMULA_DONE) return outcome;
    values[chain->input_count + i] = result;
    if (streams)
      stream_bytes((char *)job->outputs[0] + tile->start * size, result, tile->count * size);
  }
  return FORMULA_DONE;
}

static void run_tiles(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  Job *job = context;
  const Chain *chain = job->chain;
  const int tile_axis = chain->tile_axis;
  const int64_t length = chain->dims[tile_axis];
  _Alignas(64) char buffers[BUFFER_SPACE];
  Gathered gathered[CHAIN_MAX_INPUTS];
  for (int i = 0; i < chain->input_count; i++) gathered[i] = (Gathered){0};

  Tile tile;
  int64_t outer = begin ? begin / job->tiles_per_axis : 0;  // A small chain feels a division.
  tile.index[tile_axis] = (begin - outer * job->tiles_per_axis) * chain->tile_span;
  tile.start = (outer * length + tile.index[tile_axis]) * chain->span_count;
  for (int axis = tile_axis - 1; axis >= 0; outer /= chain->dims[axis--]) {
    tile.index[axis] = outer % chain->dims[axis];
  }
  for (int64_t i = begin; i < end; i++) {
    tile.span = MIN(chain->tile_span, length - tile.index[tile_axis]);
    tile.count = tile.span * chain->span_count;
    const Outcome outcome = run_tile(job, &tile, buffers, gathered);
    if (outcome != FORMULA_DONE) {
      job->outcome = outcome;
      break;
    }
    tile.start += tile.count;
    tile.index[tile_axis] += tile.span;
    for (int axis = tile_axis; axis > 0 && tile.index[axis] == chain->dims[axis]; axis--) {
      tile.index[axis] = 0;
      tile.index[axis - 1]++;
    }
  }
  if (job->streams) stream_finish();
}

Outcome chain_run(const Chain *chain, void *const *outputs, const void *const *inputs,
                  int threads) {
  if (chain->count == 0) return FORMULA_DONE;
  if (chain->is_direct && chain->count <= FORMULA_BLOCK) {
    return run_direct(chain, outputs[0], inputs, 0, chain->count);
  }
  Job job = {chain, outputs, inputs, 1, chain->streams, FORMULA_DONE};
  if (chain->is_direct) {
    parallel_ranges(threads, divide_up(chain->count, FORMULA_BLOCK), chain->cost, run_blocks, &job);
    return job.outcome;
  }
  for (int i = 0; job.streams && i < chain->input_count; i++) {
    job.streams = inputs[i] != outputs[0];  // In place, the lines are cached already.
  }
  const int64_t tile_count = chain->tile_span * chain->span_count;
  if (tile_count == chain->count) {
    run_tiles(&job, 0, 1, 0);
    return job.outcome;
  }
  int64_t tiles = job.tiles_per_axis = divide_up(chain->dims[chain->tile_axis], chain->tile_span);
  for (int axis = 0; axis < chain->tile_axis; axis++) tiles *= chain->dims[axis];
  parallel_ranges(threads, tiles, chain->cost * divide_up(tile_count, FORMULA_BLOCK), run_tiles,
                  &job);
  return job.outcome;
}
