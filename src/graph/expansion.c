// The allowance for what a graph expands to.
#include "graph/expansion.h"

#include "base/macros.h"
#include "formats/tensor_proto.h"

enum { PRICE_OF_A_TENSOR = 2048 };

static bool spend(uint64_t *spent, uint64_t bytes, Error *error) {
  *spent += MIN(bytes, UINT32_MAX);
  return *spent <= INT32_MAX ||
         FAIL(error, CODE_RESOURCE_EXHAUSTED,
              "the graph's repeated values and lists of tensors expand past the limit of 2 GiB");
}

bool spend_on_constants(uint64_t *spent, Pb__AttrEntry *const *attrs, size_t count, Error *error) {
  bool ok = true;
  for (size_t a = 0; ok && a < count; a++) {
    Pb__AttrValue *value = attrs[a]->value;
    if (!value) continue;
    const Pb__AttrValue__ListValue alone = {
        .n_tensor = value->value_case == PB__ATTR_VALUE__VALUE_TENSOR,
        .tensor = &value->tensor,
        .n_func = value->value_case == PB__ATTR_VALUE__VALUE_FUNC,
        .func = &value->func};
    const Pb__AttrValue__ListValue *list =
        value->value_case == PB__ATTR_VALUE__VALUE_LIST ? value->list : &alone;
    for (size_t i = 0; ok && i < list->n_tensor; i++)
      ok = spend(spent, tensor_proto_padding(list->tensor[i]), error);
    for (size_t i = 0; ok && i < list->n_func; i++)
      ok = spend_on_constants(spent, list->func[i]->attr, list->func[i]->n_attr, error);
  }
  return ok;
}

bool spend_on_tensors(uint64_t *spent, int64_t count, Error *error) {
  return spend(spent, (uint64_t)count * PRICE_OF_A_TENSOR, error);
}
