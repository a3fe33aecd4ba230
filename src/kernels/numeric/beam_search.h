// Prefix beam search over the outputs of a model that was trained with CTC.
#pragma once

#include "base/pace.h"
#include "tensor/dtype.h"

typedef struct BeamSearch BeamSearch;

// Both `steps * width` and `classes` must fit 32 bits.
size_t beam_search_size(int64_t steps, int64_t classes, int64_t width);

// Starts with the empty sequence. The last class is the blank.
BeamSearch *beam_search_begin(void *memory, int64_t steps, int64_t classes, int64_t width);

// Turns the logits into logarithms of probabilities.
// False when stopped, which ends the search.
bool beam_search_step(BeamSearch *search, double *logits, Pace *pace);

int64_t beam_search_path_count(const BeamSearch *search);

// Gives the length of the path of this rank, its labels and the logarithm of its probability.
int64_t beam_search_path(const BeamSearch *search, int64_t rank, int32_t *labels, double *score);
