// Attention layers, in the form that the engine fuses. Their inputs are the query, the value and
// perhaps a key, and then perhaps bools that say which keys each query may see.
#include <math.h>

#include "train/layers/axes.h"

enum { MULTI_HEAD, GROUPED, DOT_PRODUCT, ADDITIVE };

typedef struct {
  Signal query, value, key;
  Term allowed;  // [batch, queries, keys], or what broadcasts to that. May be NULL.
} Operands;

static Term both(Term a, Term b) { return a && b ? OP("LogicalAnd", a, b) : a ? a : b; }

static Term mask_along(Term mask, int64_t new_axis) {
  return mask ? OP("ExpandDims", mask, term_int(mask->sheet, new_axis)) : NULL;
}

static bool operands_read(LayerCall *call, Operands *operands) {
  const Signal *inputs = call->inputs.items;
  const Term last = inputs[call->inputs.count - 1].value;
  const int count = call->inputs.count - (term_type(last) == DT_BOOL);
  if (count != 2 && count != 3) {
    (void)SHEET_FAIL(call->sheet, CODE_INVALID_ARGUMENT,
                     "it takes a query, a value and perhaps a key, but %d are given", count);
    return false;
  }
  Signal cast[3];
  for (int i = 0; i < count; i++) {
    cast[i] = (Signal){term_cast(inputs[i].value, DT_FLOAT), inputs[i].mask};
  }
  *operands =
      (Operands){cast[0], cast[1], cast[count - 1], count < call->inputs.count ? last : NULL};
  operands->allowed = both(operands->allowed, mask_along(operands->value.mask, -2));
  if (setting_flag(call->settings, "use_causal_mask")) {
    const Term queries = term_extent(cast[0].value, -2), keys = term_extent(cast[1].value, -2);
    operands->allowed =
        both(operands->allowed,
             MATH("ExpandDims(ExpandDims(Range(0, queries, 1), 1) >= Range(0, keys, 1), 0)",
                  queries, keys));
  }
  call->outputs[0].mask = operands->query.mask;
  return !call->sheet->has_failed;
}

static Term softmax_among(Term scores, Term allowed) {
  return MATH(allowed ? "Softmax(SelectV2(allowed, scores, -1000000000.0))" : "Softmax(scores)",
              scores, allowed);
}

static Term drop_some(LayerCall *call, Term weights) {
  const double rate = layer_rate(call, "dropout");
  const Term seed = rate > 0 ? layer_draw_seed(call) : NULL;
  return seed ? term_dropout(weights, rate, NULL, seed) : weights;
}

static void offer_scores(LayerCall *call, Term weights) {
  const bool is_asked = setting_flag(call->settings, "return_attention_scores");
  if (is_asked) call->outputs[call->output_count++].value = weights;
}

// Takes the last axis of x, which stands for `from`, to one that stands for `to`.
static Term project(LayerCall *call, Term x, const char *kernel_name, const char *bias_name,
                    const Shape *from, const Shape *to) {
  Shape shape = *from;
  for (int i = 0; i < to->rank; i++) {
    sheet_check(call->sheet,
                call->sheet->has_failed || shape_append(&shape, to->dims[i], call->sheet->error));
  }
  Weight *weight = layer_weight(call, &(WeightSpec){kernel_name, shape, .subject = "kernel"});
  if (!weight) return &call->sheet->failure;
  const Term kernel = forward_read(call->forward, weight);
  const Term width = term_int(call->sheet, shape_count(to));
  const Term y = MATH("BatchMatMulV2(x, Reshape(kernel, [-1, width]))", x, kernel, width);
  if (!setting_flag(call->settings, "use_bias")) return y;
  const Term bias = forward_read(
      call->forward, layer_weight(call, &(WeightSpec){bias_name, *to, .subject = "bias"}));
  return MATH("BiasAdd(y, Reshape(bias, [width]))", y, bias, width);
}

// [batch, length, features] to [batch, heads, length, size].
static Term project_to_heads(LayerCall *call, Term x, const char *kernel_name,
                             const char *bias_name, const Shape *heads) {
  const Term y = project(call, x, kernel_name, bias_name, &SHAPE(term_dim(x, -1)), heads);
  return term_move_axis(term_reshape_after(y, x, 2, heads), 2, 1);
}

// The axes that are attended over go just before the features, and the others after the batch.
static Term order_axes(Term x, uint32_t attended, bool is_undone) {
  const int rank = term_static_rank(x);
  int64_t order[MAX_RANK];
  int count = 0;
  for (uint32_t pass = 0; pass < 2; pass++) {
    for (int i = 0; i < rank - 1; i++) {
      if ((attended >> i & 1) != pass) continue;
      order[is_undone ? i : count] = is_undone ? count : i;
      count++;
    }
  }
  order[count] = count;
  return OP("Transpose", x, term_ints(x->sheet, order, rank));
}

