// Ops that describe sound by its frequencies.
#include "kernels/fft/audio.h"

#include "ops/array/operands.h"
#include "ops/family.h"

static bool infer_spectrogram(OpCall *call) {
  const int64_t window = op_attr(call, "window_size")->integer,
                stride = op_attr(call, "stride")->integer;
  Shape audio, *output = &call->outputs[0].shape;
  if (!input_of_rank(call, 0, 2, &audio)) return false;
  REQUIRE(call, window > 1 && window <= INT32_MAX && stride > 0,
          "window_size must be a 32-bit integer above 1, and stride positive, but they are %" PRId64
          " and %" PRId64,
          window, stride);
  const int64_t samples = audio.dims[0];
  const int64_t frames = samples >= window ? (samples - window) / stride + 1 : MIN(samples, 0);
  *output = SHAPE(audio.dims[1], frames, spectrogram_bins(window));
  if (!shape_check_size(output, call->error)) return false;
  Spectrogram *problem = NEW_PARAMS(call, Spectrogram);
  *problem =
      (Spectrogram){audio.dims[1], frames, window, stride, op_flag(call, "magnitude_squared")};
  if (shape_count(output) > 0)
    call->scratch_size = spectrogram_scratch_size(problem, call->threads);
  return true;
}

static bool run_spectrogram(OpCall *call) {
  if (tensor_count(call->outputs) == 0) return true;
  spectrogram(call->params, call->outputs[0].data, call->inputs[0]->data, call->scratch,
              call->threads);
  return true;
}

static bool infer_mfcc(OpCall *call) {
  enum { MOST_BANDS = 1 << 16 };
  Shape powers;
  if (!input_of_rank(call, 0, 3, &powers) || !operand_of_rank(call, 1, 0, NULL)) return false;
  Mfcc *problem = NEW_PARAMS(call, Mfcc);
  *problem = (Mfcc){.frames = shape_product(&powers, 0, 2),
                    .bins = powers.dims[2],
                    .bands = op_attr(call, "filterbank_channel_count")->integer,
                    .coefficients = op_attr(call, "dct_coefficient_count")->integer,
                    .lowest = op_attr(call, "lower_frequency_limit")->real,
                    .highest = op_attr(call, "upper_frequency_limit")->real};
  REQUIRE(call,
          problem->coefficients > 0 && problem->coefficients <= problem->bands &&
              problem->bands <= MOST_BANDS,
          "there must be 1 or more coefficients, and from that many to %d filterbank channels, but "
          "there are %" PRId64 " and %" PRId64,
          MOST_BANDS, problem->coefficients, problem->bands);
  REQUIRE(call, problem->lowest >= 0 && problem->highest > problem->lowest,
          "the frequency limits must rise from 0 or more, but are %g and %g", problem->lowest,
          problem->highest);
  REQUIRE(call, problem->bins > 1 || problem->bins == UNKNOWN,
          "the spectrogram must have 2 or more bins, but has shape %s", shape_text(&powers).text);
  call->outputs[0].shape = SHAPE(powers.dims[0], powers.dims[1], problem->coefficients);
  if (shape_count(&powers) > 0) call->scratch_size = mfcc_scratch_size(problem, call->threads);
  return true;
}

static bool run_mfcc(OpCall *call) {
  Mfcc problem = *(const Mfcc *)call->params;
  problem.sample_rate = tensor_real(call->inputs[1], 0);
  REQUIRE(
      call,
      problem.sample_rate > 0 && problem.highest / mfcc_bin_width(&problem) < (double)problem.bins,
      "the sample rate is %g, but must be at least twice upper_frequency_limit, which is %g",
      problem.sample_rate, problem.highest);
  if (problem.frames == 0) return true;
  mfcc(&problem, call->outputs[0].data, call->inputs[0]->data, call->scratch, call->threads);
  return true;
}

static const Op ops[] = {
    {"AudioSpectrogram(input: float) -> (spectrogram: float)",
     "window_size: int; stride: int; magnitude_squared: bool = false",
     "Gives the strength of each frequency in each window of audio of shape [samples, channels].",
     .infer = infer_spectrogram, .run = run_spectrogram, .flags = OP_ANY_RANK},
    {"Mfcc(spectrogram: float, sample_rate: int32) -> (output: float)",
     "upper_frequency_limit: float = 4000; lower_frequency_limit: float = 20; "
     "filterbank_channel_count: int = 40; dct_coefficient_count: int = 13",
     "Gives the mel-frequency cepstral coefficients of a spectrogram of squared magnitudes.",
     .infer = infer_mfcc, .run = run_mfcc, .flags = OP_ANY_RANK},
};

OP_FAMILY(audio, ops);
