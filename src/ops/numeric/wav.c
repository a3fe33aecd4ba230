// Ops that read and write WAV files.
#include "formats/wav.h"

#include "ops/array/operands.h"
#include "ops/family.h"
#include "ops/numeric/contents.h"

static bool infer_decode_wav(OpCall *call) {
  const Shape wanted =
      SHAPE(op_attr(call, "desired_samples")->integer, op_attr(call, "desired_channels")->integer);
  REQUIRE(call, wanted.dims[0] >= UNKNOWN && wanted.dims[1] >= UNKNOWN,
          "desired_samples and desired_channels must be -1 or more");
  *NEW_PARAMS(call, Shape) = call->outputs[0].shape = wanted;
  call->outputs[1].shape.rank = 0;
  return operand_of_rank(call, 0, 0, NULL);
}

// Missing samples are silent, and missing channels repeat the last one.
static void fit_audio(const Tensor *fitted, const Tensor *audio) {
  const int64_t channels = fitted->shape.dims[1], given = audio->shape.dims[1];
  const int64_t samples = MIN(fitted->shape.dims[0], audio->shape.dims[0]);
  memset(fitted->data, 0, tensor_size(fitted));
  for (int64_t c = 0; c < channels && samples > 0; c++) {
    const float *source = (const float *)audio->data + MIN(c, given - 1);
    for (int64_t i = 0; i < samples; i++)
      ((float *)fitted->data)[i * channels + c] = source[i * given];
  }
}

static bool run_decode_wav(OpCall *call) {
  Shape shape = *(const Shape *)call->params;
  Tensor audio;
  if (!wav_decode(input_contents(call), &audio, call->outputs[1].data, call->error)) return false;
  for (int i = 0; i < 2; i++) {
    if (shape.dims[i] == UNKNOWN) shape.dims[i] = audio.shape.dims[i];
  }
  const bool ok = output_allocate(call, 0, &shape);
  if (ok) fit_audio(call->outputs, &audio);
  tensor_release(&audio);
  return ok;
}

static bool infer_encode_wav(OpCall *call) {
  return operand_of_rank(call, 0, 2, NULL) && operand_of_rank(call, 1, 0, NULL) &&
         infer_scalars(call);
}

static bool run_encode_wav(OpCall *call) {
  Text contents = {0};
  const int32_t rate = (int32_t)tensor_int(call->inputs[1], 0);
  return output_contents(call, 0, &contents,
                         wav_encode(call->inputs[0], rate, &contents, call->error));
}

static const Op ops[] = {
    {"DecodeWav(contents: string) -> (audio: float, sample_rate: int32)",
     "desired_channels: int = -1; desired_samples: int = -1",
     "Reads a WAV file as [samples, channels], from -1 to 1.", .infer = infer_decode_wav,
     .run = run_decode_wav, .flags = OP_ANY_RANK},
    {"EncodeWav(audio: float, sample_rate: int32) -> (contents: string)", "",
     "Writes audio as a 16-bit WAV file.", .infer = infer_encode_wav, .run = run_encode_wav,
     .flags = OP_ANY_RANK},
};

OP_FAMILY(wav, ops);
