// HDF5 files in memory: the groups, text attributes and arrays of numbers that h5py writes. Nothing
// outside the given bytes is ever read. Not thread-safe.
#pragma once

#include "base/array.h"
#include "tensor/tensor.h"

typedef struct Hdf5File Hdf5File;
typedef Array(const char *) Texts;

bool looks_like_hdf5(Bytes contents);

// The file is in the arena, and borrows `contents`. One with links to other places is refused.
Hdf5File *hdf5_open(Bytes contents, Arena *arena, Error *error);

// Of all groups and datasets but the root, which is ".". The other functions take only these.
const Texts *hdf5_paths(const Hdf5File *file);

// Appends the texts of an attribute, if it exists. They are in the file's arena.
bool hdf5_read_texts(Hdf5File *file, const char *path, const char *attribute, Texts *texts,
                     Error *error);

// Fills a float32 tensor from a dataset of numbers, which must have its shape.
bool hdf5_read_floats(Hdf5File *file, const char *path, const Tensor *tensor, Error *error);
