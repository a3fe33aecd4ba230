// Layers that move, repeat, pad, crop or mask elements.
#include "train/layers/axes.h"

static Term identity(LayerCall *call) { return call->x; }

static Term masking(LayerCall *call) {
  const Term x = call->x;
  const Term padding = term_real(call->sheet, setting_real(call->settings, "mask_value"));
  const Term mask = call->outputs[0].mask = MATH("Any(x != padding, -1)", x, padding);
  return MATH("SelectV2(ExpandDims(mask, -1), x, 0)", mask, x);
}

static Term permute(LayerCall *call) {
  const Attr *given = attrs_find(call->settings, "dims");
  const Term x = call->x, order = term_ints(call->sheet, given->integers, given->count);
  return MATH("Transpose(x, ConcatV2([0], order, 0))", x, order);
}

static Term repeat_vector(LayerCall *call) {
  const Term x = call->x, count = term_int(call->sheet, setting_int(call->settings, "n"));
  LAYER_REQUIRE(call, term_static_rank(x) == 2, "the input needs a batch and features");
  return MATH("Tile(ExpandDims(x, 1), [1, count, 1])", x, count);
}

// Amounts before and after each axis of the input, from a setting that has one for all spatial
// axes, one for each, or two for each.
static Term read_margins(LayerCall *call, const char *name, int64_t margins[5][2]) {
  const int rank = call->layer->kind->variant;
  const Attr *given = attrs_find(call->settings, name);
  LAYER_REQUIRE(call, given->count == 1 || given->count == rank || given->count == 2 * rank,
                "'%s' must be 1, %d or %d numbers", name, rank, 2 * rank);
  for (int i = 0; i < 2 * rank; i++) {
    const int64_t amount = given->integers[i * given->count / (2 * rank)];
    LAYER_REQUIRE(call, amount >= 0 && amount <= INT32_MAX, "'%s' has the amount %lld", name,
                  (long long)amount);
    margins[1 + i / 2][i % 2] = amount;
  }
  return layer_spatial_input(call, rank);
}

static Term zero_padding(LayerCall *call) {
  int64_t margins[5][2] = {{0}};
  const Term x = read_margins(call, "padding", margins);
  const Tensor pairs = {DT_INT64, margins, NULL, SHAPE(call->layer->kind->variant + 2, 2)};
  return layer_spatial_output(
      call, OP("Pad", x, term_cast(term_of_tensor(call->sheet, &pairs), DT_INT32)));
}

static Term cropping(LayerCall *call) {
  int64_t margins[5][2] = {{0}}, begin[5], end[5], open_ends = 0;
  const Term x = read_margins(call, "cropping", margins);
  const int rank = call->layer->kind->variant + 2;
  for (int i = 0; i < rank; i++) {
    const int64_t size = term_dim(x, i), cut = margins[i][0] + margins[i][1];
    LAYER_REQUIRE(call, size < 0 || !cut || cut < size, "cropping %lld of %lld leaves nothing",
                  (long long)cut, (long long)size);
    begin[i] = margins[i][0];
    end[i] = -margins[i][1];
    open_ends |= (int64_t)!end[i] << i;
  }
  const Term y = OP_WITH("StridedSlice", ATTRS(int_attr("end_mask", open_ends)), x,
                         term_ints(call->sheet, begin, rank), term_ints(call->sheet, end, rank),
                         term_ints(call->sheet, (const int64_t[]){1, 1, 1, 1, 1}, rank));
  return layer_spatial_output(call, y);
}

static Term up_sampling(LayerCall *call) {
  const int rank = call->layer->kind->variant;
  int64_t factors[3];
  layer_sizes(call, "size", rank, factors);
  Term y = layer_spatial_input(call, rank);
  if (rank == 2) {
    const Term size = OP("Pack", term_extent(y, 1), term_extent(y, 2));
    y = term_resize(y, OP("Mul", size, term_ints(call->sheet, factors, 2)),
                    setting_text(call->settings, "interpolation"), false);
  } else {
    for (int i = 0; i < rank; i++) y = term_repeat(y, 1 + i, factors[i]);
  }
  return layer_spatial_output(call, y);
}

#define PADDING "padding: list(int) = [1]; " DATA_FORMAT
#define CROPPING(amount) "cropping: list(int) = [" amount "]; " DATA_FORMAT
#define FACTORS "size: list(int) = [2]; " DATA_FORMAT

static const LayerKind kinds[] = {
    {{"Identity", ""}, identity, .flags = LAYER_KEEPS_MASK | LAYER_ANY_TYPE},
    {{"Masking", "mask_value: float = 0"}, .call = masking},
    {{"Permute", "dims: list(int)"}, permute, .flags = LAYER_ANY_TYPE},
    {{"RepeatVector", "n: int >= 1"}, repeat_vector, .flags = LAYER_ANY_TYPE},
    {{"ZeroPadding1D", PADDING}, zero_padding, LAYER_ANY_TYPE, 1},
    {{"ZeroPadding2D", PADDING}, zero_padding, LAYER_ANY_TYPE, 2},
    {{"ZeroPadding3D", PADDING}, zero_padding, LAYER_ANY_TYPE, 3},
    {{"Cropping1D", CROPPING("1")}, cropping, LAYER_ANY_TYPE, 1},
    {{"Cropping2D", CROPPING("0")}, cropping, LAYER_ANY_TYPE, 2},
    {{"Cropping3D", CROPPING("1")}, cropping, LAYER_ANY_TYPE, 3},
    {{"UpSampling1D", FACTORS}, up_sampling, LAYER_ANY_TYPE, 1},
    {{"UpSampling2D", FACTORS "; " INTERPOLATION("nearest")}, up_sampling, .variant = 2},
    {{"UpSampling3D", FACTORS}, up_sampling, LAYER_ANY_TYPE, 3},
};
LAYER_FAMILY(reshaping, kinds);
