// A dense layer whose product is any Einsum.
#include "train/activation.h"
#include "train/layers/axes.h"

// The letters of one part of "ab...,bc->ac...".
typedef struct {
  const char *letters;
  int count;
  bool elides_left;
} Subscripts;

static Subscripts subscripts_read(const char **text) {
  Subscripts part = {.elides_left = **text == '.'};
  part.letters = *text + strspn(*text, ".");
  part.count = (int)strcspn(part.letters, ".,-");
  *text = part.letters + strcspn(part.letters, ",-");
  *text += strspn(*text, ",->");
  return part;
}

// -1 when absent.
static int place_of(const Subscripts *part, char letter) {
  const char *found = memchr(part->letters, letter, (size_t)part->count);
  return found ? (int)(found - part->letters) : -1;
}

static Term add_bias(LayerCall *call, Term y, const Subscripts *output) {
  const char *letters = setting_text(call->settings, "bias_axes");
  const int rank = term_static_rank(y), first = output->elides_left ? rank - output->count : 0;
  uint32_t axes = 0;
  for (const char *letter = letters; *letter && !call->sheet->has_failed; letter++) {
    LAYER_REQUIRE(call, place_of(output, *letter) >= 0, "the output has no axis '%c'", *letter);
    axes |= 1U << (first + place_of(output, *letter));
  }
  Shape shape = {0};
  for (int i = 0; i < rank; i++) {
    if (axes & ((2U << i) - 1)) shape.dims[shape.rank++] = axes >> i & 1 ? term_dim(y, i) : 1;
  }
  return axes ? OP("AddV2", y, layer_read(call, "bias", shape)) : y;
}

static Term einsum_dense(LayerCall *call) {
  const char *equation = setting_text(call->settings, "equation"), *next = equation;
  const Subscripts input = subscripts_read(&next), kernel = subscripts_read(&next);
  const Subscripts output = subscripts_read(&next);
  const Attr *sizes = attrs_find(call->settings, "output_shape");
  LAYER_REQUIRE(call, kernel.count && kernel.count <= MAX_RANK,
                "the equation '%s' is not of the form 'ab,bc->ac'", equation);
  Shape shape = {.rank = kernel.count};
  for (int i = 0; i < kernel.count; i++) {
    const int from = place_of(&input, kernel.letters[i]), to = place_of(&output, kernel.letters[i]);
    // "output_shape" leaves out the batch, and any axes that are elided.
    const int listed = output.elides_left ? to + sizes->count - output.count : to - 1;
    LAYER_REQUIRE(call, from >= 0 || (to >= 0 && listed >= 0 && listed < sizes->count),
                  "neither the input nor 'output_shape' gives the size of axis '%c'",
                  kernel.letters[i]);
    shape.dims[i] = from < 0 ? sizes->integers[listed]
                             : term_dim(call->x, input.elides_left ? from - input.count : from);
  }
  const Term y = OP_WITH("Einsum", ATTRS(string_attr("equation", equation)), call->x,
                         layer_read(call, "kernel", shape));
  return term_activate(add_bias(call, y, &output), setting_text(call->settings, "activation"));
}

static const LayerKind kinds[] = {
    {{"EinsumDense",
      "equation: string; output_shape: list(int); activation: string = 'linear'; "
      "bias_axes: string = ''; kernel_initializer: string = 'glorot_uniform'; "
      "bias_initializer: string = 'zeros'; kernel_regularizer: string = ''; "
      "bias_regularizer: string = ''"},
     .call = einsum_dense},
};
LAYER_FAMILY(einsum_dense, kinds);
