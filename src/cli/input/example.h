// tf.Example records, for inputs that the model parses as such.
#pragma once

#include "base/text.h"
#include "models/model.h"

typedef struct {
  const char *name;
  DType type;
  int64_t count;  // Of its values, or UNKNOWN.
  bool is_optional;
} Feature;

typedef Array(Feature) Features;

// Adds the features that the model's ParseExample nodes read from this input, if there are any.
bool find_features(const Model *model, const Port *port, Arena *arena, Features *features,
                   Error *error);

// Appends a record with one feature, of float32, int64 or string values. Records that are joined
// end to end are one record with the features of all.
void example_append(Text *record, const char *name, const Tensor *values);
