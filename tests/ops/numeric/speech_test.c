// Spectra, sound files, fused recurrent cells and CTC decoding.
#include "support/ops.h"

#include <math.h>

#define RUN(op, ...) run_op(op, TENSORS(__VA_ARGS__), NO_ATTRS)

static void transforms_several_axes(void **state) {
  (void)state;
  assert_tensor_equal(
      RUN("Real", RUN("RFFT2D", FLOATS(SHAPE(2, 3), 1, 2, 99, 3, 5, 99), INTS(SHAPE(2), 2, 2))),
      FLOATS(SHAPE(2, 2), 11, -3, -5, 1));
  const Tensor *x = random_tensor(DT_FLOAT, SHAPE(2, 3, 11, 6)),
               *lengths = INTS(SHAPE(3), 3, 11, 6);
  assert_tensor_near(
      RUN("IRFFT3D", RUN("FFT2D", RUN("IFFT2D", RUN("RFFT3D", x, lengths))), lengths), x, 1e-5);
  assert_op_fails("RFFT", TENSORS(x, INTS(SHAPE(1), 7)), NO_ATTRS, CODE_INVALID_ARGUMENT,
                  "at least 7");
}

static void describes_tones(void **state) {
  (void)state;
  // A Hann window spreads a tone over its own bin and the two beside it.
  const Tensor *audio = FLOATS(SHAPE(12, 1), 1, 0, -1, 0, 1, 0, -1, 0, 1, 0, -1, 0);
  assert_tensor_near(run_op("AudioSpectrogram", TENSORS(audio),
                            ATTRS(int_attr("window_size", 8), int_attr("stride", 3))),
                     FLOATS(SHAPE(1, 2, 5), 0, 1, 2, 1, 0, 0, 1, 2, 1, 0), 1e-6);
  // A tone at 2 kHz lies on the falling side of the only band, and silence meets the floor.
  const Tensor *powers = FLOATS(SHAPE(1, 2, 5), 0, 0, 9, 0, 0, 0, 0, 0, 0, 0);
  const Attrs one_band =
      ATTRS(int_attr("filterbank_channel_count", 1), int_attr("dct_coefficient_count", 1));
  const double top = log1p(4000 / 700.0),
               weight = (top - log1p(2000 / 700.0)) / ((top - log1p(20 / 700.0)) / 2);
  assert_tensor_near(run_op("Mfcc", TENSORS(powers, INTS(SCALAR, 8000)), one_band),
                     FLOATS(SHAPE(1, 2, 1), M_SQRT2 * log(3 * weight), M_SQRT2 * log(1e-12)), 1e-6);
  assert_op_fails("Mfcc", TENSORS(powers, INTS(SCALAR, 4000)), one_band, CODE_INVALID_ARGUMENT,
                  "at least twice");
}

static void writes_and_reads_sound(void **state) {
  (void)state;
  const Tensor *file = RUN("EncodeWav", FLOATS(SHAPE(2, 1), 0.25, -3), INTS(SCALAR, 8000));
  const Tensor *read =
      run_op("DecodeWav", TENSORS(file),
             ATTRS(int_attr("desired_channels", 2), int_attr("desired_samples", 3)));
  assert_tensor_equal(&read[0], FLOATS(SHAPE(3, 2), 0.25, 0.25, -1, -1, 0, 0));
  assert_tensor_equal(&read[1], INTS(SCALAR, 8000));
}

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }

static void steps_recurrent_cells(void **state) {
  (void)state;
  const Tensor *weights = FLOATS(SHAPE(2, 4), 0.1, 0.2, 0.3, 0.4, -0.5, 0.6, 0.7, -0.8),
               *peephole = FLOATS(SHAPE(1), 0.5);
  const Tensor *start = FLOATS(SHAPE(1, 1), 0.5);
  double c = 0.5, h[3] = {0.5};
  for (int x = 1; x <= 2; x++) {
    c = sigmoid(0.1 * x - 0.5 * h[x - 1] + 0.5 * c) * tanh(0.2 * x + 0.6 * h[x - 1] - 1) +
        sigmoid(0.3 * x + 0.7 * h[x - 1] + 0.5 * c + 1) * c;
    h[x] = sigmoid(0.4 * x - 0.8 * h[x - 1] + 0.5 * c) * tanh(c);
  }
  const Tensor *lstm =
      run_op("BlockLSTM",
             TENSORS(TENSOR(DT_INT64, SCALAR, 2), FLOATS(SHAPE(3, 1, 1), 1, 2, 3), start, start,
                     weights, peephole, peephole, peephole, FLOATS(SHAPE(4), 0, -1, 0, 0)),
             ATTRS(bool_attr("use_peephole", true)));
  assert_tensor_near(&lstm[6], FLOATS(SHAPE(3, 1, 1), h[1], h[2], 0), 1e-5);
  const Tensor *gru =
      RUN("GRUBlockCell", FLOATS(SHAPE(1, 1), 1), start, FLOATS(SHAPE(2, 2), 1, 2, 2, -2),
          FLOATS(SHAPE(2, 1), -1, 2), FLOATS(SHAPE(2), 0, 0.5), peephole);
  assert_tensor_near(
      &gru[3], FLOATS(SHAPE(1, 1), sigmoid(1.5) * 0.5 + sigmoid(-1.5) * tanh(sigmoid(2) - 0.5)),
      1e-5);
}

// The blank is likelier at each step, but the three ways to spell the label add up to more.
static void beam_search_beats_greed(void **state) {
  (void)state;
  const Tensor *logits = FLOATS(SHAPE(2, 1, 2), log(0.4), log(0.6), log(0.4), log(0.6)),
               *length = INTS(SHAPE(1), 2);
  const Tensor *greedy = RUN("CTCGreedyDecoder", logits, length);
  assert_tensor_equal(&greedy[2], TENSOR(DT_INT64, SHAPE(2), 1, 0));
  assert_tensor_near(&greedy[3], FLOATS(SHAPE(1, 1), -log(0.36)), 1e-6);
  const Tensor *beam = run_op("CTCBeamSearchDecoder", TENSORS(logits, length),
                              ATTRS(int_attr("beam_width", 2), int_attr("top_paths", 2)));
  assert_tensor_equal(&beam[2], TENSOR(DT_INT64, SHAPE(1), 0));
  assert_tensor_near(&beam[6], FLOATS(SHAPE(1, 2), log(0.64), log(0.36)), 1e-6);
}

TEST_MAIN(cmocka_unit_test(transforms_several_axes), cmocka_unit_test(describes_tones),
          cmocka_unit_test(writes_and_reads_sound), cmocka_unit_test(steps_recurrent_cells),
          cmocka_unit_test(beam_search_beats_greed))
