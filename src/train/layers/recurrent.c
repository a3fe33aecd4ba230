// Recurrent layers. Each is a counted loop over lists, which the engine turns into one scan.
#include "builder/term_control.h"
#include "train/activation.h"
#include "train/layers/axes.h"

// The variants, which are also the numbers of their gates.
enum { SIMPLE = 1, GRU = 3, LSTM = 4 };

// What goes from turn to turn. Only those that the layer needs are the loop's.
enum { TURN, HIDDEN, CARRY, OUTPUT, OUTPUTS, MOST_STATES };

typedef struct {
  LayerCall *call;
  int gates;
  int64_t units;
  Term kernel, bias, recurrent_kernel, recurrent_bias;  // The biases may be NULL.
  Term recurrent_dropout;                               // Factors, or NULL.
  Term steps, masks;                                    // Lists. `masks` may be NULL.
  Term length, step_shape, output_shape;
  bool is_projected;  // The steps have been through the kernel and bias already.
  Term initial[MOST_STATES];
} Recurrence;

static Term affine(Term x, Term kernel, Term bias) {
  const Term y = OP(term_static_rank(x) == 2 ? "MatMul" : "BatchMatMulV2", x, kernel);
  return bias ? OP("BiasAdd", y, bias) : y;
}

static Term activate(const Recurrence *rnn, Term x) {
  return term_activate(x, setting_text(rnn->call->settings, "activation"));
}

static Term gate(const Recurrence *rnn, Term x) {
  return term_activate(x, setting_text(rnn->call->settings, "recurrent_activation"));
}

static Term split(Term x, int64_t count) {
  return OP_WITH("Split", ATTRS(int_attr("num_split", count)), term_int(x->sheet, 1), x);
}

static void turn_lstm(const Recurrence *rnn, Term projected, Term seen, Term *state) {
  const Term parts = split(OP("AddV2", projected, OP("MatMul", seen, rnn->recurrent_kernel)), LSTM);
  const Term admits = gate(rnn, parts), keeps = gate(rnn, term_output(parts, 1));
  const Term old = state[CARRY], fresh = activate(rnn, term_output(parts, 2));
  state[CARRY] = MATH("keeps * old + admits * fresh", keeps, old, admits, fresh);
  state[HIDDEN] = OP("Mul", gate(rnn, term_output(parts, 3)), activate(rnn, state[CARRY]));
}

static void turn_gru(const Recurrence *rnn, Term projected, Term seen, Term *state) {
  const bool resets_after = setting_flag(rnn->call->settings, "reset_after");
  const Term given = split(projected, GRU);
  // Each gate's product with the state, or else its kernel.
  const Term parts = split(resets_after ? affine(seen, rnn->recurrent_kernel, rnn->recurrent_bias)
                                        : rnn->recurrent_kernel,
                           GRU);
  Term gates[2];
  for (int i = 0; i < 2; i++) {
    const Term own =
        resets_after ? term_output(parts, i) : OP("MatMul", seen, term_output(parts, i));
    gates[i] = gate(rnn, OP("AddV2", term_output(given, i), own));
  }
  const Term keeps = gates[0], reset = gates[1], old = state[HIDDEN], last = term_output(parts, 2);
  const Term recalled =
      resets_after ? OP("Mul", reset, last) : OP("MatMul", OP("Mul", reset, seen), last);
  const Term fresh = activate(rnn, OP("AddV2", term_output(given, 2), recalled));
  state[HIDDEN] = MATH("keeps * old + (1 - keeps) * fresh", keeps, old, fresh);
}

static void turn_cell(const Recurrence *rnn, Term x, Term *state) {
  const Term projected = rnn->is_projected ? x : affine(x, rnn->kernel, rnn->bias);
  const Term seen =
      rnn->recurrent_dropout ? OP("Mul", state[HIDDEN], rnn->recurrent_dropout) : state[HIDDEN];
  if (rnn->gates == LSTM) {
    turn_lstm(rnn, projected, seen, state);
  } else if (rnn->gates == GRU) {
    turn_gru(rnn, projected, seen, state);
  } else {
    state[HIDDEN] =
        activate(rnn, OP("AddV2", projected, OP("MatMul", seen, rnn->recurrent_kernel)));
  }
}

// Between a whole state and the loop's variables. Gives their number.
static int pack_state(const Recurrence *rnn, const Term *state, Term *variables) {
  int count = 0;
  for (int i = 0; i < MOST_STATES; i++) {
    if (rnn->initial[i]) variables[count++] = state[i];
  }
  return count;
}

static void unpack_state(const Recurrence *rnn, const Term *variables, Term *state) {
  for (int i = 0; i < MOST_STATES; i++) state[i] = rnn->initial[i] ? *variables++ : NULL;
}

static Term item_of(Term list, Term index, Term shape, DType type) {
  return OP_WITH("TensorListGetItem", ATTRS(type_attr("element_dtype", type)), list, index, shape);
}

