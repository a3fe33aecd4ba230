// Fourier transforms, against the sums that define them.
#include "support/test.h"

#include <complex.h>
#include <math.h>

#include "base/memory.h"
#include "kernels/convert.h"
#include "kernels/fft/fft.h"

static double complex sample(int64_t index, bool is_real) {
  const double at = (double)index;
  return sin(at * at) + (is_real ? 0 : I * cos(7 * at));
}

// A real signal's bins beyond the middle mirror those before it.
static double complex defined_output(const Fft *fft, int64_t line, int64_t k) {
  const int64_t start = line / fft->inner * fft->input_length * fft->inner + line % fft->inner;
  double complex sum = 0;
  for (int64_t j = 0; j < fft->length; j++) {
    const bool is_mirrored = fft->is_inverse && j >= fft_bins(fft);
    const double complex x = sample(start + (is_mirrored ? fft->length - j : j) * fft->inner,
                                    fft->is_real && !fft->is_inverse);
    const double angle = 2 * M_PI * (double)(j * k % fft->length) / (double)fft->length;
    sum += (is_mirrored ? conj(x) : x) * cexp(I * (fft->is_inverse ? angle : -angle));
  }
  if (!fft->is_inverse) return sum;
  return (fft->is_real ? creal(sum) : sum) / (double)fft->length;
}

static void *allocate(size_t size) {
  void *block = mem_alloc_aligned(size);
  if (!block) FAIL_TEST("out of memory");
  return block;
}

static void check(const Fft *fft) {
  const DType complex_type = fft->is_double ? DT_COMPLEX128 : DT_COMPLEX64;
  const DType signal_type = !fft->is_real ? complex_type : fft->is_double ? DT_DOUBLE : DT_FLOAT;
  const DType from = fft->is_inverse ? complex_type : signal_type,
              to = fft->is_inverse ? signal_type : complex_type;
  const int64_t lines = fft->outer * fft->inner, length = fft_output_length(fft);
  char *input = allocate((size_t)(lines * fft->input_length) * dtype_size(from));
  char *output = allocate((size_t)(lines * length) * dtype_size(to));
  void *scratch = allocate(fft_scratch_size(fft, 2));
  for (int64_t i = 0; i < lines * fft->input_length; i++) {
    const double complex x = sample(i, false);
    convert_elements(from, input + (size_t)i * dtype_size(from), DT_COMPLEX128, &x, 1);
  }
  fft_run(fft, output, input, scratch, 2);
  const double typical = pow((double)fft->length, fft->is_inverse ? -0.5 : 0.5);
  for (int64_t i = 0; i < lines * length; i += 1 + lines * length / 40) {
    double complex actual;
    convert_elements(DT_COMPLEX128, &actual, to, output + (size_t)i * dtype_size(to), 1);
    const int64_t line = i / (length * fft->inner) * fft->inner + i % fft->inner;
    const double error = cabs(actual - defined_output(fft, line, i / fft->inner % length));
    if (!(error <= typical * (fft->is_double ? 1e-13 : 1e-5))) {
      FAIL_TEST("length %d, element %d: off by %g", (int)fft->length, (int)i, error);
    }
  }
  mem_free(input);
  mem_free(output);
  mem_free(scratch);
}

static void transforms_every_kind_of_length(void **state) {
  (void)state;
  static const int64_t lengths[] = {1, 2, 3, 4, 6, 11, 26, 35, 64, 97, 147, 400, 512};
  static const int64_t batches[][2] = {{1, 1}, {21, 1}, {2, 19}};
  for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
    for (int kind = 0; kind < 24; kind++) {
      const int64_t *batch = batches[kind / 8];
      check(&(Fft){lengths[i], batch[0], lengths[i] + 1, batch[1], kind & 1, kind & 2, kind & 4});
    }
  }
}

TEST_MAIN(cmocka_unit_test(transforms_every_kind_of_length))
