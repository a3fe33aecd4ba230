// Exchanging tensors through DLPack.
#include "runtime/dlpack.h"

#include <beck/dlpack.h>

#include "api/call.h"

struct DLManagedTensor *beck_tensor_to_dlpack(beck_scope scope, beck_tensor tensor) {
  CALL(scope);
  const Tensor *elements = pin_tensor(call, tensor, DT_INVALID);
  return elements ? dlpack_export(elements, call->error) : NULL;
}

beck_tensor beck_tensor_from_dlpack(beck_scope scope, struct DLManagedTensor *source) {
  CALL(scope);
  Tensor tensor;
  if (check_given(call, source, "the DLPack tensor") &&
      dlpack_import(&tensor, source, call->error)) {
    return give_tensor(call, &tensor);
  }
  dlpack_release(source);
  return (beck_tensor){0};
}
