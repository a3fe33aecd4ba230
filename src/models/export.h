// Writes networks as a SavedModel of TensorFlow 2, with the objects that tf.saved_model.load needs.
#pragma once

#include "train/trainable.h"

typedef struct {
  const char *name;  // Usually "serving_default".
  Trainable *trainable;
} NamedTrainable;

// Each becomes a signature that runs as in inference, with the names of its ports. Weights that
// several share are stored once. The folder is replaced as model_folder_write says.
bool saved_model_export(const NamedTrainable *signatures, int count, const char *folder,
                        Error *error);
