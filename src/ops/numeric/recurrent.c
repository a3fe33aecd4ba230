// Recurrent cells that are one op each, as TensorFlow 1's fused layers export them.
#include <math.h>

#include "base/memory.h"
#include "base/pace.h"
#include "kernels/batch_matmul.h"
#include "kernels/pointwise/formula.h"
#include "ops/array/operands.h"
#include "ops/family.h"

typedef struct {
  int64_t steps, batch, inputs, cells;
  size_t product_scratch;  // The scratch starts with this much for matrix products.
  float forget_bias, clip;
  bool has_peepholes;
} Cell;

static void apply(Operation operation, float *y, const float *a, const float *b, int64_t count) {
  formula_apply(formula_of(operation, DT_FLOAT), y, a, b, a, count);
}

static BatchMatmul product_of(int64_t rows, int64_t depth, int64_t columns) {
  return (BatchMatmul){.type = DT_FLOAT, .rows = rows, .depth = depth, .columns = columns};
}

static void multiply(const OpCall *call, float *c, const float *a, const float *b,
                     BatchMatmul product) {
  batch_matmul(&product, c, a, b, call->scratch, call->threads);
}

// `x` is input `first`, and a state follows it. All outputs are like that state, for each step.
static bool read_sizes(OpCall *call, int first, Cell *cell) {
  Shape x, state;
  if (!input_of_rank(call, first, 2 + first, &x) || !input_of_rank(call, first + 1, 2, &state))
    return false;
  *cell = (Cell){.steps = first ? x.dims[0] : 1,
                 .batch = x.dims[first],
                 .inputs = x.dims[first + 1],
                 .cells = state.dims[1]};
  x.dims[first + 1] = cell->cells;
  for (int i = 0; i < call->output_count; i++) call->outputs[i].shape = x;
  return shape_check_size(&x, call->error) &&
         operand_of_shape(call, first + 1, &SHAPE(cell->batch, cell->cells));
}

// After the products' own, the scratch holds the gates' sums over the inputs of all steps, and
// then over one step's state.
static void reserve_scratch(OpCall *call, Cell *cell, int64_t gates) {
  if (shape_count(&call->outputs[0].shape) <= 0 || cell->inputs < 0) return;
  call->flops =
      multiply_add_flops(gates * shape_count(&call->outputs[0].shape), cell->inputs + cell->cells);
  for (int64_t width = cell->cells; width <= gates * cell->cells; width *= 2) {
    const BatchMatmul products[] = {product_of(cell->steps * cell->batch, cell->inputs, width),
                                    product_of(cell->batch, cell->cells, width)};
    for (int i = 0; i < 2; i++) {
      const size_t size =
          align_to_cache_line(batch_matmul_scratch_size(&products[i], call->threads));
      cell->product_scratch = MAX(cell->product_scratch, size);
    }
  }
  call->scratch_size =
      cell->product_scratch +
      (size_t)((cell->steps + 1) * cell->batch * gates * cell->cells) * sizeof(float);
}

static float *sums_of(const OpCall *call) {
  return (float *)((char *)call->scratch + ((const Cell *)call->params)->product_scratch);
}

// An LSTM op's variant has these.
enum { OVER_TIME = 1 << 0, FORGETS_SECOND = 1 << 1 };

// Inputs, after the length that the ops over time start with, and outputs.
enum { X, OLD_STATE, OLD_HIDDEN, WEIGHTS, PEEP_IN, PEEP_FORGET, PEEP_OUT, BIAS, LSTM_INPUTS };
enum { IN_GATE, STATE, FORGET_GATE, OUT_GATE, CANDIDATE, SQUASHED, HIDDEN, LSTM_OUTPUTS };

static bool infer_lstm(OpCall *call) {
  const int first = op_variant(call) & OVER_TIME;
  Cell *cell = NEW_PARAMS(call, Cell);
  if ((first && !operand_of_rank(call, 0, 0, NULL)) || !read_sizes(call, first, cell)) return false;
  const int64_t width = dims_multiply(4, cell->cells);
  if (!operand_of_shape(call, first + OLD_HIDDEN, &SHAPE(cell->batch, cell->cells)) ||
      !operand_of_shape(call, first + WEIGHTS,
                        &SHAPE(dims_add(cell->inputs, cell->cells), width)) ||
      !operand_of_shape(call, first + BIAS, &SHAPE(width))) {
    return false;
  }
  const Attr *forget_bias = op_attr(call, "forget_bias");
  cell->forget_bias = forget_bias ? forget_bias->real : 0;
  cell->clip = op_attr(call, "cell_clip")->real;
  cell->has_peepholes = op_flag(call, "use_peephole");
  for (int i = PEEP_IN; i <= PEEP_OUT && cell->has_peepholes; i++) {
    if (!operand_of_shape(call, first + i, &SHAPE(cell->cells))) return false;
  }
  reserve_scratch(call, cell, 4);
  return true;
}

