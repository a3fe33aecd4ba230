// Ops that read label sequences off the outputs of a model that was trained with CTC.
#include "base/memory.h"
#include "kernels/convert.h"
#include "kernels/numeric/beam_search.h"
#include "kernels/order.h"
#include "ops/array/operands.h"
#include "ops/family.h"

// The scratch holds a search, one step's logits, and then a Labels for each sample and path.
typedef struct {
  int64_t steps, batch, classes, paths, blank;
  int64_t width;  // Of the beam, or 0 for the greedy decoder.
  bool merges_repeats;
  size_t search_size;
} Decoding;

typedef struct {
  int32_t count, items[];
} Labels;

static size_t labels_size(const Decoding *decoding) {
  return (size_t)(decoding->steps + 1) * sizeof(int32_t);
}

static bool infer_decoder(OpCall *call) {
  Shape logits, lengths;
  if (!input_of_rank(call, 0, 3, &logits) || !input_of_rank(call, 1, 1, &lengths)) return false;
  REQUIRE(call, shape_merge(&lengths, &SHAPE(logits.dims[1])) && logits.dims[0] && logits.dims[2],
          "the inputs must be [steps,batch,classes] and not empty, with a length for each sample, "
          "but the shapes are %s and %s",
          shape_text(&logits).text, shape_text(&lengths).text);
  const Attr *width = op_attr(call, "beam_width");
  const int paths = call->output_count / 3;
  Decoding *decoding = NEW_PARAMS(call, Decoding);
  *decoding = (Decoding){.steps = logits.dims[0],
                         .batch = lengths.dims[0],
                         .classes = logits.dims[2],
                         .paths = paths,
                         .blank = width ? -1 : op_attr(call, "blank_index")->integer,
                         .width = width ? width->integer : 0,
                         .merges_repeats = op_flag(call, "merge_repeated")};
  for (int i = 0; i < paths; i++) {
    call->outputs[i].shape = SHAPE(UNKNOWN, 2);
    call->outputs[paths + i].shape = SHAPE(UNKNOWN);
    call->outputs[2 * paths + i].shape = SHAPE(2);
  }
  call->outputs[call->output_count - 1].shape = SHAPE(decoding->batch, paths);
  if (!shape_is_known(&logits)) return true;
  REQUIRE(call, decoding->blank >= -decoding->classes && decoding->blank < decoding->classes,
          "blank_index is %" PRId64 ", but there are %" PRId64 " classes", decoding->blank,
          decoding->classes);
  if (decoding->blank < 0) decoding->blank += decoding->classes;
  REQUIRE(call,
          MAX(dims_multiply(decoding->steps, MAX(decoding->width, paths)), decoding->classes) <
              INT32_MAX,
          "the classes, and the steps times the beam's width, must each be below 2^31");
  if (width)
    decoding->search_size =
        align_to_cache_line(beam_search_size(decoding->steps, decoding->classes, decoding->width));
  const int64_t lists =
      MIN(dims_multiply(decoding->batch * (decoding->steps + 1), paths), (int64_t)1 << 56);
  call->scratch_size = decoding->search_size + (size_t)decoding->classes * sizeof(double) +
                       (size_t)lists * sizeof(int32_t);
  return true;
}

static double *logits_room(const OpCall *call) {
  return (double *)((char *)call->scratch + ((const Decoding *)call->params)->search_size);
}

static Labels *labels_of(const OpCall *call, int64_t sample, int64_t path) {
  const Decoding *decoding = call->params;
  return (Labels *)((char *)(logits_room(call) + decoding->classes) +
                    (size_t)(sample * decoding->paths + path) * labels_size(decoding));
}

static double *read_logits(const OpCall *call, int64_t step, int64_t sample) {
  const Decoding *decoding = call->params;
  const Tensor *logits = call->inputs[0];
  convert_elements(
      DT_DOUBLE, logits_room(call), logits->type,
      (const char *)logits->data + (step * decoding->batch + sample) * slice_size(logits, 2),
      decoding->classes);
  return logits_room(call);
}

// Drops blanks, and perhaps repeats, from a sample's path.
static void finish_path(const OpCall *call, int64_t sample, int64_t path, int64_t length,
                        double score) {
  const Decoding *decoding = call->params;
  Labels *labels = labels_of(call, sample, path);
  labels->count = 0;
  for (int32_t i = 0, previous = -1; i < length; i++) {
    const int32_t label = labels->items[i];
    if (label != decoding->blank && (label != previous || !decoding->merges_repeats))
      labels->items[labels->count++] = label;
    previous = label;
  }
  tensor_set_real(&call->outputs[call->output_count - 1], sample * decoding->paths + path, score);
}

