// Saves and restores trainers, networks and models.
#include <beck/saving.h>

#include "api/model.h"
#include "api/train.h"
#include "models/export.h"
#include "models/resave.h"
#include "models/tunable.h"
#include "train/checkpoint.h"
#include "train/trainer.h"

static const WeightList *pin_state(Call *call, beck_trainer trainer) {
  const Trainer *pinned = pin_object(call, trainer.id, KIND_TRAINER);
  return pinned ? trainer_state(pinned) : NULL;
}

static const WeightList *pin_weights(Call *call, beck_network network) {
  const Trainable *trainable = pin_trainable(call, network);
  return trainable ? &trainable->weights : NULL;
}

static void save(Call *call, const WeightList *weights, const char *prefix) {
  if (check_given(call, prefix, "the prefix")) weights_save(weights, prefix, call->error);
}

static void restore(Call *call, const WeightList *weights, const char *prefix) {
  if (check_given(call, prefix, "the prefix"))
    weights_restore(weights, prefix, call->slot->scope.family->threads, call->error);
}

void beck_trainer_save(beck_scope scope, beck_trainer trainer, const char *prefix) {
  CALL(scope);
  save(call, pin_state(call, trainer), prefix);
}

void beck_trainer_restore(beck_scope scope, beck_trainer trainer, const char *prefix) {
  CALL(scope);
  restore(call, pin_state(call, trainer), prefix);
}

void beck_network_save_weights(beck_scope scope, beck_network network, const char *prefix) {
  CALL(scope);
  save(call, pin_weights(call, network), prefix);
}

void beck_network_restore_weights(beck_scope scope, beck_network network, const char *prefix) {
  CALL(scope);
  restore(call, pin_weights(call, network), prefix);
}

void beck_network_save(beck_scope scope, beck_network network, const char *folder) {
  beck_network_save_signatures(scope, &(beck_named_network){"serving_default", network}, 1, folder);
}

void beck_network_save_signatures(beck_scope scope, const beck_named_network *signatures, int count,
                                  const char *folder) {
  CALL(scope);
  NamedTrainable *named = check_array(call, signatures, count, "signatures")
                              ? CALL_NEW(call, NamedTrainable, count)
                              : NULL;
  for (int i = 0; named && i < count && check_given(call, signatures[i].name, "a signature's name");
       i++) {
    named[i] = (NamedTrainable){signatures[i].name, pin_trainable(call, signatures[i].network)};
  }
  if (check_given(call, folder, "the folder"))
    saved_model_export(named, count, folder, call->error);
}

// With one reference.
static Trainable *trainable_of(Call *call, beck_model model) {
  SharedModel *shared = pin_object(call, model.id, KIND_MODEL);
  const Signature *signature = pin_signature(call, model);
  if (!signature) return NULL;
  Trainable *layers = model_network(shared->model);
  return layers ? (Trainable *)object_retain(&layers->object)
                : signature_trainable(&shared->object, shared->model, signature, call->error);
}

beck_network beck_model_network(beck_scope scope, beck_model model) {
  CALL(scope);
  return give_trainable(call, trainable_of(call, model));
}

void beck_model_save(beck_scope scope, beck_model model, const char *folder) {
  CALL(scope);
  const Model *pinned = pin_model(call, model);
  if (!check_given(call, folder, "the folder")) return;
  if (model_source(pinned)->meta_graph.data) {
    saved_model_resave(pinned, folder, call->error);
    return;
  }
  Trainable *trainable = trainable_of(call, model);
  if (trainable)
    saved_model_export(&(NamedTrainable){"serving_default", trainable}, 1, folder, call->error);
  object_release((Object *)trainable);
}
