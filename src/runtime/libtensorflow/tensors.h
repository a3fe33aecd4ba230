// Tensors on their way to and from libtensorflow. Both sides lay out elements alike.
#pragma once

#include "runtime/libtensorflow/library.h"
#include "tensor/tensor.h"

// For TF_DeleteTensor. It shares the elements if they start on a cache line, unless TensorFlow may
// keep them past the call and they are the caller's to change.
TfTensor *tf_tensor_lend(const Tensor *tensor, bool may_be_kept, Error *error);

// Takes over `given`. A result that comes with data is filled. Any other shares one of the `lent`
// tensors if it is a piece of that, or else gets storage that nothing shares: TensorFlow's own,
// where it has no further use for it.
bool tf_tensor_take(Tensor *result, TfTensor *given, const Tensor *const *lent, int lent_count,
                    Error *error);
