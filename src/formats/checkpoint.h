// TensorFlow's checkpoints: PREFIX.index, and one or more shards PREFIX.data-00000-of-00001.
#pragma once

#include "formats/file_set.h"
#include "tensor/tensor.h"

// Names a stored tensor, or a part of one.
typedef struct {
  Bytes name;
  // Empty for all of it. Otherwise the whole shape and then "start,length" or "-" for each axis:
  // "10 4 0,5:-" is the first five rows of a 10 by 4 matrix.
  Bytes part;
} CheckpointKey;

// Fills `tensors`, which come with the expected types or DT_INVALID, and verifies all checksums.
// Tensors with equal bytes share their storage. After a failure none has any.
bool checkpoint_read(const FileSet *files, const char *prefix, const CheckpointKey *keys,
                     Tensor *tensors, int count, int threads, Error *error);

// Writes one shard and its index, and makes their folder if need be. At every moment the prefix
// names either the whole earlier checkpoint or the whole new one. A failure or an interrupt leaves
// no new file.
bool checkpoint_write(const char *prefix, const CheckpointKey *keys, const Tensor *const *tensors,
                      int count, Error *error);

// Makes one checkpoint of several, by moving their shards and replacing their indexes.
bool checkpoint_merge(const char *const *prefixes, int count, const char *merged_prefix,
                      Error *error);
