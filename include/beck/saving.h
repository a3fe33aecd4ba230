// Checkpoints and SavedModels of what is trained. A save replaces an earlier one as a whole: after
// a crash or a full disk, one of the two is there complete. Missing folders are made.
#pragma once

#include <beck/types.h>

// A checkpoint, PREFIX.index and its data file, of all that training depends on: the weights, the
// optimizer's state, the random states and the place in the shuffled samples. After a restore into
// a trainer that was made in the same way, training goes on bit for bit. A fit's callback may save.
// A checkpoint that does not fit gives an error that names a variable, and changes nothing.
BECK_API void beck_trainer_save(beck_scope scope, beck_trainer trainer, const char *prefix);
BECK_API void beck_trainer_restore(beck_scope scope, beck_trainer trainer, const char *prefix);

// The same for a network's weights alone. The restore also takes a trainer's checkpoint.
BECK_API void beck_network_save_weights(beck_scope scope, beck_network network, const char *prefix);
BECK_API void beck_network_restore_weights(beck_scope scope, beck_network network,
                                           const char *prefix);

// A SavedModel whose signature "serving_default" runs the network as beck_predict does.
BECK_API void beck_network_save(beck_scope scope, beck_network network, const char *folder);

typedef struct {
  const char *name;
  beck_network network;
} beck_named_network;

// The same with a signature for each network. Weights that they share are stored once.
BECK_API void beck_network_save_signatures(beck_scope scope, const beck_named_network *signatures,
                                           int count, const char *folder);

// The handle's signature as a network, to train or to build on. Its weights are the model's own
// variables, so calls of the model see each step. Those declared trainable are trained.
BECK_API beck_network beck_model_network(beck_scope scope, beck_model model);

// A SavedModel with the present values of the model's variables, and all the signatures and assets
// that it was loaded with. A model from a Keras file becomes a SavedModel too.
BECK_API void beck_model_save(beck_scope scope, beck_model model, const char *folder);
