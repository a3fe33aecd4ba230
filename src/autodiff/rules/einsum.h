// The rule for Einsum.
#pragma once

#include "autodiff/rule.h"

void differentiate_einsum(Backward *backward);
