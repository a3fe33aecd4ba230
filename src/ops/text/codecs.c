// The ops between strings and what they encode: base64, raw elements and tensors.
#include "formats/base64.h"
#include "formats/tensor_proto.h"
#include "ops/text/elements.h"

static bool infer_to_base64(OpCall *call) {
  *NEW_PARAMS(call, bool) = op_flag(call, "pad");
  return infer_same_shape(call);
}

static bool to_base64(OpCall *call, void *context, Bytes input, Text *output) {
  (void)context;
  base64_encode(input, output);
  if (!output->size) return true;
  for (char *at = output->data; (at = strpbrk(at, "+/")); at++) *at = *at == '+' ? '-' : '_';
  while (!*(const bool *)call->params && output->data[output->size - 1] == '=') output->size--;
  return true;
}

static bool from_base64(OpCall *call, void *context, Bytes input, Text *output) {
  (void)context;
  size_t padding = 0;
  while (padding < input.size && input.data[input.size - 1 - padding] == '=') padding++;
  const bool is_web_safe =
      !memchr(input.data, '+', input.size) && !memchr(input.data, '/', input.size);
  REQUIRE(call,
          is_web_safe && (!padding || (padding <= 2 && input.size % 4 == 0)) &&
              base64_decode(input, output),
          "'%.*s' is not web-safe base64", QUOTED(input));
  return true;
}

static bool run_to_base64(OpCall *call) { return map_strings(call, to_base64, NULL); }
static bool run_from_base64(OpCall *call) { return map_strings(call, from_base64, NULL); }

// The input's shape, and an axis for the elements in this many bytes.
static bool raw_shape(OpCall *call, int64_t size, Shape *shape) {
  const int64_t element = MAX(1, (int64_t)dtype_size(call->outputs[0].type));
  REQUIRE(call, size == UNKNOWN || size % element == 0,
          "%" PRId64 " bytes are not a whole number of %s", size,
          dtype_name(call->outputs[0].type));
  *shape = *input_shape(call, 0);
  return shape_append(shape, size == UNKNOWN ? UNKNOWN : size / element, call->error);
}

static bool infer_raw(OpCall *call) {
  *NEW_PARAMS(call, bool) = op_flag(call, "little_endian");
  if (call->input_count > 1 && !require_rank(call, 1, 0)) return false;
  const Tensor *size = call->input_count > 1 ? input_value(call, 1) : NULL;
  REQUIRE(call, !size || index_at(size, 0) > 0, "fixed_length must be positive");
  return raw_shape(call, size ? index_at(size, 0) : UNKNOWN, &call->outputs[0].shape);
}

static void swap_bytes(char *bytes, size_t size, size_t word) {
  for (char *start = bytes; start < bytes + size; start += word) {
    for (char *low = start, *high = start + word - 1; low < high; low++, high--) {
      const char byte = *low;
      *low = *high;
      *high = byte;
    }
  }
}

static bool run_raw(OpCall *call) {
  const Tensor *input = call->inputs[0], *output = &call->outputs[0];
  const bool is_padded = call->input_count > 1;
  const int64_t count = tensor_count(input);
  const size_t size = is_padded ? (size_t)index_at(call->inputs[1], 0)
                      : count   ? string_at(input, 0).size
                                : 0;
  Shape shape;
  if (!raw_shape(call, (int64_t)size, &shape) || !output_allocate(call, 0, &shape)) return false;
  char *bytes = output->data;
  for (int64_t i = 0; i < count; i++) {
    const Bytes row = string_at(input, i);
    REQUIRE(call, is_padded || row.size == size,
            "the strings must have one length, but have %zu and %zu bytes", size, row.size);
    const size_t used = MIN(size, row.size);
    memcpy(bytes + (size_t)i * size, row.data, used);
    memset(bytes + (size_t)i * size + used, 0, size - used);
  }
  for (size_t i = 0; output->type == DT_BOOL && i < tensor_size(output); i++)
    bytes[i] = (char)(bytes[i] != 0);
  if (!*(const bool *)call->params) {
    swap_bytes(bytes, tensor_size(output), dtype_part_size(output->type));
  }
  return true;
}

static bool serialize(OpCall *call, Arena *arena) {
  REQUIRE(call, !dtype_in(call->inputs[0]->type, DTYPES_OBJECT), "%s cannot be serialized",
          dtype_name(call->inputs[0]->type));
  Bytes bytes;
  return message_pack_in(tensor_to_proto(call->inputs[0], arena), arena, &bytes, call->error) &&
         set_string(&call->outputs[0], 0, bytes, call->error);
}

static bool run_serialize(OpCall *call) { return run_with_arena(call, serialize); }

static bool infer_parse_tensor(OpCall *call) { return require_rank(call, 0, 0); }

static bool run_parse_tensor(OpCall *call) {
  Arena arena = {0};
  Tensor tensor = {0};
  const Pb__TensorProto *proto = message_unpack(&pb__tensor_proto__descriptor,
                                                string_at(call->inputs[0], 0), &arena, call->error);
  const bool ok = proto && tensor_from_proto(&tensor, proto, call->error);
  arena_free(&arena);
  if (!ok) return false;
  if (tensor.type != call->outputs[0].type) tensor_release(&tensor);
  REQUIRE(call, tensor.data, "the tensor must hold %s, but holds %s",
          dtype_name(call->outputs[0].type), dtype_name(tensor.type));
  call->outputs[0] = tensor;
  return true;
}

#define RAW_TYPES "out_type: {floats, int8, int16, int32, int64, uint8, uint16"

static const Op ops[] = {
    {"EncodeBase64(input: string) -> (output: string)", "pad: bool = false",
     "Writes strings in web-safe base64.", .infer = infer_to_base64, .run = run_to_base64},
    {"DecodeBase64(input: string) -> (output: string)", "", "Reads strings from base64.",
     .infer = infer_same_shape, .run = run_from_base64},
    {"DecodeRaw(bytes: string) -> (output: out_type)",
     RAW_TYPES ", complex64, complex128, bool}; little_endian: bool = true",
     "Reads the bytes of strings as numbers.", .infer = infer_raw, .run = run_raw},
    {"DecodePaddedRaw(input_bytes: string, fixed_length: int32) -> (output: out_type)",
     RAW_TYPES "}; little_endian: bool = true",
     "DecodeRaw for strings that are cut or padded to one length.", .infer = infer_raw,
     .run = run_raw},
    {"SerializeTensor(tensor: T) -> (serialized: string)", "T: type",
     "Writes a tensor as a TensorProto.", .infer = infer_scalars, .run = run_serialize,
     .flags = OP_ANY_RANK},
    {"ParseTensor(serialized: string) -> (output: out_type)", "out_type: type",
     "Reads a tensor from a TensorProto.", .infer = infer_parse_tensor, .run = run_parse_tensor,
     .flags = OP_MAKES_OUTPUTS},
};
OP_FAMILY(text_codecs, ops);
