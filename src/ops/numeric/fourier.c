// Fourier transforms over the last one to three axes.
#include "base/memory.h"
#include "kernels/fft/fft.h"
#include "ops/array/operands.h"
#include "ops/family.h"

// An op's variant is its number of axes, with these.
enum { AXES_MASK = 3, INVERSE = 1 << 2, REAL = 1 << 3 };

// One transform for each axis. The scratch holds an array for what lies between them, and then
// their own scratch.
typedef struct {
  Fft steps[AXES_MASK];
  size_t array_size;
} Fourier;

// Gives the length of the signal along each axis, and the output's shape.
static bool read_lengths(OpCall *call, Shape *lengths) {
  const int variant = op_variant(call), axes = variant & AXES_MASK;
  const Shape *input = input_shape(call, 0);
  REQUIRE(call, input->rank >= axes, "the input must have rank %d or more, but has shape %s", axes,
          shape_text(input).text);
  Shape *output = &call->outputs[0].shape;
  *output = *input;
  *lengths = (Shape){0};
  if (!(variant & REAL))
    return shape_extend(lengths, input, input->rank - axes, input->rank, call->error);
  if (!operand_of_rank(call, 1, 1, NULL) || !input_as_shape_of_rank(call, 1, axes, lengths))
    return false;
  for (int i = 0, axis = input->rank - axes; i < axes; i++, axis++) {
    const int64_t length = lengths->dims[i];
    const int64_t bins = i == axes - 1 && length > 0 ? length / 2 + 1 : length;
    const int64_t needed = variant & INVERSE ? bins : length;
    REQUIRE(call, input->dims[axis] <= 0 || input->dims[axis] >= needed,
            "axis %d must have at least %" PRId64 " elements for this fft_length, but has %" PRId64,
            axis, needed, input->dims[axis]);
    output->dims[axis] = variant & INVERSE ? length : bins;
  }
  return true;
}

static bool is_double(DType type) { return type == DT_DOUBLE || type == DT_COMPLEX128; }

static bool infer_fourier(OpCall *call) {
  const int variant = op_variant(call), axes = variant & AXES_MASK;
  const DType type = call->inputs[0]->type;
  Shape lengths, shape = *input_shape(call, 0);
  REQUIRE(call, is_double(type) == is_double(call->outputs[0].type),
          "%s and %s must have the same precision", dtype_name(type),
          dtype_name(call->outputs[0].type));
  if (!read_lengths(call, &lengths)) return false;
  if (shape_count(&shape) <= 0 || shape_count(&call->outputs[0].shape) <= 0) return true;
  REQUIRE(call, shape_count(&lengths) <= (int64_t)1 << 40,
          "a transform may have at most 2^40 points");
  Fourier *fourier = NEW_PARAMS(call, Fourier);
  size_t step_scratch = 0;
  for (int step = 0; step < axes; step++) {
    // The real axis is the last, so it comes first on the way there and last on the way back.
    const int i = variant & INVERSE ? step : axes - 1 - step, axis = shape.rank - axes + i;
    Fft *fft = &fourier->steps[step];
    *fft = (Fft){.length = lengths.dims[i],
                 .outer = shape_product(&shape, 0, axis),
                 .input_length = shape.dims[axis],
                 .inner = shape_product(&shape, axis + 1, shape.rank),
                 .is_double = is_double(type),
                 .is_real = variant & REAL && i == axes - 1,
                 .is_inverse = variant & INVERSE};
    shape.dims[axis] = fft_output_length(fft);
    step_scratch = MAX(step_scratch, fft_scratch_size(fft, call->threads));
    if (step == 0 && axes > 1 && variant & REAL) {
      fourier->array_size =
          align_to_cache_line((size_t)shape_count(&shape) * (fft->is_double ? 16 : 8));
    }
  }
  call->scratch_size = (size_t)(axes - 1) * fourier->array_size + step_scratch;
  return true;
}

static bool run_fourier(OpCall *call) {
  const Fourier *fourier = call->params;
  const Tensor *output = &call->outputs[0];
  if (tensor_count(call->inputs[0]) == 0 || tensor_count(output) == 0) {
    memset(output->data, 0, tensor_size(output));
    return true;
  }
  const size_t last = (size_t)(op_variant(call) & AXES_MASK) - 1;
  char *arrays = call->scratch;
  const void *source = call->inputs[0]->data;
  for (size_t step = 0; step <= last; step++) {
    void *target =
        step == last || !fourier->array_size ? output->data : arrays + step * fourier->array_size;
    fft_run(&fourier->steps[step], target, source, arrays + last * fourier->array_size,
            call->threads);
    source = target;
  }
  return true;
}

#define COMPLEX_ATTR "Tcomplex: {complex64, complex128} = complex64"
#define REAL_ATTRS "Treal: {float, double} = float; " COMPLEX_ATTR
#define FOURIER_OP(signature, attrs, summary, how) \
  { signature, attrs, summary, infer_fourier, run_fourier, 0, how }
#define FOUR_OPS(suffix, where, axes)                                                      \
  FOURIER_OP("FFT" suffix "(input: Tcomplex) -> (output: Tcomplex)", COMPLEX_ATTR,         \
             "Gives the Fourier transform over the last " where ".", axes),                \
      FOURIER_OP("IFFT" suffix "(input: Tcomplex) -> (output: Tcomplex)", COMPLEX_ATTR,    \
                 "Undoes FFT" suffix ".", (axes) | INVERSE),                               \
      FOURIER_OP("RFFT" suffix "(input: Treal, fft_length: int32) -> (output: Tcomplex)",  \
                 REAL_ATTRS,                                                               \
                 "Gives the Fourier transform of a real signal over the last " where       \
                 ", without its negative frequencies.",                                    \
                 (axes) | REAL),                                                           \
      FOURIER_OP("IRFFT" suffix "(input: Tcomplex, fft_length: int32) -> (output: Treal)", \
                 REAL_ATTRS, "Undoes RFFT" suffix ".", (axes) | REAL | INVERSE)

static const Op ops[] = {FOUR_OPS("", "axis", 1), FOUR_OPS("2D", "two axes", 2),
                         FOUR_OPS("3D", "three axes", 3)};

OP_FAMILY(fourier, ops);
