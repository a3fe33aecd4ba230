// The loss that trains a model to spell label sequences without an alignment.
#include "kernels/numeric/ctc_loss.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "kernels/convert.h"
#include "ops/sparse/entries.h"

enum { LOGITS, INDICES, LABELS, LENGTHS };

typedef struct {
  bool collapses_labels, merges_repeats, ignores_long_labels;
} LossParams;

static bool infer_loss(OpCall *call) {
  Shape logits, indices, labels, lengths;
  if (!input_of_rank(call, LOGITS, 3, &logits) || !input_of_rank(call, INDICES, 2, &indices) ||
      !input_of_rank(call, LABELS, 1, &labels) || !input_of_rank(call, LENGTHS, 1, &lengths)) {
    return false;
  }
  REQUIRE(call, shape_merge(&lengths, &SHAPE(logits.dims[1])) && logits.dims[2] != 0,
          "the inputs must be [steps,batch,classes], with a class for the blank and a length for "
          "each sample, but the shapes are %s and %s",
          shape_text(&logits).text, shape_text(&lengths).text);
  REQUIRE(call, shape_merge(&indices, &SHAPE(labels.dims[0], 2)),
          "each label needs two indices, but the shapes are %s and %s", shape_text(&labels).text,
          shape_text(&indices).text);
  *NEW_PARAMS(call, LossParams) = (LossParams){op_flag(call, "preprocess_collapse_repeated"),
                                               op_flag(call, "ctc_merge_repeated"),
                                               op_flag(call, "ignore_longer_outputs_than_inputs")};
  call->outputs[0].shape = lengths;
  call->outputs[1].shape = logits;
  return true;
}

// Takes the sample's entries from `*entry` on. The blank and what is above it may pad them.
static bool read_labels(OpCall *call, int64_t sample, int64_t *entry, int32_t *labels,
                        Alignment *alignment) {
  const LossParams *params = call->params;
  const Tensor *indices = call->inputs[INDICES];
  bool has_ended = false;
  for (; *entry < indices->shape.dims[0] && index_row(indices, *entry)[0] == sample; ++*entry) {
    const int32_t label = ((const int32_t *)call->inputs[LABELS]->data)[*entry];
    const bool pads = label >= alignment->classes - 1;
    REQUIRE(call, pads || (label >= 0 && !has_ended),
            "the labels of sample %" PRId64 " must be in [0, %" PRId64
            "), but for padding at their end",
            sample, alignment->classes - 1);
    has_ended = pads;
    const int64_t count = alignment->label_count;
    if (pads || (params->collapses_labels && count > 0 && labels[count - 1] == label)) continue;
    labels[alignment->label_count++] = label;
  }
  return true;
}

static bool score_sample(OpCall *call, int64_t sample, const Alignment *alignment) {
  const Tensor *logits = call->inputs[LOGITS];
  const int64_t steps = alignment->steps, classes = alignment->classes,
                batch = logits->shape.dims[1];
  const int64_t room = steps * classes + ctc_loss_room(steps, alignment->label_count);
  double *rows = MEM_NEW(double, room);
  if (!rows) return out_of_memory(call->error);
  for (int64_t t = 0; t < steps; t++) {
    convert_elements(DT_DOUBLE, rows + t * classes, logits->type,
                     element_at(logits, (t * batch + sample) * classes), classes);
  }
  tensor_set_real(&call->outputs[0], sample, ctc_loss(alignment, rows, rows + steps * classes));
  for (int64_t t = 0; t < steps; t++) {
    convert_elements(logits->type, element_at(&call->outputs[1], (t * batch + sample) * classes),
                     DT_DOUBLE, rows + t * classes, classes);
  }
  mem_free(rows);
  return may_go_on(call->error);
}

static bool score_batch(OpCall *call, Arena *arena) {
  const LossParams *params = call->params;
  const int64_t *dims = input_shape(call, LOGITS)->dims, count = tensor_count(call->inputs[LABELS]);
  int32_t *labels = ARENA_NEW(arena, int32_t, count);
  if (!labels) return out_of_memory(call->error);
  for (int i = 0; i < 2; i++) memset(call->outputs[i].data, 0, tensor_size(&call->outputs[i]));
  int64_t entry = 0;
  for (int64_t sample = 0; sample < dims[1]; sample++) {
    Alignment alignment = {index_at(call->inputs[LENGTHS], sample), dims[2], labels, 0,
                           params->merges_repeats};
    const int64_t steps = alignment.steps;
    REQUIRE(call, steps >= 0 && steps <= dims[0],
            "the length of sample %" PRId64 " is %" PRId64 ", but must be in [0, %" PRId64 "]",
            sample, steps, dims[0]);
    if (!read_labels(call, sample, &entry, labels, &alignment)) return false;
    const bool is_long = alignment.label_count > steps;
    if (is_long ? params->ignores_long_labels : steps == 0) continue;
    REQUIRE(call, !is_long, "sample %" PRId64 " has %" PRId64 " labels, but only %" PRId64 " steps",
            sample, alignment.label_count, steps);
    if (!score_sample(call, sample, &alignment)) return false;
  }
  REQUIRE(call, entry == count,
          "the labels must be in the order of the samples, but entry %" PRId64 " is not", entry);
  return true;
}

static bool run_loss(OpCall *call) { return run_with_arena(call, score_batch); }

static const Op ops[] = {
    {"CTCLoss(inputs: T, labels_indices: int64, labels_values: int32, sequence_length: int32) -> "
     "(loss: T, gradient: T)",
     "preprocess_collapse_repeated: bool = false; ctc_merge_repeated: bool = true; "
     "ignore_longer_outputs_than_inputs: bool = false; T: {float, double} = float",
     "Gives each sample's CTC loss, and its gradient. The last class is the blank.",
     .infer = infer_loss, .run = run_loss, .flags = OP_ANY_RANK},
};
OP_FAMILY(ctc_loss, ops);
