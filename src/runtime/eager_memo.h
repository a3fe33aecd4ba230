// Remembers how recent eager ops were bound and inferred, so that one repeated on the same types
// and shapes only runs. It serves ops with few inputs, one output and no attributes given. Not
// thread-safe.
#pragma once

#include "graph/op_call.h"

typedef struct EagerMemo EagerMemo;

// For mem_free. NULL when out of memory.
EagerMemo *eager_memo_create(void);

// Takes a call that has its op, inputs and room for an output. If this gives true the call is as
// op_infer would leave it, until the memo's next use. Otherwise it is unchanged.
bool eager_memo_recall(EagerMemo *memo, OpCall *call);
