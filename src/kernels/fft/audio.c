// Spectrograms and mel-frequency cepstral coefficients.
#include "kernels/fft/audio.h"

#include <math.h>

#include "base/macros.h"
#include "base/memory.h"
#include "base/pace.h"
#include "base/parallel.h"
#include "kernels/convert.h"
#include "kernels/fft/fft.h"
#include "kernels/numeric/add_scaled.h"
#include "kernels/pointwise/formula.h"

static void apply(Operation operation, DType type, void *values, int64_t count) {
  formula_apply(formula_of(operation, type), values, values, values, values, count);
}

static int64_t transform_length(int64_t window) {
  int64_t length = 2;
  while (length < window) length *= 2;
  return length;
}

int64_t spectrogram_bins(int64_t window) { return transform_length(window) / 2 + 1; }

// The scratch holds the transform's tables, the window, and each worker's work and frames.
typedef struct {
  const Spectrogram *problem;
  FftPlan plan;
  size_t window_size, worker_size;
  const Root *cosines;
  char *workers;
  float *output;
  const float *audio;
} Framing;

// A frame has the room of its bins, which replace it.
static Framing plan_frames(const Spectrogram *problem) {
  const int64_t length = transform_length(problem->window);
  const Fft fft = {length, problem->channels * problem->frames, length + 2, 1, true, true, false};
  Framing framing = {.problem = problem, .plan = fft_plan(&fft)};
  framing.window_size = align_to_cache_line((size_t)problem->window * sizeof(Root));
  framing.worker_size =
      framing.plan.work_size +
      align_to_cache_line((size_t)(framing.plan.lanes * (length + 2)) * sizeof(double));
  return framing;
}

size_t spectrogram_scratch_size(const Spectrogram *problem, int threads) {
  const Framing framing = plan_frames(problem);
  return framing.plan.tables_size + framing.window_size + (size_t)threads * framing.worker_size;
}

static void cut_frame(const Framing *framing, double *frame, int64_t line) {
  const Spectrogram *problem = framing->problem;
  const float *samples = framing->audio + line / problem->frames +
                         line % problem->frames * problem->stride * problem->channels;
  for (int64_t i = 0; i < problem->window; i++) {
    frame[i] = samples[i * problem->channels] * framing->cosines[i].real;
  }
  memset(frame + problem->window, 0,
         (size_t)(framing->plan.fft.length - problem->window) * sizeof *frame);
}

static void transform_frames(void *context, int64_t begin, int64_t end, int worker) {
  const Framing *framing = context;
  const FftPlan *plan = &framing->plan;
  const int64_t bins = fft_bins(&plan->fft);
  char *work = framing->workers + (size_t)worker * framing->worker_size;
  double *frames = (double *)(work + plan->work_size);
  Pace pace = {0};
  for (int64_t group = begin; group < end && keeps_going(&pace, fft_group_cost(plan)); group++) {
    const int64_t first = group * plan->lanes, count = MIN(plan->lanes, plan->fft.outer - first);
    for (int64_t i = 0; i < count; i++) cut_frame(framing, frames + 2 * i * bins, first + i);
    fft_lines(plan, frames, frames, 0, count, work);
    float *output = framing->output + first * bins;
    for (int64_t i = 0; i < count * bins; i++) {
      output[i] = (float)(frames[2 * i] * frames[2 * i] + frames[2 * i + 1] * frames[2 * i + 1]);
    }
    if (!framing->problem->is_squared) apply(DO_SQRT, DT_FLOAT, output, count * bins);
  }
}

void spectrogram(const Spectrogram *problem, float *output, const float *audio, void *scratch,
                 int threads) {
  Framing framing = plan_frames(problem);
  Root *cosines = (Root *)((char *)scratch + framing.plan.tables_size);
  unit_roots(cosines, problem->window, problem->window);
  for (int64_t i = 0; i < problem->window; i++) cosines[i].real = 0.5 - 0.5 * cosines[i].real;
  framing.cosines = cosines;
  framing.workers = (char *)cosines + framing.window_size;
  framing.output = output;
  framing.audio = audio;
  const FftPlan *plan = &framing.plan;
  if (!fft_fill_tables(&framing.plan, scratch, framing.workers)) return;
  parallel_ranges(threads, divide_up(plan->fft.outer, plan->lanes), 2 * fft_group_cost(plan),
                  transform_frames, &framing);
}

// Triangular bands, evenly spaced in mels. Between edges e and e + 1 lie the bins from starts[e]
// on: each gives its weight to band e - 1, and the rest to band e.
typedef struct {
  const Mfcc *problem;
  int64_t *starts;
  double *weights, *cosines, *workers;
  float *output;
  const float *powers;
} Bank;

