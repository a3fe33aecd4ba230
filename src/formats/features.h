// The features of tf.Example and tf.SequenceExample records, read in place. Functions that read a
// message are false when it is malformed.
#pragma once

#include "formats/wire.h"
#include "tensor/dtype.h"

// The numbers of a record's fields, which hold its named features and its named lists of features.
enum { FEATURES_FIELD = 1, FEATURE_LISTS_FIELD = 2 };

// A zeroed one is absent.
typedef struct {
  Bytes list;
  int64_t count;
  DType type;  // float32, int64 or string, or DT_INVALID when there is no list.
} Feature;

// Visits the name and the message of each entry, in their order. The last of one name counts.
typedef bool (*EntryVisitor)(void *context, Bytes name, Bytes message);
bool record_visit(Bytes record, uint32_t field, EntryVisitor visit, void *context);

bool feature_parse(Bytes message, Feature *feature);

// Stores the feature's `count` values. False when out of memory.
bool feature_read(const Feature *feature, void *elements);
