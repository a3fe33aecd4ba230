// The builder that runs each op at once on libtensorflow.
//
// Variables stay Beck's own, so the ops that make, read and change them run natively, and a
// function, or an op that only TensorFlow has, is lent their values. Lists, tables and data sets
// that TensorFlow makes stay there, and serve only the builder that made them.
#pragma once

#include "runtime/engine.h"

// As eager_builder_create.
Builder *tf_builder_create(Engine *engine, int threads, Error *error);
