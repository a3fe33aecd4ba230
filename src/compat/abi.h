// The part of TensorFlow's C ABI that the drop-in exports. Programs go on using TensorFlow's own
// headers, which say what each function does and who owns what.
#pragma once

#include "compat/abi/attrs.h"
#include "compat/abi/eager.h"
#include "compat/abi/graphs.h"
#include "compat/abi/sessions.h"
#include "compat/abi/settings.h"
#include "compat/abi/values.h"
