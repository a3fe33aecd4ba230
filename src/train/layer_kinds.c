// All kinds of layer.
#include "base/macros.h"
#include "train/layer.h"

// clang-format off
#define FAMILIES(FAMILY) \
  FAMILY(core)           \
  FAMILY(convolution)    \
  FAMILY(pooling)        \
  FAMILY(batch_norm)     \
  FAMILY(normalization)  \
  FAMILY(recurrent)      \
  FAMILY(wrappers)       \
  FAMILY(attention)      \
  FAMILY(merging)        \
  FAMILY(reshaping)      \
  FAMILY(noise)          \
  FAMILY(einsum_dense)   \
  FAMILY(preprocessing)  \
  FAMILY(categories)
// clang-format on

#define DECLARE(name) extern const LayerFamily name##_layers;
#define LIST(name) &name##_layers,

FAMILIES(DECLARE)
static const LayerFamily *const families[] = {FAMILIES(LIST)};

const LayerKind *layer_kind_find(const char *name, Error *error) {
  for (int f = 0; f < COUNT_OF(families); f++) {
    for (int k = 0; k < families[f]->count; k++) {
      if (kind_is_named(&families[f]->kinds[k].head, name)) return &families[f]->kinds[k];
    }
  }
  error_set(error, CODE_NOT_FOUND, "there is no layer '%s'; the choices are", name);
  for (int f = 0; f < COUNT_OF(families); f++) {
    for (int k = 0; k < families[f]->count; k++) {
      error_append(error, " %s", families[f]->kinds[k].head.name);
    }
  }
  return NULL;
}