// As [batch, length, features].
static Term as_sequence(Term x, uint32_t attended) {
  if (term_static_rank(x) == 3) return x;
  Term sizes[] = {term_int(x->sheet, 1), term_int(x->sheet, 1)};
  for (int i = 0; i < term_static_rank(x) - 1; i++) {
    sizes[attended >> i & 1] = OP("Mul", sizes[attended >> i & 1], term_extent(x, i));
  }
  return OP("Reshape", order_axes(x, attended, false),
            OP("Pack", sizes[0], sizes[1], term_extent(x, -1)));
}

typedef struct {
  int64_t count, shared_count, key_size, value_size;
  uint32_t attended;
  Shape output;
} Heads;

static Heads heads_read(LayerCall *call) {
  const Attrs settings = call->settings;
  Heads heads = {.attended = (1U << (term_static_rank(call->x) - 1)) - 2,
                 .output = SHAPE(term_dim(call->x, -1))};
  if (call->layer->kind->variant == GROUPED) {
    heads.count = setting_int(settings, "num_query_heads");
    heads.shared_count = setting_int(settings, "num_key_value_heads");
    heads.key_size = heads.value_size = setting_int(settings, "head_dim");
    return heads;
  }
  heads.count = heads.shared_count = setting_int(settings, "num_heads");
  heads.key_size = setting_int(settings, "key_dim");
  heads.value_size = setting_int(settings, "value_dim");
  if (!heads.value_size) heads.value_size = heads.key_size;
  const uint32_t given = layer_axes(call, "attention_axes", call->x);
  if (given & ~heads.attended) {
    (void)SHEET_FAIL(call->sheet, CODE_INVALID_ARGUMENT,
                     "'attention_axes' must lie between the batch and the features");
  }
  if (given) heads.attended = given;
  const Attr *output = attrs_find(settings, "output_shape");
  if (output->count && !call->sheet->has_failed) {
    sheet_check(call->sheet, shape_from_dims(&heads.output, output->integers, output->count,
                                             call->sheet->error));
  }
  return heads;
}

// Gives [batch, queries, heads * size].
static Term attend_by_heads(LayerCall *call, const Operands *in, const Heads *heads) {
  const int64_t repeats = heads->count / heads->shared_count;
  const Term query = as_sequence(in->query.value, heads->attended);
  const Term q = project_to_heads(call, query, "query/kernel", "query/bias",
                                  &SHAPE(heads->count, heads->key_size));
  const Term k =
      term_repeat(project_to_heads(call, as_sequence(in->key.value, heads->attended), "key/kernel",
                                   "key/bias", &SHAPE(heads->shared_count, heads->key_size)),
                  1, repeats);
  const Term v = term_repeat(
      project_to_heads(call, as_sequence(in->value.value, heads->attended), "value/kernel",
                       "value/bias", &SHAPE(heads->shared_count, heads->value_size)),
      1, repeats);
  if (call->sheet->has_failed) return q;
  Term allowed = both(in->allowed, mask_along(in->query.mask, -1));
  if (in->key.mask != in->value.mask) allowed = both(allowed, mask_along(in->key.mask, -2));
  if (allowed && term_static_rank(allowed) < 4) allowed = mask_along(allowed, -3);

  const Term scale = term_real(call->sheet, 1 / sqrt((double)heads->key_size));
  Term weights =
      softmax_among(MATH("BatchMatMulV2(q, k, adj_y=true) * scale", q, k, scale), allowed);
  // A query that may see no key gets the mean of the values, except on the path that Keras 3 takes
  // when it needs the weights themselves: there it gets zeros.
  const bool needs_weights = setting_flag(call->settings, "return_attention_scores") ||
                             setting_real(call->settings, "dropout") > 0;
  const Term sees = allowed && needs_weights && !setting_flag(call->settings, "keras2_masking")
                        ? MATH("cast(Any(allowed, -1, keep_dims=true), q)", allowed, q)
                        : NULL;
  offer_scores(call, sees ? OP("Mul", weights, sees) : weights);
  Term y = term_move_axis(OP("BatchMatMulV2", drop_some(call, weights), v), 1, 2);
  if (sees) y = OP("Mul", y, term_move_axis(sees, 1, 2));
  return term_reshape_after(y, query, 2, &SHAPE(heads->count * heads->value_size));
}