static void decode_greedily(const OpCall *call, int64_t sample, int64_t length) {
  const Decoding *decoding = call->params;
  const Tensor *logits = call->inputs[0];
  const ArgSearch search = {logits->type, DT_INT32, 1, decoding->classes, 1, false};
  double cost = 0;
  for (int64_t step = 0; step < length; step++) {
    const int64_t first = (step * decoding->batch + sample) * decoding->classes;
    int32_t *best = &labels_of(call, sample, 0)->items[step];
    find_extremes(&search, best,
                  (const char *)logits->data + (size_t)first * dtype_size(logits->type), 1);
    cost -= tensor_real(logits, first + *best);
  }
  finish_path(call, sample, 0, length, cost);
}

static bool search_beam(OpCall *call, int64_t sample, int64_t length, Pace *pace) {
  const Decoding *decoding = call->params;
  BeamSearch *search =
      beam_search_begin(call->scratch, decoding->steps, decoding->classes, decoding->width);
  for (int64_t step = 0; step < length; step++) {
    if (!beam_search_step(search, read_logits(call, step, sample), pace))
      return may_go_on(call->error);
  }
  REQUIRE(call, beam_search_path_count(search) >= decoding->paths,
          "top_paths is %" PRId64 ", but the beam of sample %" PRId64 " has only %" PRId64,
          decoding->paths, sample, beam_search_path_count(search));
  for (int64_t path = 0; path < decoding->paths; path++) {
    double score;
    const int64_t count =
        beam_search_path(search, path, labels_of(call, sample, path)->items, &score);
    finish_path(call, sample, path, count, score);
  }
  return true;
}

// As a sparse tensor with a row for each sample.
static bool output_path(OpCall *call, int path) {
  const Decoding *decoding = call->params;
  const int paths = (int)decoding->paths;
  int64_t total = 0, *shape = call->outputs[2 * paths + path].data;
  shape[0] = decoding->batch;
  shape[1] = 0;
  for (int64_t sample = 0; sample < decoding->batch; sample++) {
    total += labels_of(call, sample, path)->count;
    shape[1] = MAX(shape[1], labels_of(call, sample, path)->count);
  }
  if (!output_allocate(call, path, &SHAPE(total, 2)) ||
      !output_allocate(call, paths + path, &SHAPE(total)))
    return false;
  int64_t *indices = call->outputs[path].data, *values = call->outputs[paths + path].data;
  for (int64_t sample = 0; sample < decoding->batch; sample++) {
    const Labels *labels = labels_of(call, sample, path);
    for (int32_t i = 0; i < labels->count; i++) {
      *indices++ = sample;
      *indices++ = i;
      *values++ = labels->items[i];
    }
  }
  return true;
}

static bool run_decoder(OpCall *call) {
  const Decoding *decoding = call->params;
  Pace pace = {0};
  for (int64_t sample = 0; sample < decoding->batch; sample++) {
    const int64_t length = index_at(call->inputs[1], sample);
    REQUIRE(call, length >= 0 && length <= decoding->steps,
            "sequence_length[%" PRId64 "] is %" PRId64 ", but must be in [0, %" PRId64 "]", sample,
            length, decoding->steps);
    if (decoding->width == 0) {
      decode_greedily(call, sample, length);
    } else if (!search_beam(call, sample, length, &pace)) {
      return false;
    }
  }
  for (int path = 0; path < decoding->paths; path++) {
    if (!output_path(call, path)) return false;
  }
  return true;
}

static const Op ops[] = {
    {"CTCGreedyDecoder(inputs: T, sequence_length: int32) -> (decoded_indices: int64, "
     "decoded_values: int64, decoded_shape: int64, log_probability: T)",
     "merge_repeated: bool = false; blank_index: int = -1; T: {float, double} = float",
     "Takes the likeliest class of each step, and drops the blanks.", .infer = infer_decoder,
     .run = run_decoder, .flags = OP_ANY_RANK},
    {"CTCBeamSearchDecoder(inputs: T, sequence_length: int32) -> (decoded_indices: top_paths * "
     "int64, "
     "decoded_values: top_paths * int64, decoded_shape: top_paths * int64, log_probability: T)",
     "beam_width: int >= 1; top_paths: int >= 1; merge_repeated: bool = true; T: {float, double} = "
     "float",
     "Searches for the likeliest label sequences. The last class is the blank.",
     .infer = infer_decoder, .run = run_decoder, .flags = OP_ANY_RANK},
};

OP_FAMILY(ctc, ops);
