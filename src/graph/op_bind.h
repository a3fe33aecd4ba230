// The limit on an op's lists of tensors, for whoever binds attributes without op_bind.
#pragma once

#include "graph/op.h"

// Until this has passed, args_length may overflow.
bool args_check_length(const ArgDef *args, int count, const Attr *bound, Error *error);
