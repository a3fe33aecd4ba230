// Recurrent layers. Each is a counted loop over lists, which the engine turns into one scan.
#include "builder/term_control.h"
#include "train/activation.h"
#include "train/layers/convolution.h"

// The cells, by the numbers of their gates.
enum { SIMPLE = 1, GRU = 3, LSTM = 4 };

// What goes from turn to turn. Only those that the layer needs are the loop's.
enum { TURN, HIDDEN, CARRY, OUTPUT, OUTPUTS, MOST_STATES };

typedef struct {
  LayerCall *call;
  int gates;
  int64_t units;
  int spatial_rank;  // Above 0 where the products are convolutions.
  Term x;            // The input. It and the states have their channels last.
  Shape cell_shape;  // Of one sample's state.
  Term kernel, bias, recurrent_kernel, recurrent_bias;  // The biases may be NULL.
  Term recurrent_dropout;                               // Factors, or NULL.
  Term steps, masks;                                    // Lists. `masks` may be NULL.
  Term length, step_shape, mask_shape, output_shape;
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
  return OP_WITH("Split", ATTRS(int_attr("num_split", count)),
                 term_int(x->sheet, term_static_rank(x) - 1), x);
}

static void turn_lstm(const Recurrence *rnn, Term projected, Term seen, Term *state) {
  const Term recalled = rnn->spatial_rank
                            ? layer_convolve(rnn->call, seen, rnn->recurrent_kernel, true)
                            : OP("MatMul", seen, rnn->recurrent_kernel);
  const Term parts = split(OP("AddV2", projected, recalled), LSTM);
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
    const Term is_real = item_of(rnn->masks, turn, rnn->mask_shape, DT_BOOL);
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

static Term read_kernel(const Recurrence *rnn, const char *name, const char *subject,
                        int64_t rows) {
  LayerCall *call = rnn->call;
  const int64_t width = rnn->gates * rnn->units;
  if (rnn->spatial_rank) return layer_read_kernel(call, name, subject, rows, width);
  const WeightSpec spec = {name, SHAPE(rows, width), .subject = subject};
  return forward_read(call->forward, layer_weight(call, &spec));
}

static void read_weights(Recurrence *rnn) {
  LayerCall *call = rnn->call;
  const bool is_new = !call->layer->weights.count;
  const int64_t width = rnn->gates * rnn->units;
  rnn->kernel = read_kernel(rnn, "kernel", NULL, term_dim(rnn->x, -1));
  rnn->recurrent_kernel = read_kernel(rnn, "recurrent_kernel", "recurrent", rnn->units);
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

// [batch, time, ...] as [time, batch, ...], in the order of the turns.
static Term in_turn_order(const LayerCall *call, Term x) {
  x = term_move_axis(x, 1, 0);
  return setting_flag(call->settings, "go_backwards") ? MATH("ReverseV2(x, [0])", x) : x;
}

// Factors of this shape that serve all turns, or NULL outside training.
static Term dropout_factors(LayerCall *call, const char *setting, Term shape) {
  const double rate = layer_rate(call, setting);
  const Term seed = rate > 0 ? layer_draw_seed(call) : NULL;
  return seed ? term_dropout(MATH("Fill(shape, 1.0)", shape), rate, NULL, seed) : NULL;
}

// All steps through the kernel and the bias at once.
static Term project(const Recurrence *rnn, Term x) {
  if (!rnn->spatial_rank) return affine(x, rnn->kernel, rnn->bias);
  const Term steps = term_extent(x, 0), batch = term_extent(x, 1);
  const Term images = term_with_leading_dims(x, 2, TERMS(OP("Mul", steps, batch)));
  const Term y = layer_convolve(rnn->call, images, rnn->kernel, false);
  return term_with_leading_dims(rnn->bias ? OP("BiasAdd", y, rnn->bias) : y, 1,
                                TERMS(steps, batch));
}

// The steps of [time, batch, ...], and what is known of their shape for any batch.
static Term as_list(Term x, Term *step_shape) {
  Shape known = shape_at_axes(x, ~1U);
  known.dims[0] = UNKNOWN;
  *step_shape = term_ints(x->sheet, known.dims, known.rank);
  return MATH("TensorListFromTensor(x, shape(x)[1:])", x);
}

static void list_steps(Recurrence *rnn) {
  LayerCall *call = rnn->call;
  Term x = in_turn_order(call, rnn->x);
  const Term factors = dropout_factors(call, "dropout", MATH("shape(x)[1:]", x));
  if (factors) x = OP("Mul", x, factors);
  // In prediction the engine decides whether to multiply all steps at once. In training that always
  // pays, since the kernel's gradient is then one product too.
  rnn->is_projected = call->is_training || rnn->spatial_rank;
  if (rnn->is_projected) x = project(rnn, x);
  rnn->steps = as_list(x, &rnn->step_shape);
  rnn->cell_shape = shape_at_axes(x, ~3U);
  rnn->cell_shape.dims[rnn->spatial_rank] = rnn->units;
  Term mask = call->inputs.items[0].mask;
  if (!mask) return;
  for (int i = term_static_rank(mask); i < term_static_rank(x); i++)
    mask = MATH("ExpandDims(mask, -1)", mask);
  rnn->masks = as_list(in_turn_order(call, mask), &rnn->mask_shape);
}

static bool has_channels_first(const Recurrence *rnn) {
  return rnn->spatial_rank && layer_has_channels_first(rnn->call);
}

// Between the layer's own layout and that of the loop, for a tensor whose last axes are a state's.
static Term with_channels_last(const Recurrence *rnn, Term x) {
  const int last = term_static_rank(x) - 1;
  return has_channels_first(rnn) && last > rnn->spatial_rank
             ? term_move_axis(x, last - rnn->spatial_rank, last)
             : x;
}

static Term in_own_layout(const Recurrence *rnn, Term x) {
  const int last = term_static_rank(x) - 1;
  return has_channels_first(rnn) ? term_move_axis(x, last, last - rnn->spatial_rank) : x;
}

// What a stateful layer keeps from one call for the next.
static Weight *kept_state(Recurrence *rnn, int which) {
  WeightSpec spec = {which == HIDDEN ? "hidden_state" : "carry_state", SHAPE(term_dim(rnn->x, 0)),
                     "zeros", .role = WEIGHT_STATE};
  for (int i = 0; i <= rnn->spatial_rank; i++)
    spec.shape.dims[spec.shape.rank++] = rnn->cell_shape.dims[i];
  return layer_weight(rnn->call, &spec);
}

static void set_initial_state(Recurrence *rnn, int state_count) {
  LayerCall *call = rnn->call;
  Term dims[5] = {term_extent(rnn->x, 0)};
  for (int i = 0; i <= rnn->spatial_rank; i++)
    dims[1 + i] = term_int(call->sheet, rnn->cell_shape.dims[i]);
  const Term shape = term_op("Pack", (Terms){dims, 2 + rnn->spatial_rank}, NO_ATTRS);
  const Term zeros = term_zeros(shape, DT_FLOAT);
  rnn->initial[TURN] = term_cast(term_int(call->sheet, 0), DT_INT32);
  for (int i = HIDDEN; i <= state_count; i++) {
    rnn->initial[i] =
        call->inputs.count > 1
            ? OP("Reshape", with_channels_last(rnn, call->inputs.items[i].value), shape)
        : setting_flag(call->settings, "stateful") ? forward_read(call->forward, kept_state(rnn, i))
                                                   : zeros;
  }
  if (rnn->masks) rnn->initial[OUTPUT] = zeros;
  if (setting_flag(call->settings, "return_sequences")) {
    rnn->initial[OUTPUTS] = OP_WITH(
        "TensorListReserve", ATTRS(type_attr("element_dtype", DT_FLOAT)), shape, rnn->length);
  }
  rnn->output_shape = shape;
}

// Sets the call's outputs from the state after the last turn, and gives the first.
static Term give_outputs(Recurrence *rnn, const Term *state, int state_count) {
  LayerCall *call = rnn->call;
  for (int i = HIDDEN; i <= state_count; i++) {
    const Term last = OP("Reshape", state[i], rnn->output_shape);
    if (setting_flag(call->settings, "stateful")) {
      forward_assign(call->forward, kept_state(rnn, i), last);
    }
    if (setting_flag(call->settings, "return_state")) {
      call->outputs[call->output_count++].value = in_own_layout(rnn, last);
    }
  }
  if (!state[OUTPUTS])
    return in_own_layout(rnn,
                         OP("Reshape", state[rnn->masks ? OUTPUT : HIDDEN], rnn->output_shape));
  call->outputs[0].mask = call->inputs.items[0].mask;
  const Term stacked = OP_WITH("TensorListStack", ATTRS(type_attr("element_dtype", DT_FLOAT)),
                               state[OUTPUTS], rnn->output_shape);
  const Term order = term_ints(call->sheet, (int64_t[]){1, 0, 2, 3, 4, 5}, 3 + rnn->spatial_rank);
  return in_own_layout(
      rnn, term_reshape_after(OP("Transpose", stacked, order), rnn->x, 2, &rnn->cell_shape));
}

// Inputs after the first are the initial states.
static Term recur(LayerCall *call, int gates, int64_t units, int spatial_rank) {
  const int state_count = gates == LSTM ? 2 : 1;
  LAYER_REQUIRE(call, term_static_rank(call->x) == 3 + spatial_rank,
                "the input has shape %s, but needs a batch, steps and %s",
                shape_text(term_static_shape(call->x)).text,
                spatial_rank ? "its spatial axes and channels" : "features");
  LAYER_REQUIRE(call, units <= INT32_MAX / LSTM, "there are too many units");
  LAYER_REQUIRE(call, call->inputs.count == 1 || call->inputs.count == 1 + state_count,
                "%d initial states are given, but it has %d", call->inputs.count - 1, state_count);
  Recurrence rnn = {call, gates, units, spatial_rank, .length = term_extent(call->x, 1)};
  rnn.x = with_channels_last(&rnn, call->x);
  read_weights(&rnn);
  list_steps(&rnn);
  LAYER_REQUIRE(call, shape_is_known(&rnn.cell_shape),
                "an input of shape %s leaves that of the state open",
                shape_text(term_static_shape(call->x)).text);
  set_initial_state(&rnn, state_count);
  rnn.recurrent_dropout = dropout_factors(call, "recurrent_dropout", rnn.output_shape);

  Term variables[MOST_STATES], state[MOST_STATES];
  const int count = pack_state(&rnn, rnn.initial, variables);
  const Term *results = term_while(call->sheet, (TermBody){write_condition, &rnn},
                                   (TermBody){write_turn, &rnn}, (Terms){variables, count});
  if (!results) return call->x;
  unpack_state(&rnn, results, state);
  return give_outputs(&rnn, state, state_count);
}

// The variant is the cell.
static Term recurrent(LayerCall *call) {
  return recur(call, call->layer->kind->variant, setting_int(call->settings, "units"), 0);
}

static Term convolutional_lstm(LayerCall *call) {
  return recur(call, LSTM, setting_int(call->settings, "filters"), call->layer->kind->variant);
}

#define RECURRENT(own)                                                                 \
  "activation: string = 'tanh'; " own                                                  \
  "use_bias: bool = true; kernel_initializer: string = 'glorot_uniform'; "             \
  "recurrent_initializer: string = 'orthogonal'; bias_initializer: string = 'zeros'; " \
  "kernel_regularizer: string = ''; recurrent_regularizer: string = ''; "              \
  "bias_regularizer: string = ''; dropout: float = 0; "                                \
  "recurrent_dropout: float = 0; seed: int = -1; return_sequences: bool = false; "     \
  "return_state: bool = false; go_backwards: bool = false; stateful: bool = false; "   \
  "zero_output_for_mask: bool = false"
#define GATED(own) RECURRENT("recurrent_activation: string = 'sigmoid'; " own "; ")

#define UNITS "units: int >= 1; "
#define LSTM_CELL GATED("unit_forget_bias: bool = true")
#define CONVOLUTIONAL "filters: int >= 1; " CONVOLUTION_WINDOW("'valid', 'same'") LSTM_CELL

static const LayerKind kinds[] = {
    {{"SimpleRNN", UNITS RECURRENT("")}, recurrent, LAYER_TAKES_MANY, SIMPLE},
    {{"GRU", UNITS GATED("reset_after: bool = true")}, recurrent, LAYER_TAKES_MANY, GRU},
    {{"LSTM", UNITS LSTM_CELL}, recurrent, LAYER_TAKES_MANY, LSTM},
    {{"ConvLSTM1D", CONVOLUTIONAL}, convolutional_lstm, LAYER_TAKES_MANY, 1},
    {{"ConvLSTM2D", CONVOLUTIONAL}, convolutional_lstm, LAYER_TAKES_MANY, 2},
    {{"ConvLSTM3D", CONVOLUTIONAL}, convolutional_lstm, LAYER_TAKES_MANY, 3},
};
LAYER_FAMILY(recurrent, kinds);