static Term multi_head_attention(LayerCall *call) {
  const int rank = term_static_rank(call->x);
  LAYER_REQUIRE(call, rank >= 3, "the query needs a batch, positions and features");
  Operands in;
  const Heads heads = heads_read(call);
  if (!operands_read(call, &in)) return call->x;
  LAYER_REQUIRE(call,
                term_static_rank(in.value.value) == rank && term_static_rank(in.key.value) == rank,
                "the query, value and key must have one rank");
  LAYER_REQUIRE(call, heads.count % heads.shared_count == 0,
                "the key and value heads must divide the query heads");
  LAYER_REQUIRE(call,
                rank == 3 || !(in.allowed || in.query.mask || in.key.mask ||
                               setting_flag(call->settings, "return_attention_scores")),
                "masks and attention scores are supported only for inputs of 3 axes");
  const Term y =
      project(call, attend_by_heads(call, &in, &heads), "attention_output/kernel",
              "attention_output/bias", &SHAPE(heads.count, heads.value_size), &heads.output);
  if (call->sheet->has_failed) return y;
  const Term ordered = term_reshape_after(y, order_axes(in.query.value, heads.attended, false),
                                          rank - 1, &SHAPE(shape_count(&heads.output)));
  if (call->sheet->has_failed) return y;
  return term_reshape_after(order_axes(ordered, heads.attended, true), call->x, rank - 1,
                            &heads.output);
}

static Term read_scale(LayerCall *call, const char *name, Shape shape) {
  const WeightSpec spec = {name, shape, .initializer = shape.rank ? "glorot_uniform" : "ones"};
  return forward_read(call->forward, layer_weight(call, &spec));
}

static Term single_head_scores(LayerCall *call, Term q, Term k) {
  const bool is_additive = call->layer->kind->variant == ADDITIVE;
  const Term scale =
      setting_flag(call->settings, "use_scale")
          ? read_scale(call, "scale", is_additive ? SHAPE(term_dim(k, -1)) : (Shape){0})
          : term_real(call->sheet, 1);
  if (!is_additive && setting_is(call->settings, "score_mode", "dot")) {
    return MATH("BatchMatMulV2(q, k, adj_y=true) * scale", q, k, scale);
  }
  const Term pairs = MATH("ExpandDims(q, -2) + ExpandDims(k, -3)", q, k);
  if (is_additive) return MATH("Sum(Tanh(pairs) * scale, -1)", pairs, scale);
  const Term factor = read_scale(call, "concat_score_weight", (Shape){0});
  return MATH("Sum(Tanh(pairs * scale), -1) * factor", pairs, scale, factor);
}

static Term single_head_attention(LayerCall *call) {
  Operands in;
  if (!operands_read(call, &in)) return call->x;
  const Term weights = drop_some(
      call, softmax_among(single_head_scores(call, in.query.value, in.key.value), in.allowed));
  offer_scores(call, weights);
  const Term y = OP("BatchMatMulV2", weights, in.value.value);
  const Term is_real = mask_along(in.query.mask, -1);
  return is_real ? MATH("SelectV2(is_real, y, 0)", is_real, y) : y;
}

#define ATTENTION                                                       \
  "dropout: float = 0; seed: int = -1; use_causal_mask: bool = false; " \
  "return_attention_scores: bool = false"
#define PROJECTED                                                            \
  ATTENTION                                                                  \
  "; use_bias: bool = true; kernel_initializer: string = 'glorot_uniform'; " \
  "bias_initializer: string = 'zeros'; kernel_regularizer: string = ''; "    \
  "bias_regularizer: string = ''; " KERAS2_MASKING
#define FLAGS (LAYER_TAKES_MANY | LAYER_ANY_TYPE)

static const LayerKind kinds[] = {
    {{"MultiHeadAttention",
      "num_heads: int >= 1; key_dim: int >= 1; value_dim: int >= 0 = 0; "
      "output_shape: list(int) = []; attention_axes: list(int) = []; " PROJECTED},
     multi_head_attention,
     FLAGS,
     MULTI_HEAD},
    {{"GroupedQueryAttention",
      "head_dim: int >= 1; num_query_heads: int >= 1; num_key_value_heads: int >= 1; " PROJECTED},
     multi_head_attention,
     FLAGS,
     GROUPED},
    {{"Attention", "use_scale: bool = false; score_mode: {'dot', 'concat'} = 'dot'; " ATTENTION},
     single_head_attention,
     FLAGS,
     DOT_PRODUCT},
    {{"AdditiveAttention", "use_scale: bool = true; " ATTENTION},
     single_head_attention,
     FLAGS,
     ADDITIVE},
};
LAYER_FAMILY(attention, kinds);
