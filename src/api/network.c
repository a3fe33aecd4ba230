// Building networks, running them, and reaching their weights.
#include "train/network.h"

#include <beck/network.h>

#include "api/train.h"

static const beck_link no_link;

beck_network beck_network_create(beck_scope scope, uint64_t seed) {
  CALL(scope);
  return give_trainable(
      call, call_ok(call) ? network_trainable(network_create(seed, call->error)) : NULL);
}

static Network *pin_network(Call *call, beck_network network) {
  Trainable *trainable = pin_trainable(call, network);
  Network *own = trainable ? network_of(trainable) : NULL;
  return CHECK(call, own, "a loaded model cannot be changed: use it as a layer of a new network")
             ? own
             : NULL;
}

// Sets `indexes` to an array in the call's arena.
static Network *pin_links(Call *call, const beck_link *links, int count, Link **indexes) {
  if (!check_array(call, links, count, "links") || !CHECK(call, count, "no links are given"))
    return NULL;
  Network *network = pin_network(call, links[0].network);
  *indexes = CALL_NEW(call, Link, count);
  for (int i = 0; *indexes && i < count; i++) {
    CHECK(call, pin_network(call, links[i].network) == network,
          "the links belong to different networks");
    (*indexes)[i] = links[i].index;
  }
  return call_ok(call) ? network : NULL;
}

beck_link beck_network_input(beck_scope scope, beck_network network, const char *name,
                             beck_type type, beck_shape shape) {
  CALL(scope);
  Network *own = pin_network(call, network);
  Shape read;
  Link link;
  return own && check_type(call, type) && read_shape(call, &shape, &read) &&
                 network_add_input(own, name, (DType)type, &read, &link, call->error)
             ? (beck_link){network, link}
             : no_link;
}

void beck_connect_many(beck_scope scope, beck_layer layer, const beck_link *inputs, int input_count,
                       beck_link *outputs, int output_count) {
  CALL(scope);
  Layer *pinned = pin_object(call, layer.id, KIND_LAYER);
  Link *given, made[MOST_LAYER_OUTPUTS];
  Network *network = check_array(call, outputs, output_count, "outputs")
                         ? pin_links(call, inputs, input_count, &given)
                         : NULL;
  const int count =
      network ? network_connect(network, pinned, given, input_count, made, call->error) : 0;
  const bool ok = CHECK(call, output_count <= count,
                        "%d outputs are asked for, but the layer has %d", output_count, count);
  for (int i = 0; outputs && i < output_count; i++)
    outputs[i] = ok ? (beck_link){inputs[0].network, made[i]} : no_link;
}

beck_link beck_connect_all(beck_scope scope, beck_layer layer, const beck_link *inputs, int count) {
  beck_link output;
  beck_connect_many(scope, layer, inputs, count, &output, 1);
  return output;
}

beck_link beck_connect(beck_scope scope, beck_layer layer, beck_link input) {
  return beck_connect_all(scope, layer, &input, 1);
}

beck_shape beck_link_shape(beck_scope scope, beck_link link) {
  CALL(scope);
  const Network *network = pin_network(call, link.network);
  const Tensor *tensor = network ? network_link_tensor(network, link.index) : NULL;
  return CHECK(call, tensor, "the link is not one of this network's") ? public_shape(&tensor->shape)
                                                                      : (beck_shape){0};
}

void beck_network_set_outputs(beck_scope scope, const beck_link *outputs, int count) {
  CALL(scope);
  Link *links;
  Network *network = pin_links(call, outputs, count, &links);
  if (network) network_finish(network, links, NULL, count, call->error);
}

beck_network beck_sequential(beck_scope scope, beck_shape input_shape, const beck_layer *layers,
                             int count, uint64_t seed) {
  CALL(scope);
  check_array(call, layers, count, "layers");
  const beck_network network = beck_network_create(scope, seed);
  beck_link link = beck_network_input(scope, network, NULL, BECK_FLOAT32, input_shape);
  for (int i = 0; i < count && call_ok(call); i++) link = beck_connect(scope, layers[i], link);
  beck_network_set_outputs(scope, &link, 1);
  if (call_ok(call)) return network;
  beck_close(network);
  return (beck_network){0};
}

static bool check_outputs(Call *call, const Trainable *trainable, const beck_tensor *outputs,
                          int count) {
  return trainable && check_array(call, outputs, count, "outputs") &&
         CHECK(call, trainable->outputs.count, "the network has no outputs yet") &&
         CHECK(call, count == trainable->outputs.count,
               "%d outputs are asked for, but the network has %d", count, trainable->outputs.count);
}

void beck_predict_all(beck_scope scope, beck_network network, const beck_tensor *inputs,
                      int input_count, beck_tensor *outputs, int output_count, int64_t batch_size) {
  CALL(scope);
  Predictor *predictor = pin_object(call, network.id, KIND_NETWORK);
  const Tensor **feeds = pin_tensors(call, inputs, input_count);
  Tensor *results =
      feeds && check_outputs(call, predictor_trainable(predictor), outputs, output_count)
          ? CALL_NEW(call, Tensor, output_count)
          : NULL;
  if (results &&
      predictor_run(predictor, feeds, input_count, batch_size ? batch_size : INFERENCE_BATCH_SIZE,
                    results, call->error)) {
    for (int i = 0; i < output_count; i++) outputs[i] = give_tensor(call, &results[i]);
  }
  zero_on_failure(call, outputs, output_count);
}