static void write_condition(Sheet *sheet, const void *context, const Term *inputs, Term *outputs) {
  (void)sheet;
  outputs[0] = OP("Less", inputs[TURN], ((const Recurrence *)context)->length);
}

static void write_turn(Sheet *sheet, const void *context, const Term *inputs, Term *outputs) {
  const Recurrence *rnn = context;
  Term old[MOST_STATES], state[MOST_STATES];
  unpack_state(rnn, inputs, old);
  unpack_state(rnn, inputs, state);
  const Term turn = inputs[TURN];
  turn_cell(rnn, item_of(rnn->steps, turn, rnn->step_shape, DT_FLOAT), state);
  Term output = state[HIDDEN];
  if (rnn->masks) {
    const Term is_real =
        item_of(rnn->masks, turn, term_ints(sheet, (int64_t[]){-1, 1}, 2), DT_BOOL);
    const bool zeroes = setting_flag(rnn->call->settings, "zero_output_for_mask");
    output = OP("SelectV2", is_real, output, zeroes ? term_real(sheet, 0) : old[OUTPUT]);
    state[OUTPUT] = output;
    for (int i = HIDDEN; i <= CARRY; i++) {
      if (old[i]) state[i] = OP("SelectV2", is_real, state[i], old[i]);
    }
  }
  if (old[OUTPUTS]) state[OUTPUTS] = OP("TensorListSetItem", old[OUTPUTS], turn, output);
  state[TURN] = MATH("turn + 1", turn);
  pack_state(rnn, state, outputs);
}

static void open_forget_gate(LayerCall *call, Weight *bias, int64_t units) {
  Tensor *value = variable_begin_update(bias->variable, call->sheet->error);
  if (!sheet_check(call->sheet, value)) return;
  for (int64_t i = 0; i < units; i++) ((float *)value->data)[units + i] = 1;
  variable_end_update(bias->variable);
}

static void read_weights(Recurrence *rnn) {
  LayerCall *call = rnn->call;
  const bool is_new = !call->layer->weights.count;
  const int64_t width = rnn->gates * rnn->units;
  rnn->kernel = layer_read(call, "kernel", SHAPE(term_dim(call->x, 2), width));
  const WeightSpec recurrent = {"recurrent_kernel", SHAPE(rnn->units, width),
                                .subject = "recurrent"};
  rnn->recurrent_kernel = forward_read(call->forward, layer_weight(call, &recurrent));
  if (!setting_flag(call->settings, "use_bias")) return;
  const bool has_two = rnn->gates == GRU && setting_flag(call->settings, "reset_after");
  Weight *weight =
      layer_weight(call, &(WeightSpec){.name = "bias", has_two ? SHAPE(2, width) : SHAPE(width)});
  if (weight && is_new && rnn->gates == LSTM && setting_flag(call->settings, "unit_forget_bias")) {
    open_forget_gate(call, weight, rnn->units);
  }
  const Term bias = forward_read(call->forward, weight);
  rnn->bias = has_two ? MATH("bias[0]", bias) : bias;
  rnn->recurrent_bias = has_two ? MATH("bias[1]", bias) : NULL;
}

// Factors for [batch, width] that serve all turns, or NULL outside training.
static Term dropout_factors(LayerCall *call, const char *setting, Term width) {
  const double rate = layer_rate(call, setting);
  const Term seed = rate > 0 ? layer_draw_seed(call) : NULL, batch = term_extent(call->x, 0);
  return seed ? term_dropout(MATH("Fill([batch, width], 1.0)", batch, width), rate, NULL, seed)
              : NULL;
}

// [batch, time, ...] as [time, batch, ...], in the order of the turns.
static Term in_turn_order(const LayerCall *call, Term x) {
  x = term_move_axis(x, 1, 0);
  return setting_flag(call->settings, "go_backwards") ? MATH("ReverseV2(x, [0])", x) : x;
}

static void list_steps(Recurrence *rnn) {
  LayerCall *call = rnn->call;
  Term x = in_turn_order(call, call->x);
  const Term factors = dropout_factors(call, "dropout", term_extent(x, 2));
  if (factors) x = OP("Mul", x, factors);
  // In prediction the engine decides whether to project all steps at once. In training that always
  // pays, since the kernel's gradient is then one product too.
  rnn->is_projected = call->is_training;
  if (rnn->is_projected) x = affine(x, rnn->kernel, rnn->bias);
  rnn->step_shape = term_ints(call->sheet, (int64_t[]){UNKNOWN, term_dim(x, 2)}, 2);
  rnn->steps = MATH("TensorListFromTensor(x, shape(x)[1:])", x);
  const Term mask = call->inputs.items[0].mask;
  if (!mask) return;
  const Term rows =
      in_turn_order(call, term_static_rank(mask) == 2 ? MATH("ExpandDims(mask, 2)", mask) : mask);
  rnn->masks = MATH("TensorListFromTensor(rows, shape(rows)[1:])", rows);
}