static int64_t worker_doubles(const Mfcc *problem) {
  return round_up(problem->bins + problem->bands + problem->coefficients + 2, 8) + 8;
}

size_t mfcc_scratch_size(const Mfcc *problem, int threads) {
  const int64_t tables = problem->bands * (problem->coefficients + 9) + problem->bins + 2;
  return (size_t)(tables + threads * MIN(worker_doubles(problem), (int64_t)1 << 48)) *
         sizeof(double);
}

static double mels(double hertz) { return 1127 * log1p(hertz / 700); }

// The bin at 0 Hz never counts.
static void weigh_bins(const Bank *bank) {
  const Mfcc *problem = bank->problem;
  const double width = mfcc_bin_width(problem), low = mels(problem->lowest);
  const double spacing = (mels(problem->highest) - low) / (double)(problem->bands + 1);
  const int64_t end = (int64_t)(problem->highest / width) + 1;
  int64_t bin = MIN((int64_t)(1.5 + problem->lowest / width), end), edge = 0;
  for (bank->starts[0] = bin; bin < end; bin++) {
    const double position = (mels((double)bin * width) - low) / spacing;
    while (edge < problem->bands && position > (double)(edge + 1)) bank->starts[++edge] = bin;
    bank->weights[bin] = (double)(edge + 1) - position;
  }
  while (edge <= problem->bands) bank->starts[++edge] = end;
}

static void fill_cosines(const Bank *bank, Root *roots) {
  const int64_t bands = bank->problem->bands, count = bank->problem->coefficients;
  const double scale = sqrt(2 / (double)bands);
  unit_roots(roots, 4 * bands, 4 * bands);
  Pace pace = {0};
  for (int64_t band = 0; band < bands && keeps_going(&pace, 30 * count); band++) {
    for (int64_t k = 0; k < count; k++) {
      bank->cosines[band * count + k] = scale * roots[k * (2 * band + 1) % (4 * bands)].real;
    }
  }
}

static int64_t frame_cost(const Mfcc *problem) {
  return 4 * problem->bins + problem->bands * (36 + problem->coefficients / 3);
}

static void describe_frames(void *context, int64_t begin, int64_t end, int worker) {
  const Bank *bank = context;
  const Mfcc *problem = bank->problem;
  const int64_t used = bank->starts[problem->bands + 1], count = problem->coefficients;
  double *magnitudes = bank->workers + worker * worker_doubles(problem);
  double *energies = magnitudes + problem->bins, *sums = energies + problem->bands + 1;
  AddScaled *const add_scaled = add_scaled_for(DT_DOUBLE);
  Pace pace = {0};
  for (int64_t frame = begin; frame < end && keeps_going(&pace, frame_cost(problem)); frame++) {
    convert_elements(DT_DOUBLE, magnitudes, DT_FLOAT, bank->powers + frame * problem->bins, used);
    apply(DO_SQRT, DT_DOUBLE, magnitudes, used);
    double rising = 0;
    for (int64_t edge = 0; edge <= problem->bands; edge++) {
      double falling = 0, total = 0;
      for (int64_t bin = bank->starts[edge]; bin < bank->starts[edge + 1]; bin++) {
        falling += magnitudes[bin] * bank->weights[bin];
        total += magnitudes[bin];
      }
      energies[edge] = rising + falling < 1e-12 ? 1e-12 : rising + falling;
      rising = total - falling;
    }
    apply(DO_LOG, DT_DOUBLE, energies + 1, problem->bands);
    memset(sums, 0, (size_t)count * sizeof *sums);
    for (int64_t band = 0; band < problem->bands; band++) {
      add_scaled(sums, &energies[band + 1], bank->cosines + band * count, count);
    }
    convert_elements(DT_FLOAT, bank->output + frame * count, DT_DOUBLE, sums, count);
  }
}

void mfcc(const Mfcc *problem, float *output, const float *powers, void *scratch, int threads) {
  Root *roots = scratch;
  Bank bank = {.problem = problem, .output = output, .powers = powers};
  bank.starts = (int64_t *)(roots + 4 * problem->bands);
  bank.weights = (double *)(bank.starts + problem->bands + 2);
  bank.cosines = bank.weights + problem->bins;
  bank.workers = bank.cosines + problem->bands * problem->coefficients;
  weigh_bins(&bank);
  fill_cosines(&bank, roots);
  parallel_ranges(threads, problem->frames, frame_cost(problem), describe_frames, &bank);
}
