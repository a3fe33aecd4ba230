// What passes need to know of branches.
#pragma once

#include "tensor/tensor.h"

// The body that a _Case runs for this selector.
int chosen_branch(const Tensor *selector, bool is_if, int branch_count);
