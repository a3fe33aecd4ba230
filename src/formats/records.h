// TFRecord files: each record has its length before it, and checksums of both.
#pragma once

#include "base/array.h"
#include "base/text.h"

typedef Array(Bytes) Records;

// Adds the records of a file, plain or compressed as TensorFlow does it, after verifying them. They
// are in the arena.
bool records_load(const char *path, Arena *arena, Records *records, Error *error);

void record_append(Text *file, Bytes record);
