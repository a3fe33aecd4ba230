// Batches of the rows of tensors in memory.
#pragma once

#include "base/array.h"
#include "train/trainable.h"

typedef struct {
  const Tensor *source;
  Tensor batch;  // Borrows its elements.
  char *buffer;
} Column;

// Start one with its threads and batch size, and zeros.
typedef struct {
  int threads;  // Above 0.
  int64_t batch_size, sample_count;
  Arena arena;  // Holds it all: free this.
  Array(Column *) columns;
  Array(const Tensor *) feeds;  // Each column's batch.
} Batches;

// Adds a tensor whose rows are converted to `type`. It is borrowed, and has as many rows as the
// others. `name` is for errors.
bool batches_add(Batches *batches, const Tensor *source, DType type, const char *name,
                 Error *error);

// Adds a tensor for each of the trainable's inputs, and checks that it fits.
bool batches_add_inputs(Batches *batches, const Trainable *trainable, const Tensor *const *inputs,
                        int count, Error *error);

// Makes the feeds the batch that starts at place `first` of `order`, and gives its size. NULL
// stands for the rows' own order.
int64_t batches_fill(Batches *batches, const int64_t *order, int64_t first);