static void open_gate(const Cell *cell, float *gate, float *sum, const float *peephole,
                      const float *state) {
  if (cell->has_peepholes) {
    apply(DO_MUL, gate, peephole, state, cell->cells);
    apply(DO_ADD, sum, sum, gate, cell->cells);
  }
  apply(DO_SIGMOID, gate, sum, sum, cell->cells);
}

// For one sample of one step, whose outputs start at `at`.
static void update_lstm(const OpCall *call, const float *const *in, float *sums,
                        const float *old_state, int64_t at) {
  const Cell *cell = call->params;
  const int64_t n = cell->cells;
  float *out[LSTM_OUTPUTS];
  for (int i = 0; i < LSTM_OUTPUTS; i++) out[i] = (float *)call->outputs[i].data + at;
  const bool forgets_second = op_variant(call) & FORGETS_SECOND;
  float *forget = sums + (forgets_second ? n : 2 * n),
        *candidate = sums + (forgets_second ? 2 * n : n);
  apply(DO_ADD, sums, sums, in[BIAS], 4 * n);
  for (int64_t i = 0; i < n; i++) forget[i] += cell->forget_bias;
  open_gate(cell, out[IN_GATE], sums, in[PEEP_IN], old_state);
  open_gate(cell, out[FORGET_GATE], forget, in[PEEP_FORGET], old_state);
  apply(DO_TANH, out[CANDIDATE], candidate, candidate, n);
  const float clip = cell->clip > 0 ? cell->clip : INFINITY;
  for (int64_t i = 0; i < n; i++) {
    const float state = out[CANDIDATE][i] * out[IN_GATE][i] + old_state[i] * out[FORGET_GATE][i];
    out[STATE][i] = MIN(clip, MAX(-clip, state));
  }
  open_gate(cell, out[OUT_GATE], sums + 3 * n, in[PEEP_OUT], out[STATE]);
  apply(DO_TANH, out[SQUASHED], out[STATE], out[STATE], n);
  apply(DO_MUL, out[HIDDEN], out[SQUASHED], out[OUT_GATE], n);
}

static bool run_lstm(OpCall *call) {
  const Cell *cell = call->params;
  const int first = op_variant(call) & OVER_TIME;
  const int64_t steps = first ? tensor_int(call->inputs[0], 0) : 1;
  REQUIRE(call, steps >= 0 && steps <= cell->steps,
          "seq_len_max must be in [0, %" PRId64 "], but is %" PRId64, cell->steps, steps);
  const int64_t n = cell->cells, size = cell->batch * n;
  for (int i = 0; i < LSTM_OUTPUTS; i++) {
    memset((float *)call->outputs[i].data + steps * size, 0,
           (size_t)((cell->steps - steps) * size) * sizeof(float));
  }
  if (steps * size == 0) return true;
  const float *in[LSTM_INPUTS];
  for (int i = 0; i < LSTM_INPUTS; i++) in[i] = call->inputs[first + i]->data;
  float *sums = sums_of(call), *recurrent = sums + 4 * cell->steps * size;
  multiply(call, sums, in[X], in[WEIGHTS],
           product_of(cell->steps * cell->batch, cell->inputs, 4 * n));
  Pace pace = {0};
  for (int64_t at = 0; at < steps * size && keeps_going(&pace, size * (n + 20)); at += size) {
    multiply(call, recurrent, in[OLD_HIDDEN], in[WEIGHTS] + cell->inputs * 4 * n,
             product_of(cell->batch, n, 4 * n));
    apply(DO_ADD, recurrent, recurrent, sums + 4 * at, 4 * size);
    for (int64_t i = 0; i < size; i += n)
      update_lstm(call, in, recurrent + 4 * i, in[OLD_STATE] + i, at + i);
    in[OLD_STATE] = (const float *)call->outputs[STATE].data + at;
    in[OLD_HIDDEN] = (const float *)call->outputs[HIDDEN].data + at;
  }
  return true;
}

