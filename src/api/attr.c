// Attributes as callers give and read them.
#include "api/attr.h"

#include "api/function.h"
#include "graph/attr_proto.h"

#define SINGLE(attr_kind, member, ...) \
  ((beck_attr){.name = name, .kind = (attr_kind), .value.member = __VA_ARGS__})

beck_attr beck_bytes_attr(const char *name, const void *data, size_t size) {
  return SINGLE(BECK_ATTR_STRING, string, {data, size});
}

// NULL becomes bytes that are refused where the attribute is used.
beck_attr beck_string_attr(const char *name, const char *text) {
  return beck_bytes_attr(name, text, text ? strlen(text) : 1);
}

beck_attr beck_int_attr(const char *name, int64_t value) {
  return SINGLE(BECK_ATTR_INT, integer, value);
}

beck_attr beck_float_attr(const char *name, float value) {
  return SINGLE(BECK_ATTR_FLOAT, real, value);
}

beck_attr beck_bool_attr(const char *name, bool value) {
  return SINGLE(BECK_ATTR_BOOL, boolean, value);
}

beck_attr beck_type_attr(const char *name, beck_type value) {
  return SINGLE(BECK_ATTR_TYPE, type, value);
}

beck_attr beck_shape_attr(const char *name, beck_shape value) {
  return SINGLE(BECK_ATTR_SHAPE, shape, value);
}

beck_attr beck_tensor_attr(const char *name, beck_tensor value) {
  return SINGLE(BECK_ATTR_TENSOR, tensor, value);
}

beck_attr beck_function_attr(const char *name, beck_function value) {
  return SINGLE(BECK_ATTR_FUNCTION, function, value);
}

beck_attr beck_message_attr(const char *name, const void *attr_value, size_t size) {
  return SINGLE(BECK_ATTR_MESSAGE, string, {attr_value, size});
}

static beck_attr list(const char *name, beck_attr_kind kind, const void *items, int count) {
  return (beck_attr){name, kind, true, count, .value.items = items};
}

beck_attr beck_strings_attr(const char *name, const beck_bytes *values, int count) {
  return list(name, BECK_ATTR_STRING, values, count);
}

beck_attr beck_ints_attr(const char *name, const int64_t *values, int count) {
  return list(name, BECK_ATTR_INT, values, count);
}

beck_attr beck_floats_attr(const char *name, const float *values, int count) {
  return list(name, BECK_ATTR_FLOAT, values, count);
}

beck_attr beck_bools_attr(const char *name, const bool *values, int count) {
  return list(name, BECK_ATTR_BOOL, values, count);
}

beck_attr beck_types_attr(const char *name, const beck_type *values, int count) {
  return list(name, BECK_ATTR_TYPE, values, count);
}

beck_attr beck_shapes_attr(const char *name, const beck_shape *values, int count) {
  return list(name, BECK_ATTR_SHAPE, values, count);
}

beck_attr beck_tensors_attr(const char *name, const beck_tensor *values, int count) {
  return list(name, BECK_ATTR_TENSOR, values, count);
}

beck_attr beck_functions_attr(const char *name, const beck_function *values, int count) {
  return list(name, BECK_ATTR_FUNCTION, values, count);
}

_Static_assert((int)BECK_ATTR_STRING == ATTR_STRING && (int)BECK_ATTR_FUNCTION == ATTR_FUNCTION,
               "the kinds have the same values");
_Static_assert(sizeof(beck_bytes) == sizeof(Bytes) && sizeof(beck_type) == sizeof(DType) &&
                   sizeof(beck_shape) == sizeof(Shape),
               "lists of these are read in place");

static bool read_function(Call *call, beck_function handle, FunctionRef *reference,
                          Library **library) {
  const SharedFunction *shared = pin_object(call, handle.id, KIND_FUNCTION);
  if (!shared) return false;
  reference->name = function_signature(shared->function)->name;
  if (!CHECK(call, !shared->canvas || !shared->canvas->captures.count,
             "'%s' uses tensors or variables from outside: make them its inputs",
             reference->name)) {
    return false;
  }
  // Keeping the function's own library, where that will do, lets an eager op reuse its program.
  Library *earlier = *library;
  *library = !earlier || earlier == shared->library ? shared->library
                                                    : library_in_arena(&call->arena, call->error);
  return *library == shared->library ||
         (*library && library_add_all(*library, earlier, call->error) &&
          library_add_all(*library, shared->library, call->error));
}

