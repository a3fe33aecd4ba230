// Tensors as JSON: nested arrays of numbers, booleans or strings.
//
// What JSON cannot say is spelled as TensorFlow Serving and protocol buffers do: "NaN", "Infinity"
// and "-Infinity" in quotes, and {"b64": "..."} for bytes that are not UTF-8. A complex number is
// the pair [real, imaginary].
#pragma once

#include <jansson.h>

#include "base/text.h"
#include "tensor/tensor.h"

// Also takes a byte-order mark, integers of any size, and NaN and Infinity without quotes, as
// Python writes them. The result is for json_decref.
json_t *json_parse(Bytes contents, Error *error);

// Whether this is {"b64": ...}.
bool json_is_bytes(const json_t *json);

// `expected` may be partly unknown. It supplies the dimensions that an empty array leaves unsaid.
bool json_to_tensor(const json_t *json, DType type, const Shape *expected, Tensor *tensor,
                    Error *error);

// Every element reads back exactly.
bool text_append_json(Text *text, const Tensor *tensor, Error *error);

// An object's key. Bytes that are not UTF-8 are shown as escapes.
void text_append_json_key(Text *text, const char *key);
