// TFRecord files: samples to train on, and scores for TensorBoard.
#pragma once

#include <beck/types.h>

// All the records of these files, in order, as a vector of strings. A file may be compressed with
// gzip or zlib.
BECK_API beck_tensor beck_records_load(beck_scope scope, const char *const *paths, int count);

// Writes each string as a record. The file is replaced only once the new one is whole.
BECK_API void beck_records_save(beck_scope scope, beck_tensor records, const char *path);

// One feature of each tf.Example record, with a row of this shape for each. Its type is
// BECK_FLOAT32, BECK_INT64 or BECK_STRING, as the records have it. For any other type the feature
// is one string, whose bytes are the elements. The op ParseExampleV2 reads features that vary in
// length or have defaults.
BECK_API beck_tensor beck_records_feature(beck_scope scope, beck_tensor records, const char *name,
                                          beck_type type, beck_shape shape);

// Adds a point to a chart that `tensorboard --logdir FOLDER` draws. The folder is made if need be.
BECK_API void beck_log_scalar(beck_scope scope, const char *folder, const char *tag, int64_t step,
                              double value);
