// Layers that apply another layer, which is in `wrapped` or else described by a setting.
#include "train/layers/axes.h"

// NULL after an error.
static Layer *wrapped_layer(LayerCall *call, int index, const char *setting) {
  Layer **slot = &call->layer->wrapped[index];
  if (!*slot && !call->sheet->has_failed) {
    *slot = layer_create(setting_text(call->settings, setting), NO_ATTRS, call->sheet->error);
  }
  return sheet_check(call->sheet, *slot) ? *slot : NULL;
}

// A new layer like `model` that goes the given way, and gives zeros for masked steps.
static Layer *directed_like(const Layer *model, bool goes_backwards, Sheet *sheet) {
  Attr *settings = SHEET_NEW(sheet, Attr, model->settings.count);
  if (!settings) return NULL;
  for (int i = 0; i < model->settings.count; i++) {
    settings[i] = model->settings.items[i];
    if (same_text(settings[i].name, "go_backwards")) settings[i].boolean = goes_backwards;
    if (same_text(settings[i].name, "zero_output_for_mask")) {
      settings[i].boolean = setting_flag(model->settings, "return_sequences");
    }
  }
  Layer *layer =
      layer_create_of(model->kind, (Attrs){settings, model->settings.count}, sheet->error);
  return sheet_check(sheet, layer) ? layer : NULL;
}

static Term settle_directions(LayerCall *call) {
  Layer **wrapped = call->layer->wrapped;
  const bool has_own = wrapped[1] || *setting_text(call->settings, "backward_layer");
  const Layer *first = wrapped_layer(call, 0, "layer");
  const Layer *second = has_own ? wrapped_layer(call, 1, "backward_layer") : first;
  if (!first || !second || first->is_placed) return NULL;
  LAYER_REQUIRE(
      call,
      attrs_find(first->settings, "go_backwards") && attrs_find(second->settings, "go_backwards"),
      "it must wrap a recurrent layer");
  for (int i = 0; i < 2; i++) {
    const char *flag = i ? "return_state" : "return_sequences";
    LAYER_REQUIRE(call, setting_flag(first->settings, flag) == setting_flag(second->settings, flag),
                  "its two layers differ in '%s'", flag);
  }
  const bool starts_backwards = setting_flag(first->settings, "go_backwards");
  Layer *directed[] = {directed_like(first, starts_backwards, call->sheet),
                       directed_like(second, !starts_backwards, call->sheet)};
  for (int i = 0; i < 2; i++) {
    const bool is_made = !call->sheet->has_failed;
    object_release((Object *)(is_made ? wrapped[i] : directed[i]));
    if (is_made) wrapped[i] = directed[i];
  }
  return NULL;
}

// Inputs after the first are the initial states, first the forward layer's.
static Term bidirectional(LayerCall *call) {
  settle_directions(call);
  const int state_count = call->inputs.count / 2;
  LAYER_REQUIRE(call, call->inputs.count % 2 && state_count <= 2,
                "%d initial states cannot be shared out", call->inputs.count - 1);
  Signal results[2][MOST_LAYER_OUTPUTS];
  int counts[2];
  for (int side = 0; side < 2; side++) {
    if (call->sheet->has_failed) return call->x;
    Signal inputs[3] = {call->inputs.items[0]};
    for (int i = 1; i <= state_count; i++) inputs[i] = call->inputs.items[side * state_count + i];
    counts[side] = layer_apply_inner(call, call->layer->wrapped[side],
                                     side ? "backward_layer" : "forward_layer",
                                     (Signals){inputs, 1 + state_count}, results[side]);
  }
  const Term a = results[0][0].value, late = results[1][0].value;
  if (call->sheet->has_failed) return a;
  const bool has_steps = setting_flag(call->layer->wrapped[1]->settings, "return_sequences");
  const Term b = has_steps ? MATH("ReverseV2(late, [1])", late) : late;
  call->outputs[0].mask = results[0][0].mask;
  const char *mode = setting_text(call->settings, "merge_mode");
  if (same_text(mode, "none"))
    call->outputs[call->output_count++] = (Signal){b, results[0][0].mask};
  for (int side = 0; side < 2; side++) {
    for (int i = 1; i < counts[side]; i++) call->outputs[call->output_count++] = results[side][i];
  }
  return MATH(same_text(mode, "concat") ? "ConcatV2(a, b, -1)"
              : same_text(mode, "sum")  ? "a + b"
              : same_text(mode, "mul")  ? "a * b"
              : same_text(mode, "ave")  ? "(a + b) / 2"
                                        : "a",
              a, b);
}

// All steps go through the layer as one batch.
static Term time_distributed(LayerCall *call) {
  LAYER_REQUIRE(call, term_static_rank(call->x) >= 3, "the input needs a batch, steps and more");
  Layer *inner = wrapped_layer(call, 0, "layer");
  if (!inner) return call->x;
  const Term mask = call->inputs.items[0].mask;
  const Term batch = term_extent(call->x, 0), steps = term_extent(call->x, 1);
  const Term rows = OP("Mul", batch, steps);
  Signal input = {term_with_leading_dims(call->x, 2, TERMS(rows)), NULL},
         results[MOST_LAYER_OUTPUTS];
  if (mask && term_static_rank(mask) > 2) input.mask = term_with_leading_dims(mask, 2, TERMS(rows));
  call->output_count = layer_apply_inner(call, inner, "layer", (Signals){&input, 1}, results);
  for (int i = 0; i < call->output_count; i++) {
    Signal *output = &call->outputs[i];
    output->value = term_with_leading_dims(results[i].value, 1, TERMS(batch, steps));
    if (results[i].mask) {
      output->mask = term_with_leading_dims(results[i].mask, 1, TERMS(batch, steps));
    } else if (mask) {
      output->mask = MATH("Any(Reshape(mask, [batch, steps, -1]), 2)", mask, batch, steps);
    }
  }
  return call->output_count ? call->outputs[0].value : call->x;
}

static const LayerKind kinds[] = {
    {{"Bidirectional",
      "layer: string = ''; merge_mode: {'concat', 'sum', 'mul', 'ave', 'none'} = 'concat'; "
      "backward_layer: string = ''"},
     bidirectional,
     .flags = LAYER_TAKES_MANY},
    {{"TimeDistributed", "layer: string = ''"}, time_distributed, .flags = LAYER_ANY_TYPE},
};
LAYER_FAMILY(wrappers, kinds);
