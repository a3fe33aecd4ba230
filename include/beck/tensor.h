// Tensors: dense, row-major, and never changed once made, unless their memory is the caller's.
// An op in a graph scope gives a tensor with a type and a static shape, but no elements.
#pragma once

#include <beck/types.h>

// Copies `size` bytes, which must be exactly those of the shape. Not for strings.
BECK_API beck_tensor beck_tensor_create(beck_scope scope, beck_type type, beck_shape shape,
                                        const void *data, size_t size);

typedef void (*beck_release)(void *data, size_t size, void *context);

// The same over the caller's memory, with no copy. It needs only the alignment of its elements.
// Calls see what it holds when they are made, and their results never point into it. It must stay
// valid until the tensor, its shares and its leases are closed and no call is using them. Then
// `release`, unless it is NULL, is called once, on whichever thread let go last; at once if this
// call fails.
BECK_API beck_tensor beck_tensor_wrap(beck_scope scope, beck_type type, beck_shape shape,
                                      void *data, size_t size, beck_release release, void *context);

// Copies `count` strings of any bytes.
BECK_API beck_tensor beck_tensor_from_strings(beck_scope scope, beck_shape shape,
                                              const beck_bytes *strings, int count);

// The same for strings that end in a NUL.
BECK_API beck_tensor beck_tensor_from_texts(beck_scope scope, beck_shape shape,
                                            const char *const *texts, int count);

// Converts `count` numbers. Floats round; a number that the type cannot hold is an error.
BECK_API beck_tensor beck_tensor_from_numbers(beck_scope scope, beck_type type, beck_shape shape,
                                              const double *numbers, int count);

// BECK_TENSOR(s, BECK_FLOAT32, BECK_SHAPE(2, 2), 1, 2, 3, 4)
#define BECK_TENSOR(scope, type, shape, ...) \
  beck_tensor_from_numbers(scope, type, shape, BECK_ARRAY(double, __VA_ARGS__))

BECK_API beck_tensor beck_zeros(beck_scope scope, beck_type type, beck_shape shape);
BECK_API beck_tensor beck_ones(beck_scope scope, beck_type type, beck_shape shape);

// Literals: scalars and vectors that take the type that their use calls for, as numbers do in
// Python. So beck_mul(s, x, beck_scalar(s, 0.5)) suits any float x, and is an error for integers.
// Where nothing decides, they are float32, and int32 or, if that is too small, int64.
BECK_API beck_tensor beck_scalar(beck_scope scope, double value);
BECK_API beck_tensor beck_int(beck_scope scope, int64_t value);
BECK_API beck_tensor beck_floats(beck_scope scope, const double *values, int count);
BECK_API beck_tensor beck_ints(beck_scope scope, const int64_t *values, int count);

// beck_reshape(s, x, BECK_INTS(s, -1, 784))
#define BECK_FLOATS(scope, ...) beck_floats(scope, BECK_ARRAY(double, __VA_ARGS__))
#define BECK_INTS(scope, ...) beck_ints(scope, BECK_ARRAY(int64_t, __VA_ARGS__))

// Scalars of the other two kinds.
BECK_API beck_tensor beck_bool(beck_scope scope, bool value);
BECK_API beck_tensor beck_string(beck_scope scope, const char *text);

// Loading takes NumPy's .npy files and the idx files of MNIST, plain or gzip. Saving writes .npy,
// and replaces the file only once the new one is whole.
BECK_API beck_tensor beck_tensor_load(beck_scope scope, const char *path);
BECK_API void beck_tensor_save(beck_scope scope, beck_tensor tensor, const char *path);

BECK_API beck_type beck_tensor_type(beck_scope scope, beck_tensor tensor);
BECK_API beck_shape beck_tensor_shape(beck_scope scope, beck_tensor tensor);

// The number of elements, or BECK_UNKNOWN for a graph's tensor whose shape is open.
BECK_API int64_t beck_tensor_count(beck_scope scope, beck_tensor tensor);

// One element, counted in row-major order. The first takes any real type or bool, and the second
// any element that int64_t holds exactly.
BECK_API double beck_tensor_real(beck_scope scope, beck_tensor tensor, int64_t index);
BECK_API int64_t beck_tensor_int(beck_scope scope, beck_tensor tensor, int64_t index);

// One string, valid while the handle, or a lease of it, is open.
BECK_API beck_bytes beck_tensor_string(beck_scope scope, beck_tensor tensor, int64_t index);

// Copies out all the elements, which must have this type and fill exactly `size` bytes.
BECK_API void beck_tensor_read(beck_scope scope, beck_tensor tensor, beck_type type, void *data,
                               size_t size);

// The elements, which must have this type, with no copy. They are valid while the handle is open;
// take a lease if another thread may close it. Not NULL for an empty tensor.
BECK_API const void *beck_tensor_data(beck_scope scope, beck_tensor tensor, beck_type type);

// The same, for as long as the lease is open. For strings it has no data of its own.
BECK_API beck_lease beck_tensor_lease(beck_scope scope, beck_tensor tensor, beck_type type);

// The type, shape and elements as text that ends in a NUL. Large tensors are abridged.
BECK_API beck_buffer beck_tensor_text(beck_scope scope, beck_tensor tensor);

// Writes that text and a newline to standard output.
BECK_API void beck_print(beck_scope scope, beck_tensor tensor);
