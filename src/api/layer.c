// Layers.
#include <beck/layer.h>

#include "api/train.h"
#include "train/network.h"

static beck_layer give_layer(Call *call, Layer *layer) {
  return (beck_layer){layer ? give_object(call, KIND_LAYER, &layer->object, NULL) : 0};
}

beck_layer beck_layer_create_with(beck_scope scope, const char *description,
                                  const beck_attr *settings, int count) {
  CALL(scope);
  const Attrs given = read_settings(call, settings, count);
  return give_layer(call, check_given(call, description, "the description")
                              ? layer_create(description, given, call->error)
                              : NULL);
}

beck_layer beck_layer_create(beck_scope scope, const char *description) {
  return beck_layer_create_with(scope, description, NULL, 0);
}

static beck_attr activation_attr(const char *activation) {
  return beck_string_attr("activation", activation ? activation : "linear");
}

beck_layer beck_layer_dense(beck_scope scope, int64_t units, const char *activation) {
  return beck_layer_create_with(
      scope, "Dense", BECK_ATTRS(beck_int_attr("units", units), activation_attr(activation)));
}

beck_layer beck_layer_conv2d(beck_scope scope, int64_t filters, int64_t kernel_size,
                             const char *activation) {
  return beck_layer_create_with(
      scope, "Conv2D",
      BECK_ATTRS(beck_int_attr("filters", filters), beck_int_attr("kernel_size", kernel_size),
                 activation_attr(activation)));
}

beck_layer beck_layer_max_pooling2d(beck_scope scope, int64_t pool_size) {
  return beck_layer_create_with(scope, "MaxPooling2D",
                                BECK_ATTRS(beck_int_attr("pool_size", pool_size)));
}

beck_layer beck_layer_flatten(beck_scope scope) { return beck_layer_create(scope, "Flatten"); }

beck_layer beck_layer_dropout(beck_scope scope, float rate) {
  return beck_layer_create_with(scope, "Dropout", BECK_ATTRS(beck_float_attr("rate", rate)));
}

beck_layer beck_layer_embedding(beck_scope scope, int64_t input_dim, int64_t output_dim) {
  return beck_layer_create_with(
      scope, "Embedding",
      BECK_ATTRS(beck_int_attr("input_dim", input_dim), beck_int_attr("output_dim", output_dim)));
}

beck_layer beck_layer_from_network(beck_scope scope, beck_network network, const char *name) {
  CALL(scope);
  Trainable *trainable = pin_trainable(call, network);
  const Attrs given = ATTRS(string_attr("name", name ? name : ""));
  return give_layer(call, trainable ? layer_of_trainable(trainable, given, call->error) : NULL);
}

void beck_layer_freeze(beck_scope scope, beck_layer layer, bool is_frozen) {
  CALL(scope);
  Layer *pinned = pin_object(call, layer.id, KIND_LAYER);
  if (pinned) layer_freeze(pinned, is_frozen);
}

const char *beck_layer_name(beck_scope scope, beck_layer layer) {
  CALL(scope);
  Layer *pinned = pin_object(call, layer.id, KIND_LAYER);
  if (!pinned) return "";
  mutex_lock(&pinned->lock);
  const char *name = pinned->name;
  mutex_unlock(&pinned->lock);
  return name ? name : "";
}
