// Runs a trainable outside training, as a model is run. Thread-safe.
#pragma once

#include "runtime/session.h"
#include "train/trainable.h"

typedef struct Predictor Predictor;

// An Object with one reference. It retains the trainable, which need not be finished yet.
Predictor *predictor_create(Trainable *trainable, const SessionOptions *options, Error *error);

Trainable *predictor_trainable(const Predictor *predictor);

// Runs on `batch_size` samples at a time, and joins the results. The outputs, one for each of the
// trainable's, get storage, or none on failure.
bool predictor_run(Predictor *predictor, const Tensor *const *inputs, int input_count,
                   int64_t batch_size, Tensor *outputs, Error *error);