beck_tensor beck_predict(beck_scope scope, beck_network network, beck_tensor input) {
  beck_tensor output;
  beck_predict_all(scope, network, &input, 1, &output, 1, 0);
  return output;
}

// Gives the penalty.
static Term apply(Call *call, Forward *forward, Trainable *trainable, Terms given,
                  beck_tensor *outputs) {
  Signal *inputs = CALL_NEW(call, Signal, given.count),
         *results = CALL_NEW(call, Signal, trainable->outputs.count);
  if (!results) return NULL;
  for (int i = 0; i < given.count; i++)
    inputs[i].value = term_cast(given.items[i], trainable->inputs.items[i].type);
  trainable->forward(trainable, forward, inputs, results);
  forward_penalize_weights(forward, &trainable->weights);
  forward_commit(forward);
  for (int i = 0; i < trainable->outputs.count && call_ok(call); i++) {
    const Term result = results[i].value;
    outputs[i] = give_term(call, forward->effects.count
                                     ? apply_after_effects(forward, "Identity", TERMS(result))
                                     : result);
  }
  return forward->penalty ? forward->penalty : term_real(forward->sheet, 0);
}

beck_tensor beck_network_apply(beck_scope scope, beck_network network, bool is_training,
                               const beck_tensor *inputs, int input_count, beck_tensor *outputs,
                               int output_count) {
  CALL(scope);
  Trainable *trainable = pin_trainable(call, network);
  Forward forward = call_forward(call, scope, is_training);
  const Terms given = pin_terms(call, forward.sheet, inputs, input_count);
  const bool fits =
      check_outputs(call, trainable, outputs, output_count) &&
      CHECK(call, input_count == trainable->inputs.count,
            "%d inputs are given, but the network takes %d", input_count, trainable->inputs.count);
  const beck_tensor penalty =
      give_term(call, fits ? apply(call, &forward, trainable, given, outputs) : NULL);
  zero_on_failure(call, outputs, output_count);
  return penalty;
}

int beck_network_weight_count(beck_scope scope, beck_network network) {
  CALL(scope);
  const Trainable *trainable = pin_trainable(call, network);
  return trainable ? trainable->weights.count : 0;
}

beck_weight beck_network_weight(beck_scope scope, beck_network network, int index) {
  CALL(scope);
  const Trainable *trainable = pin_trainable(call, network);
  if (!trainable || !check_index(call, index, trainable->weights.count, "weight"))
    return (beck_weight){.name = ""};
  Weight *weight = trainable->weights.items[index];
  return (beck_weight){weight->name, give_weight(call, scope, weight), weight_is_trained(weight)};
}

beck_variable beck_network_variable(beck_scope scope, beck_network network, const char *name) {
  CALL(scope);
  const Trainable *trainable = pin_trainable(call, network);
  if (!check_given(call, name, "the name")) return (beck_variable){0};
  const WeightList *weights = &trainable->weights;
  Weight *weight = weights_find(weights, name);
  if (weight) return give_weight(call, scope, weight);
  error_set(call->error, CODE_NOT_FOUND, "there is no weight '%s'; the weights are", name);
  for (int i = 0; i < weights->count; i++)
    error_append(call->error, " %s", weights->items[i]->name);
  return (beck_variable){0};
}

int beck_network_trainable_variables(beck_scope scope, beck_network network,
                                     beck_variable *variables, int capacity) {
  CALL(scope);
  const Trainable *trainable = pin_trainable(call, network);
  if (!check_array(call, variables, capacity, "variables")) return 0;
  int count = 0;
  for (int i = 0; i < trainable->weights.count; i++) {
    Weight *weight = trainable->weights.items[i];
    if (!weight_is_trained(weight)) continue;
    if (count < capacity) variables[count] = give_weight(call, scope, weight);
    count++;
  }
  return call_ok(call) ? count : 0;
}

void beck_network_freeze(beck_scope scope, beck_network network, const char *prefix,
                         bool is_frozen) {
  CALL(scope);
  const Trainable *trainable = pin_trainable(call, network);
  if (!check_given(call, prefix, "the prefix")) return;
  const WeightList *weights = &trainable->weights;
  bool is_found = false;
  for (int i = 0; i < weights->count; i++) {
    if (strncmp(weights->items[i]->name, prefix, strlen(prefix)) != 0) continue;
    weights->items[i]->original->is_frozen = is_frozen;
    is_found = true;
  }
  if (is_found) return;
  error_set(call->error, CODE_NOT_FOUND, "no weight's name starts with '%s'", prefix);
  for (int i = 0; i < weights->count; i++)
    error_append(call->error, "%s '%s'", i ? "," : "; the network has", weights->items[i]->name);
}
