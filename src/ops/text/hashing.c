// The ops that hash strings.
#include "base/parallel.h"
#include "formats/fingerprint.h"
#include "ops/text/elements.h"

enum { FARM, MURMUR, SIP };

typedef struct {
  uint64_t bucket_count;
  int64_t key[2];
  int key_length;  // As in TensorFlow, only a run checks it.
} BucketParams;

static bool infer_buckets(OpCall *call) {
  BucketParams *params = NEW_PARAMS(call, BucketParams);
  params->bucket_count = (uint64_t)op_attr(call, "num_buckets")->integer;
  const Attr *key = op_attr(call, "key");
  params->key_length = key ? key->count : 0;
  if (key && key->count == 2) memcpy(params->key, key->integers, sizeof params->key);
  return infer_same_shape(call);
}

typedef struct {
  const OpCall *call;
  Fingerprint fingerprint;
} BucketJob;

static void hash_range(void *context, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const BucketJob *job = context;
  const BucketParams *params = job->call->params;
  const int method = op_variant(job->call);
  uint64_t *buckets = job->call->outputs[0].data;
  for (int64_t i = begin; i < end; i++) {
    const Bytes text = string_at(job->call->inputs[0], i);
    const uint64_t hash = job->fingerprint   ? job->fingerprint(text.data, text.size)
                          : method == MURMUR ? murmur_hash(text)
                                             : sip_hash(params->key, text);
    buckets[i] = hash % params->bucket_count;
  }
}

static bool run_buckets(OpCall *call) {
  const int key_length = ((const BucketParams *)call->params)->key_length;
  REQUIRE(call, op_variant(call) != SIP || key_length == 2,
          "the key must have 2 elements, but has %d", key_length);
  BucketJob job = {call, op_variant(call) == FARM ? farmhash_load(call->error) : NULL};
  if (op_variant(call) == FARM && !job.fingerprint) return false;
  parallel_ranges(call->threads, tensor_count(call->inputs[0]), 40, hash_range, &job);
  return true;
}

static bool infer_fingerprint(OpCall *call) {
  const DType type = call->inputs[0]->type;
  REQUIRE(call, input_shape(call, 0)->rank > 0, "the data must have a batch axis");
  REQUIRE(call, !dtype_in(type, DTYPES_OBJECT), "%s has no fingerprint", dtype_name(type));
  call->outputs[0].shape = SHAPE(input_shape(call, 0)->dims[0], sizeof(uint64_t));
  return require_rank(call, 1, 0);
}

static bool run_fingerprint(OpCall *call) {
  const Tensor *data = call->inputs[0];
  const Bytes method = string_at(call->inputs[1], 0);
  REQUIRE(call, bytes_equal(method, bytes_of("farmhash64")),
          "the method must be 'farmhash64', but is '%.*s'", QUOTED(method));
  const Fingerprint fingerprint = farmhash_load(call->error);
  if (!fingerprint) return false;
  const int64_t width = shape_product(&data->shape, 1, data->shape.rank);
  uint64_t *output = call->outputs[0].data;
  Text parts = {0};  // A row of strings stands for their fingerprints.
  for (int64_t row = 0; row < data->shape.dims[0]; row++, parts.size = 0) {
    if (data->type != DT_STRING) {
      output[row] =
          fingerprint(element_at(data, row * width), (size_t)width * dtype_size(data->type));
      continue;
    }
    for (int64_t i = 0; i < width; i++) {
      const Bytes text = string_at(data, row * width + i);
      output[row] = fingerprint(text.data, text.size);
      text_append(&parts, (Bytes){(const char *)&output[row], sizeof *output});
    }
    if (width != 1) output[row] = fingerprint(parts.data, parts.size);
  }
  const bool ok = !parts.failed || out_of_memory(call->error);
  text_free(&parts);
  return ok;
}

static const Op ops[] = {
    {"StringToHashBucketFast(input: string) -> (output: int64)", "num_buckets: int >= 1",
     "Gives each string's bucket, by FarmHash.", .infer = infer_buckets, .run = run_buckets,
     .variant = FARM},
    {"StringToHashBucket(string_tensor: string) -> (output: int64)", "num_buckets: int >= 1",
     "Gives each string's bucket, by MurmurHash.", .infer = infer_buckets, .run = run_buckets,
     .variant = MURMUR},
    {"StringToHashBucketStrong(input: string) -> (output: int64)",
     "num_buckets: int >= 1; key: list(int)", "Gives each string's bucket, by SipHash with a key.",
     .infer = infer_buckets, .run = run_buckets, .variant = SIP},
    {"Fingerprint(data: T, method: string) -> (fingerprint: uint8)", "T: type",
     "Gives eight bytes that stand for each row.", .infer = infer_fingerprint,
     .run = run_fingerprint},
};
OP_FAMILY(hashing, ops);
