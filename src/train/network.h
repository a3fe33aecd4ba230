// Networks: layers that are connected as any graph. One thread builds a network, and it does not
// change after network_finish.
#pragma once

#include "train/layer.h"
#include "train/trainable.h"

typedef struct Network Network;

// Stands for an input of the network or an output of one of its layers.
typedef int Link;

// With one reference. The seed settles the first weights, and all that the layers draw.
Network *network_create(uint64_t seed, Error *error);

// The same object.
Trainable *network_trainable(Network *network);

// NULL if it is something else.
Network *network_of(Trainable *trainable);

// `name` may be NULL. The shape has the batch first, and a known rank.
bool network_add_input(Network *network, const char *name, DType type, const Shape *shape,
                       Link *link, Error *error);

// Applies the layer, which the network retains and names, and makes its weights. A layer that is
// connected again, here or in another network, shares them. `outputs` has room for
// MOST_LAYER_OUTPUTS. Gives their number, or 0 after an error.
int network_connect(Network *network, Layer *layer, const Link *inputs, int input_count,
                    Link *outputs, Error *error);

// The type and static shape. NULL for a link that it lacks.
const Tensor *network_link_tensor(const Network *network, Link link);

// `names` may be NULL, to name the outputs after their layers.
bool network_finish(Network *network, const Link *outputs, const char *const *names, int count,
                    Error *error);

// A layer, with one reference, that applies a finished network or any other trainable. `given` is
// as for layer_create.
Layer *layer_of_trainable(Trainable *trainable, Attrs given, Error *error);
