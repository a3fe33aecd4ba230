// The builder that runs each op at once.
#pragma once

#include "builder/builder.h"

// With one reference. `threads` is as for eager_create. Its results never share wrapped memory,
// which the caller may change or take back.
Builder *eager_builder_create(int threads, Error *error);
