// Attributes, and a way to apply any op by its TensorFlow name. <beck/ops.h> has a typed function
// for each op. Both run the op at once in an eager scope, and add a node in a graph scope.
#pragma once

#include <beck/types.h>

typedef enum {
  BECK_ATTR_STRING = 1,
  BECK_ATTR_INT,
  BECK_ATTR_FLOAT,
  BECK_ATTR_BOOL,
  BECK_ATTR_TYPE,
  BECK_ATTR_SHAPE,
  BECK_ATTR_TENSOR,
  BECK_ATTR_FUNCTION,
  BECK_ATTR_MESSAGE  // A serialized AttrValue, in `string`.
} beck_attr_kind;

// A named constant that configures an op. It borrows all that it points to.
typedef struct {
  const char *name;
  beck_attr_kind kind;
  bool is_list;
  int count;  // Of a list.
  union {
    beck_bytes string;
    int64_t integer;
    float real;
    bool boolean;
    beck_type type;
    beck_shape shape;
    beck_tensor tensor;
    beck_function function;
    const void *items;  // Of a list: an array of the type of one of the members above.
  } value;
} beck_attr;

BECK_API beck_attr beck_string_attr(const char *name, const char *text);
BECK_API beck_attr beck_bytes_attr(const char *name, const void *data, size_t size);
BECK_API beck_attr beck_int_attr(const char *name, int64_t value);
BECK_API beck_attr beck_float_attr(const char *name, float value);
BECK_API beck_attr beck_bool_attr(const char *name, bool value);
BECK_API beck_attr beck_type_attr(const char *name, beck_type value);
BECK_API beck_attr beck_shape_attr(const char *name, beck_shape value);
BECK_API beck_attr beck_tensor_attr(const char *name, beck_tensor value);
BECK_API beck_attr beck_function_attr(const char *name, beck_function value);
BECK_API beck_attr beck_message_attr(const char *name, const void *attr_value, size_t size);

BECK_API beck_attr beck_strings_attr(const char *name, const beck_bytes *values, int count);
BECK_API beck_attr beck_ints_attr(const char *name, const int64_t *values, int count);
BECK_API beck_attr beck_floats_attr(const char *name, const float *values, int count);
BECK_API beck_attr beck_bools_attr(const char *name, const bool *values, int count);
BECK_API beck_attr beck_types_attr(const char *name, const beck_type *values, int count);
BECK_API beck_attr beck_shapes_attr(const char *name, const beck_shape *values, int count);
BECK_API beck_attr beck_tensors_attr(const char *name, const beck_tensor *values, int count);
BECK_API beck_attr beck_functions_attr(const char *name, const beck_function *values, int count);

// beck_matmul_with(s, a, b, BECK_ATTRS(beck_bool_attr("transpose_b", true)))
#define BECK_ATTRS(...) BECK_ARRAY(beck_attr, __VA_ARGS__)

// Applies the op of this type, such as "ConcatV2". Lists of inputs and of outputs are laid end to
// end. Types and lengths that the inputs imply need no attribute. `output_count` is the op's number
// of outputs, or may be 0 in a graph scope. Gives the node, or a zeroed handle in an eager scope.
// The node's name, device and control inputs come from the scope: see <beck/graph.h>.
BECK_API beck_node beck_apply(beck_scope scope, const char *type, const beck_tensor *inputs,
                              int input_count, const beck_attr *attrs, int attr_count,
                              beck_tensor *outputs, int output_count);

// Whether the native engine has the op of this type.
BECK_API bool beck_has_op(const char *type);

// The op's serialized OpDef, and an OpList of all that the scope's engine has.
BECK_API beck_buffer beck_op_def(beck_scope scope, const char *type);
BECK_API beck_buffer beck_op_list(beck_scope scope);