// What a stateful layer keeps from one call for the next.
static Weight *kept_state(Recurrence *rnn, int which) {
  const WeightSpec spec = {which == HIDDEN ? "hidden_state" : "carry_state",
                           SHAPE(term_dim(rnn->call->x, 0), rnn->units), "zeros",
                           .role = WEIGHT_STATE};
  return layer_weight(rnn->call, &spec);
}

static void set_initial_state(Recurrence *rnn, int state_count) {
  LayerCall *call = rnn->call;
  const Term shape = OP("Pack", term_extent(call->x, 0), term_int(call->sheet, rnn->units));
  const Term zeros = term_zeros(shape, DT_FLOAT);
  rnn->initial[TURN] = term_cast(term_int(call->sheet, 0), DT_INT32);
  for (int i = HIDDEN; i <= state_count; i++) {
    rnn->initial[i] = call->inputs.count > 1 ? OP("Reshape", call->inputs.items[i].value, shape)
                      : setting_flag(call->settings, "stateful")
                          ? forward_read(call->forward, kept_state(rnn, i))
                          : zeros;
  }
  if (rnn->masks) rnn->initial[OUTPUT] = zeros;
  if (setting_flag(call->settings, "return_sequences")) {
    rnn->initial[OUTPUTS] = OP_WITH(
        "TensorListReserve", ATTRS(type_attr("element_dtype", DT_FLOAT)), shape, rnn->length);
  }
  rnn->output_shape = shape;
}

// Inputs after the first are the initial states.
static Term recurrent(LayerCall *call) {
  Recurrence rnn = {call, call->layer->kind->variant, setting_int(call->settings, "units"),
                    .length = NULL};
  const int state_count = rnn.gates == LSTM ? 2 : 1;
  LAYER_REQUIRE(call, term_static_rank(call->x) == 3,
                "the input has shape %s, but needs a batch, steps and features",
                shape_text(term_static_shape(call->x)).text);
  LAYER_REQUIRE(call, rnn.units <= INT32_MAX / LSTM, "there are too many units");
  LAYER_REQUIRE(call, call->inputs.count == 1 || call->inputs.count == 1 + state_count,
                "%d initial states are given, but it has %d", call->inputs.count - 1, state_count);
  rnn.length = term_extent(call->x, 1);
  read_weights(&rnn);
  list_steps(&rnn);
  rnn.recurrent_dropout =
      dropout_factors(call, "recurrent_dropout", term_int(call->sheet, rnn.units));
  set_initial_state(&rnn, state_count);

  Term variables[MOST_STATES], state[MOST_STATES];
  const int count = pack_state(&rnn, rnn.initial, variables);
  const Term *results = term_while(call->sheet, (TermBody){write_condition, &rnn},
                                   (TermBody){write_turn, &rnn}, (Terms){variables, count});
  if (!results) return call->x;
  unpack_state(&rnn, results, state);
  for (int i = HIDDEN; i <= state_count; i++) {
    const Term last = OP("Reshape", state[i], rnn.output_shape);
    if (setting_flag(call->settings, "stateful")) {
      forward_assign(call->forward, kept_state(&rnn, i), last);
    }
    if (setting_flag(call->settings, "return_state")) {
      call->outputs[call->output_count++].value = last;
    }
  }
  if (!state[OUTPUTS]) return OP("Reshape", state[rnn.masks ? OUTPUT : HIDDEN], rnn.output_shape);
  call->outputs[0].mask = call->inputs.items[0].mask;
  const Term stacked = OP_WITH("TensorListStack", ATTRS(type_attr("element_dtype", DT_FLOAT)),
                               state[OUTPUTS], rnn.output_shape);
  return term_reshape_after(
      OP("Transpose", stacked, term_ints(call->sheet, (int64_t[]){1, 0, 2}, 3)), call->x, 2,
      &SHAPE(rnn.units));
}

#define RECURRENT(own)                                                                     \
  "units: int >= 1; activation: string = 'tanh'; " own                                     \
  "use_bias: bool = true; kernel_initializer: string = 'glorot_uniform'; "                 \
  "recurrent_initializer: string = 'orthogonal'; bias_initializer: string = 'zeros'; "     \
  "kernel_regularizer: string = ''; recurrent_regularizer: string = ''; "                  \
  "bias_regularizer: string = ''; activity_regularizer: string = ''; dropout: float = 0; " \
  "recurrent_dropout: float = 0; seed: int = -1; return_sequences: bool = false; "         \
  "return_state: bool = false; go_backwards: bool = false; stateful: bool = false; "       \
  "zero_output_for_mask: bool = false"
#define GATED(own) RECURRENT("recurrent_activation: string = 'sigmoid'; " own "; ")

static const LayerKind kinds[] = {
    {{"SimpleRNN", RECURRENT("")}, recurrent, LAYER_TAKES_MANY, SIMPLE},
    {{"GRU", GATED("reset_after: bool = true")}, recurrent, LAYER_TAKES_MANY, GRU},
    {{"LSTM", GATED("unit_forget_bias: bool = true")}, recurrent, LAYER_TAKES_MANY, LSTM},
};
LAYER_FAMILY(recurrent, kinds);