static bool read_item(Call *call, AttrKind kind, const void *given, int index, void *item,
                      Library **library) {
  switch (kind) {
    case ATTR_STRING: {
      const beck_bytes *string = (const beck_bytes *)given + index;
      if (!check_bytes(call, string->data, string->size)) return false;
      *(Bytes *)item = borrow_bytes(string->data, string->size);
      ((Bytes *)item)->data = arena_text(&call->arena, *(Bytes *)item);  // Ops expect a NUL.
      return check_memory(call, (void *)((Bytes *)item)->data);
    }
    case ATTR_SHAPE: return read_shape(call, (const beck_shape *)given + index, item);
    case ATTR_FUNCTION:
      return read_function(call, ((const beck_function *)given)[index], item, library);
    case ATTR_TENSOR: {
      const Tensor *tensor = pin_tensor(call, ((const beck_tensor *)given)[index], DT_INVALID);
      if (tensor) *(Tensor *)item = *tensor;
      return tensor && CHECK(call, !dtype_in(tensor->type, DTYPES_OBJECT), "a %s is no constant",
                             dtype_name(tensor->type));
    }
    default:
      memcpy(item, (const char *)given + (size_t)index * attr_item_size(kind),
             attr_item_size(kind));
      return kind != ATTR_TYPE || check_type(call, ((const beck_type *)given)[index]);
  }
}

static bool read_value(Call *call, const beck_attr *given, Attr *attr, Library **library) {
  if (given->kind == BECK_ATTR_MESSAGE) {
    const beck_bytes message = given->value.string;
    return check_bytes(call, message.data, message.size) &&
           attr_unpack(attr, borrow_bytes(message.data, message.size), &call->arena, call->error);
  }
  if (!CHECK(call, given->kind >= BECK_ATTR_STRING && given->kind <= BECK_ATTR_FUNCTION,
             "%d is not a kind of attribute", (int)given->kind) ||
      (given->is_list && !check_array(call, given->value.items, given->count, "items"))) {
    return false;
  }
  *attr = (Attr){.kind = (AttrKind)given->kind, .is_list = given->is_list};
  if (!attr->is_list && attr->kind < ATTR_SHAPE) {  // These are held by value.
    return read_item(call, attr->kind, &given->value, 0, &attr->string, library);
  }
  const int count = attr->is_list ? given->count : 1;
  const size_t size = attr_item_size(attr->kind);
  char *items = check_memory(call, arena_alloc(&call->arena, (size_t)count, size));
  attr->count = attr->is_list ? count : 0;
  attr->strings = (const Bytes *)items;
  for (int i = 0; call_ok(call) && i < count; i++) {
    read_item(call, attr->kind, attr->is_list ? given->value.items : &given->value, i,
              items + (size_t)i * size, library);
  }
  return call_ok(call);
}

bool read_attr(Call *call, const beck_attr *given, Attr *attr, Library **library) {
  if (!check_given(call, given->name, "an attribute's name")) return false;
  const bool is_read = read_value(call, given, attr, library);
  attr->name = given->name;
  if (!is_read) error_add_context(call->error, "the attribute '%s'", given->name);
  return is_read;
}

static beck_function give_callee(Call *call, const FunctionRef *reference, const Graph *graph) {
  const Function *function = library_find(graph->library, reference->name);
  if (!function)
    error_set(call->error, CODE_NOT_FOUND, "the graph has no function '%s'", reference->name);
  return give_function(call, graph->library, function, NULL);
}

beck_attr public_attr(Call *call, const Attr *attr, const Graph *graph) {
  const char *name = attr->name;
  if (attr->is_list || attr->kind == ATTR_NONE) {
    CHECK(call, attr->kind < ATTR_TENSOR || !attr->count,
          "'%s' is a list of %ss: read it with beck_node_attr_message", name,
          attr_kind_name(attr->kind));
    return list(name, attr->kind == ATTR_NONE ? BECK_ATTR_INT : (beck_attr_kind)attr->kind,
                attr->strings, attr->count);
  }
  switch (attr->kind) {
    case ATTR_STRING: return beck_bytes_attr(name, attr->string.data, attr->string.size);
    case ATTR_INT: return beck_int_attr(name, attr->integer);
    case ATTR_FLOAT: return beck_float_attr(name, attr->real);
    case ATTR_BOOL: return beck_bool_attr(name, attr->boolean);
    case ATTR_TYPE: return beck_type_attr(name, (beck_type)attr->type);
    case ATTR_SHAPE: return beck_shape_attr(name, public_shape(attr->shape));
    case ATTR_FUNCTION: return beck_function_attr(name, give_callee(call, attr->function, graph));
    default: {
      Tensor tensor;
      const bool is_kept = tensor_keep(&tensor, attr->tensor, NULL, call->error);
      return beck_tensor_attr(name, is_kept ? give_tensor(call, &tensor) : (beck_tensor){0});
    }
  }
}
