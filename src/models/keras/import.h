// The steps of reading a Keras file, for the files of this folder.
#pragma once

#include "base/map.h"
#include "formats/file_set.h"
#include "formats/hdf5_file.h"
#include "formats/zip_archive.h"
#include "models/keras/config.h"
#include "train/network.h"

// Ends the messages about what a Keras file may hold and Beck does not.
#define WAY_OUT "load the model in Keras and call model.export() to get a SavedModel"

typedef struct {
  Arena *arena;  // Lasts for the load, and holds all the layers.
  // What holds the members of a .keras file: one of the two.
  ZipArchive *archive;
  const Fence *folder;
  Document *document;
  bool is_keras2, is_from_theano;
  Map parts;  // By the address of the first entry that describes them.
  Error *error;
} Import;

// A layer or a model of the file.
typedef struct Part Part;

struct Part {
  const char *name, *class_name;
  const Config *config;
  Layer *layer;  // NULL for the whole model, and for what is not used.
  Trainable *network;
  // A model's layers in the file's order, stacked cells, or a wrapped layer.
  Array(Part *) children;
  const Config *arguments;  // Those of the first call, which its layer's settings include.
  int inner_calls;          // Of the layers within it, in one call of its own.
  bool is_filled;
};

// Builds the whole model. Its weights have no values yet. NULL after an error.
Part *import_model(Import *import);

// A layer whose weights await their values, which the arena holds. `arguments` are the named ones
// of a call. `entry` has "class_name" and "config".
Layer *import_layer(Import *import, const Config *entry, const Config *arguments);

// Whether two calls' named arguments give the same settings.
bool same_call_settings(const Import *import, const Config *a, const Config *b);

// Fails for a class from outside Keras.
bool check_is_built_in(const Config *entry, Error *error);

// Whether the entry stands for a function that was applied to Keras tensors.
bool is_operation(const Config *entry, const Config *positional);

// A layer for one such call, in whose arguments the tensors have been marked as inputs.
Layer *import_operation(Import *import, const Config *entry, const Config *positional,
                        const Config *named);

// A member of a .keras file, in the arena. Fails with CODE_NOT_FOUND if there is none.
bool read_member(Import *import, const char *name, Bytes *contents);

// Gives a layer the vocabulary that its config leaves out, if any. `base` is its group in a .keras
// file, and NULL for an .h5 file.
bool fill_vocabulary(Import *import, Layer *layer, const char *base);

// From the weights file of a .keras archive, and from an .h5 file.
bool fill_from_archive(Import *import, Hdf5File *file, Part *model);
bool fill_from_h5(Import *import, Hdf5File *file, Part *model);
