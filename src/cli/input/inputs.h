// A signature's inputs, as the command line gives them.
#pragma once

#include "cli/input/source.h"

typedef struct {
  Command *command;
  const Signature *signature;
  Tensor *tensors;  // One for each input. Those that were not given have no data.
  Array(Source *) sources;
  Array(const Feed *) feeds;  // Of all the sources.
  const Source *captioned;    // The first that has captions, or NULL.
  bool is_stream;             // Whether the sources may give several samples.

  // The batch that inputs_next_batch has put among the tensors.
  int sample_count;  // 0 after the last.
  bool is_unbatched;
  Tensor *captions;  // A string for each sample, if a source has them.

  int64_t total;    // Of the samples in all batches so far.
  bool has_sample;  // Whether the sources hold one that is in no batch yet.
} Inputs;

// Reads the inputs that are one tensor each, and opens the sources of the others.
bool inputs_open(Command *command, const Signature *signature, Inputs *inputs);

// Stacks the sources' next samples. Those in one batch have the same shape.
bool inputs_next_batch(Inputs *inputs);

// Splits "NAME=VALUE", or takes all of `word` as the value of the signature's only input. Gives
// the input's place, or -1 after an error.
int find_named_input(Command *command, const Signature *signature, const char *word,
                     const char **value);
