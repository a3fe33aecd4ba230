// Spectrograms and mel-frequency cepstral coefficients. Both work in float64, as TensorFlow's do:
// the logarithm of a quiet band would show float32's noise.
#pragma once

#include "tensor/dtype.h"

// From [samples, channels] to [channels, frames, bins], with a periodic Hann window.
typedef struct {
  int64_t channels, frames, window, stride;  // All are positive.
  bool is_squared;
} Spectrogram;

// Those of a transform whose length is the window's, rounded up to a power of two.
int64_t spectrogram_bins(int64_t window);

size_t spectrogram_scratch_size(const Spectrogram *problem, int threads);
void spectrogram(const Spectrogram *problem, float *output, const float *audio, void *scratch,
                 int threads);

// From [frames, bins] of squared magnitudes to [frames, coefficients].
typedef struct {
  int64_t frames, bins, bands, coefficients;
  double lowest, highest, sample_rate;  // In hertz. `highest` lies within the bins.
} Mfcc;

static inline double mfcc_bin_width(const Mfcc *problem) {
  return 0.5 * problem->sample_rate / (double)(problem->bins - 1);
}

size_t mfcc_scratch_size(const Mfcc *problem, int threads);
void mfcc(const Mfcc *problem, float *output, const float *powers, void *scratch, int threads);
