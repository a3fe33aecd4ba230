// A loaded model's signature as something to train.
#pragma once

#include "models/model.h"
#include "train/trainable.h"

// With one reference. It retains `owner`, which keeps the model alive. Its weights are the model's
// own variables, and those are learned that the model declares trainable.
Trainable *signature_trainable(Object *owner, const Model *model, const Signature *signature,
                               Error *error);
