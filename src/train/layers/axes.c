// Axes, dimensions and data formats.
#include "train/layers/axes.h"

bool layer_has_channels_first(const LayerCall *call) {
  return setting_is(call->settings, "data_format", "channels_first");
}

Term layer_spatial_input(LayerCall *call, int spatial_rank) {
  const Term x = call->x;
  LAYER_REQUIRE(call, term_static_rank(x) == spatial_rank + 2,
                "the input has shape %s, but needs %d axes", shape_text(term_static_shape(x)).text,
                spatial_rank + 2);
  return layer_has_channels_first(call) ? term_move_axis(x, 1, spatial_rank + 1) : x;
}

Term layer_spatial_output(const LayerCall *call, Term y) {
  return layer_has_channels_first(call) ? term_move_axis(y, term_static_rank(y) - 1, 1) : y;
}

int term_axis(Term x, int64_t axis) {
  const int rank = term_static_rank(x);
  if (axis >= -rank && axis < rank) return (int)(axis < 0 ? axis + rank : axis);
  (void)SHEET_FAIL(x->sheet, CODE_INVALID_ARGUMENT, "there is no axis %lld in shape %s",
                   (long long)axis, shape_text(term_static_shape(x)).text);
  return 0;
}

uint32_t layer_axes(LayerCall *call, const char *name, Term x) {
  const Attr *given = attrs_find(call->settings, name);
  uint32_t axes = 0;
  for (int i = 0; i < given->count; i++) axes |= 1U << term_axis(x, given->integers[i]);
  return axes;
}

Term term_of_axes(Sheet *sheet, uint32_t axes) {
  int64_t numbers[MAX_RANK] = {0};
  int count = 0;
  for (int i = 0; i < MAX_RANK; i++) {
    if (axes >> i & 1) numbers[count++] = i;
  }
  return term_ints(sheet, numbers, count);
}

Shape shape_at_axes(Term x, uint32_t axes) {
  Shape shape = {0};
  for (int i = 0; i < term_static_rank(x); i++) {
    if (axes >> i & 1) shape.dims[shape.rank++] = term_dim(x, i);
  }
  return shape;
}

Term term_spread(Term values, Term x, uint32_t axes) {
  Shape shape = {0};
  for (int i = 0; i < term_static_rank(x); i++) {
    if (axes >> i & 1) {
      shape.dims[shape.rank++] = term_dim(x, i);
    } else if (shape.rank) {
      shape.dims[shape.rank++] = 1;
    }
  }
  return OP("Reshape", values, term_ints(x->sheet, shape.dims, shape.rank));
}

Term term_extent(Term x, int axis) {
  const int64_t dim = term_dim(x, axis);
  if (dim >= 0) return term_cast(term_int(x->sheet, dim), DT_INT32);
  const Term place = term_int(x->sheet, term_axis(x, axis));
  return MATH("shape(x)[place]", x, place);
}

Term term_reshape_after(Term x, Term like, int count, const Shape *rest) {
  Term dims[2 * MAX_RANK];
  int rank = 0;
  for (; rank < count; rank++) dims[rank] = term_extent(like, rank);
  for (int i = 0; i < rest->rank; i++) dims[rank++] = term_int(x->sheet, rest->dims[i]);
  return OP("Reshape", x, term_apply(x->sheet, "Pack", (Terms){dims, rank}, NO_ATTRS));
}

Term term_move_axis(Term x, int from, int to) {
  if (from == to || x->sheet->has_failed) return x;
  const int rank = term_static_rank(x);
  int64_t order[MAX_RANK];
  for (int i = 0, next = 0; i < rank; i++) {
    next += i != to && next == from;
    order[i] = i == to ? from : next++;
  }
  return OP("Transpose", x, term_ints(x->sheet, order, rank));
}

Term term_repeat(Term x, int axis, int64_t count) {
  if (count == 1 || x->sheet->has_failed) return x;
  const int rank = term_static_rank(x);
  const Term inner = term_int(x->sheet, axis + 1), times = term_int(x->sheet, count);
  int64_t copies[MAX_RANK + 1];
  Term dims[MAX_RANK] = {times};
  for (int i = 0; i <= rank; i++) copies[i] = i == axis + 1 ? count : 1;
  for (int i = 0; i < rank; i++) {
    dims[i] = i == axis ? OP("Mul", term_extent(x, i), times) : term_extent(x, i);
  }
  const Term tiled = OP("Tile", OP("ExpandDims", x, inner), term_ints(x->sheet, copies, rank + 1));
  return OP("Reshape", tiled, term_op("Pack", (Terms){dims, rank}, NO_ATTRS));
}

Term term_concatenate(Terms parts, int64_t axis) {
  Sheet *sheet = parts.items[0]->sheet;
  if (parts.count == 1) return parts.items[0];
  Term *inputs = terms_create(sheet, parts.count + 1);
  if (!inputs) return &sheet->failure;
  for (int i = 0; i < parts.count; i++) inputs[i] = parts.items[i];
  inputs[parts.count] = term_int(sheet, axis);
  return term_op("ConcatV2", (Terms){inputs, parts.count + 1}, NO_ATTRS);
}

Term term_unit_length(Term x, Term axes, double least) {
  const Term floor = term_real(x->sheet, least * least);
  return MATH("x * Rsqrt(Maximum(Sum(Square(x), axes, keep_dims=true), floor))", x, axes, floor);
}

Term term_resize(Term images, Term size, const char *interpolation, bool antialiases) {
  const Attrs centered = ATTRS(bool_attr("half_pixel_centers", true));
  const bool is_linear = same_text(interpolation, "bilinear");
  const bool is_cubic = same_text(interpolation, "bicubic");
  if (same_text(interpolation, "nearest")) {
    return OP_WITH("ResizeNearestNeighbor", centered, images, size);
  }
  if (!antialiases && (is_linear || is_cubic)) {
    return OP_WITH(is_linear ? "ResizeBilinear" : "ResizeBicubic", centered, images, size);
  }
  const char *kernel = is_linear ? "triangle" : is_cubic ? "keyscubic" : interpolation;
  const Term scale = MATH("cast(size, images) / cast(shape(images)[1:3], images)", size, images);
  return OP_WITH("ScaleAndTranslate",
                 ATTRS(string_attr("kernel_type", kernel), bool_attr("antialias", antialiases)),
                 images, size, scale, OP("ZerosLike", scale));
}

Term term_with_leading_dims(Term x, int count, Terms leading) {
  Term dims[MAX_RANK + 2];
  int rank = 0;
  for (; rank < leading.count; rank++) dims[rank] = leading.items[rank];
  for (int i = count; i < term_static_rank(x); i++) dims[rank++] = term_extent(x, i);
  return OP("Reshape", x, term_apply(x->sheet, "Pack", (Terms){dims, rank}, NO_ATTRS));
}