enum { GATE_WEIGHTS = 2, CANDIDATE_WEIGHTS, GATE_BIAS, CANDIDATE_BIAS };

static bool infer_gru(OpCall *call) {
  Cell *cell = NEW_PARAMS(call, Cell);
  if (!read_sizes(call, 0, cell)) return false;
  const int64_t depth = dims_add(cell->inputs, cell->cells), width = dims_multiply(2, cell->cells);
  reserve_scratch(call, cell, 2);
  return operand_of_shape(call, GATE_WEIGHTS, &SHAPE(depth, width)) &&
         operand_of_shape(call, CANDIDATE_WEIGHTS, &SHAPE(depth, cell->cells)) &&
         operand_of_shape(call, GATE_BIAS, &SHAPE(width)) &&
         operand_of_shape(call, CANDIDATE_BIAS, &SHAPE(cell->cells));
}

// activation([x, state] * weights + bias), where the bias is the input two after the weights.
static const float *gru_layer(const OpCall *call, int weights_input, const float *state,
                              Operation activation) {
  const Cell *cell = call->params;
  const int64_t width = input_shape(call, weights_input)->dims[1], count = cell->batch * width;
  const float *weights = call->inputs[weights_input]->data;
  float *sums = sums_of(call);
  multiply(call, sums, call->inputs[0]->data, weights,
           product_of(cell->batch, cell->inputs, width));
  multiply(call, sums + count, state, weights + cell->inputs * width,
           product_of(cell->batch, cell->cells, width));
  apply(DO_ADD, sums, sums, sums + count, count);
  for (int64_t i = 0; i < count; i += width)
    apply(DO_ADD, sums + i, sums + i, call->inputs[weights_input + 2]->data, width);
  apply(activation, sums, sums, sums, count);
  return sums;
}

static bool run_gru(OpCall *call) {
  const int64_t n = ((const Cell *)call->params)->cells, count = tensor_count(call->outputs);
  if (count == 0) return true;
  const float *old = call->inputs[1]->data, *gates = gru_layer(call, GATE_WEIGHTS, old, DO_SIGMOID);
  float *reset = call->outputs[0].data, *update = call->outputs[1].data;
  float *candidate = call->outputs[2].data, *hidden = call->outputs[3].data;
  for (int64_t i = 0; i < count; i += n) {
    memcpy(reset + i, gates + 2 * i, (size_t)n * sizeof *gates);
    memcpy(update + i, gates + 2 * i + n, (size_t)n * sizeof *gates);
  }
  apply(DO_MUL, hidden, old, reset, count);
  memcpy(candidate, gru_layer(call, CANDIDATE_WEIGHTS, hidden, DO_TANH),
         (size_t)count * sizeof *candidate);
  for (int64_t i = 0; i < count; i++)
    hidden[i] = update[i] * (old[i] - candidate[i]) + candidate[i];
  return true;
}

#define LSTM_OP(start, attrs, summary, how)                                                        \
  {                                                                                                \
    start                                                                                          \
        "x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, wco: T, b: T) -> (i: T, cs: T, f: T, " \
        "o: T, ci: T, co: T, h: T)",                                                               \
        attrs "; use_peephole: bool = false; T: {half, float}", summary, infer_lstm, run_lstm,     \
        OP_ANY_RANK | OP_WIDENS_HALVES, how                                                        \
  }
#define OLD_ATTRS "forget_bias: float = 1; cell_clip: float = 3"

static const Op ops[] = {
    LSTM_OP("LSTMBlockCell(", OLD_ATTRS,
            "Takes one step of an LSTM, with gates in the order i, c, f, o.", 0),
    LSTM_OP("BlockLSTM(seq_len_max: int64, ", OLD_ATTRS,
            "Runs an LSTM over a sequence, with gates in the order i, c, f, o.", OVER_TIME),
    LSTM_OP("BlockLSTMV2(seq_len_max: int64, ", "cell_clip: float = 0",
            "Runs an LSTM over a sequence, with gates in the order i, f, c, o.",
            OVER_TIME | FORGETS_SECOND),
    {"GRUBlockCell(x: T, h_prev: T, w_ru: T, w_c: T, b_ru: T, b_c: T) -> (r: T, u: T, c: T, h: T)",
     "T: {float}", "Takes one step of a GRU.", .infer = infer_gru, .run = run_gru,
     .flags = OP_ANY_RANK},
};

OP_FAMILY(recurrent, ops);
