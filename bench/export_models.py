"""Export the benchmark models as SavedModels, each with inputs and TensorFlow's outputs.

Usage: python export_models.py zoo|wide OUT_DIR [NAME ...]    (needs TensorFlow 2.19 and Keras 3)

The zoo holds eight common architectures. The wide set covers Keras's other layers and families,
at other sizes. Weights are seeded and random, and batch-norm statistics are calibrated, so that
activations keep a useful range and a wrong kernel changes the output.

Each model gets OUT_DIR/NAME, with a folder cases/CASE for each input shape. A case is two .npy
files and a case.txt that names the model, its signature and the tensors to feed and to fetch.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import applications, layers
from numpy.typing import NDArray
from tensorflow.python.tools import saved_model_utils

Shape = tuple[int, ...]
Builder = Callable[[], keras.Model]
Cases = dict[str, Shape]  # A case's name, and the first dimensions of its input.
Array = NDArray[np.float32] | NDArray[np.int32]

VOCABULARY = 1000
SIGNATURE = "serving_default"


def stack(shape: tuple[int | None, ...], *steps: layers.Layer, dtype: str = "") -> keras.Model:
    return keras.Sequential([keras.Input(shape, dtype=dtype or "float32"), *steps])


def dense_stack(width: int, hidden: Shape, outputs: int) -> keras.Model:
    steps = [layers.Dense(units, activation="relu") for units in hidden]
    return stack((width,), *steps, layers.Dense(outputs))


def application(build: Callable[..., keras.Model], side: int) -> Builder:
    return partial(build, weights=None, input_shape=(side, side, 3), classifier_activation=None)


def lstm() -> keras.Model:
    first = layers.LSTM(128, return_sequences=True)
    return stack((100, 40), first, layers.LSTM(128), layers.Dense(12))


def encoder_block(x: keras.KerasTensor, heads: int, causal: bool = False) -> keras.KerasTensor:
    width = x.shape[-1]
    attended = layers.MultiHeadAttention(heads, width // heads)(x, x, use_causal_mask=causal)
    x = layers.LayerNormalization()(x + attended)
    expanded = layers.Dense(4 * width, activation="gelu")(x)
    return layers.LayerNormalization()(x + layers.Dense(width)(expanded))


def transformer(
    depth: int, width: int, heads: int, length: int | None, causal: bool = False
) -> keras.Model:
    tokens = keras.Input((length,), dtype="int32")
    x = layers.Embedding(VOCABULARY, width)(tokens)
    for _ in range(depth):
        x = encoder_block(x, heads, causal)
    return keras.Model(tokens, layers.Dense(2)(x))


def unet() -> keras.Model:
    image = keras.Input((128, 128, 3))
    x, skips = image, []
    for width in (16, 32, 64):
        x = layers.Conv2D(width, 3, padding="same", activation="relu")(x)
        x = layers.Conv2D(width, 3, padding="same", activation="relu")(x)
        skips.append(x)
        x = layers.MaxPooling2D()(x)
    for skip in reversed(skips):
        x = layers.Conv2DTranspose(skip.shape[-1], 2, strides=2)(x)
        x = layers.Concatenate()([x, skip])
        x = layers.Conv2D(skip.shape[-1], 3, padding="same", activation="relu")(x)
    return keras.Model(image, layers.Conv2D(2, 1)(x))


def gru(length: int | None) -> keras.Model:
    first = layers.GRU(96, return_sequences=True)
    return stack((length, 26), first, layers.GRU(72, reset_after=False), layers.Dense(7))


def bidirectional_lstm() -> keras.Model:
    first = layers.Bidirectional(layers.LSTM(80, return_sequences=True))
    return stack((60, 13), first, layers.Bidirectional(layers.LSTM(50)), layers.Dense(5))


def masked_lstm() -> keras.Model:
    embedding = layers.Embedding(VOCABULARY, 48, mask_zero=True)
    return stack((40,), embedding, layers.LSTM(100), layers.Dense(3), dtype="int32")


def simple_rnn() -> keras.Model:
    first = layers.SimpleRNN(60, return_sequences=True)
    return stack((75, 9), first, layers.TimeDistributed(layers.Dense(4)))


def conv_lstm() -> keras.Model:
    first = layers.ConvLSTM2D(12, 3, padding="same")
    return stack((6, 20, 20, 2), first, layers.Conv2D(1, 1, activation="sigmoid"))


def causal_conv1d() -> keras.Model:
    signal = keras.Input((400, 6))
    x = layers.Conv1D(40, 1)(signal)
    for dilation in (1, 2, 4, 8):
        conv = partial(layers.Conv1D, 40, 3, padding="causal", dilation_rate=dilation)
        x = x + layers.Conv1D(40, 1)(conv(activation="tanh")(x) * conv(activation="sigmoid")(x))
    x = layers.SeparableConv1D(56, 5, strides=2, activation="elu")(x)
    x = layers.Conv1DTranspose(20, 4, strides=2, padding="same")(layers.MaxPooling1D(3)(x))
    x = layers.AveragePooling1D(2)(layers.UpSampling1D()(x))
    return keras.Model(signal, layers.Dense(6)(layers.GlobalMaxPooling1D()(x)))


def convolutions() -> keras.Model:
    return stack(
        (70, 54, 3),
        layers.Conv2D(24, 5, strides=2, padding="same", activation="leaky_relu"),
        layers.SeparableConv2D(48, 3, padding="same", depth_multiplier=2, activation="relu"),
        layers.Conv2D(48, 3, padding="same", groups=4, activation="silu"),
        layers.Conv2D(40, 3, padding="same", dilation_rate=2),
        layers.PReLU(keras.initializers.Constant(0.2), shared_axes=(1, 2)),
        layers.DepthwiseConv2D(3, padding="same", dilation_rate=3, activation="relu6"),
        layers.Conv2D(36, (1, 7), padding="same", activation="selu"),
        layers.Conv2DTranspose(20, 3, strides=2, padding="same", activation="relu"),
        layers.Conv2DTranspose(3, 4, strides=2),
    )


def volumes() -> keras.Model:
    return stack(
        (12, 20, 20, 2),
        layers.Conv3D(12, 3, padding="same", activation="relu"),
        layers.MaxPooling3D(),
        layers.Conv3D(20, 3, padding="same", activation="relu"),
        layers.AveragePooling3D(3, 2, "same"),
        layers.Conv3DTranspose(6, 2, strides=2),
        layers.UpSampling3D(),
        layers.GlobalAveragePooling3D(),
    )


def poolings() -> keras.Model:
    image = keras.Input((90, 90, 3))
    x = layers.MaxPooling2D(3, 2, "same")(layers.Conv2D(28, 3, activation="relu")(image))
    x = layers.Concatenate()([layers.AveragePooling2D(3, 1, "same")(x), x])
    x = layers.AveragePooling2D(2)(layers.Conv2D(44, 1)(layers.Cropping2D(1)(x)))
    flat = layers.Flatten()(layers.MaxPooling2D(5, 4)(layers.ZeroPadding2D(2)(x)))
    summaries = [layers.GlobalMaxPooling2D()(x), layers.GlobalAveragePooling2D()(x), flat]
    return keras.Model(image, layers.Dense(10, "softmax")(layers.Concatenate()(summaries)))


def normalisations() -> keras.Model:
    return stack(
        (40, 40, 3),
        layers.Normalization(mean=(0.1, 0.2, 0.3), variance=(0.9, 1.0, 1.1)),
        layers.Conv2D(32, 3, padding="same"),
        layers.GroupNormalization(8),
        layers.Activation("silu"),
        layers.Conv2D(24, 3, strides=2),
        layers.GroupNormalization(-1),
        layers.Conv2D(48, 1, activation="mish"),
        layers.LayerNormalization(),
        layers.Conv2D(20, 3),
        layers.BatchNormalization(),
        layers.UnitNormalization(),
    )


def upsampler(side: int | None, interpolation: str) -> keras.Model:
    return stack(
        (side, side, 3),
        layers.Conv2D(24, 3, strides=2, padding="same", activation="relu"),
        layers.MaxPooling2D(),
        layers.UpSampling2D(),
        layers.Conv2D(20, 3, padding="same", activation="relu"),
        layers.UpSampling2D(interpolation=interpolation),
        layers.Conv2D(3, 3, padding="same", activation="tanh"),
    )


def masked_attention() -> keras.Model:
    tokens = keras.Input((50,), dtype="int32")
    x = layers.Embedding(VOCABULARY, 96, mask_zero=True)(tokens)
    x = layers.LayerNormalization()(layers.Add()([x, layers.MultiHeadAttention(3, 24)(x, x)]))
    return keras.Model(tokens, layers.Dense(4)(layers.GlobalAveragePooling1D()(x)))


def additive_attention() -> keras.Model:
    sequence = keras.Input((36, 20))
    query, value = layers.Dense(44)(sequence), layers.Dense(44)(sequence)
    x = layers.AdditiveAttention()([query, value])
    return keras.Model(sequence, layers.Dense(3)(layers.Attention(use_scale=True)([x, value])))


def batches(*sizes: int) -> Cases:
    return {f"b{size}": (size,) for size in sizes}


ZOO: dict[str, tuple[Builder, Cases]] = {
    "mlp_tiny": (partial(dense_stack, 16, (64, 64), 4), batches(1, 1024)),
    "mlp_mnist": (partial(dense_stack, 784, (512, 256), 10), batches(1, 256)),
    "lstm": (lstm, batches(1, 16)),
    "transformer": (partial(transformer, 4, 256, 4, 128), batches(1, 8)),
    "unet": (unet, batches(1)),
    "mobilenet_v2": (application(applications.MobileNetV2, 224), batches(1, 8)),
    "efficientnet_b0": (application(applications.EfficientNetB0, 224), batches(1)),
    "resnet50": (application(applications.ResNet50, 224), batches(1)),
}

WIDE: dict[str, tuple[Builder, Cases]] = {
    "mlp_odd": (partial(dense_stack, 301, (150, 77), 3), batches(1, 5, 100)),
    "gru": (partial(gru, 49), batches(1, 12)),
    "bidirectional_lstm": (bidirectional_lstm, batches(1, 6)),
    "masked_lstm": (masked_lstm, batches(1, 5)),
    "simple_rnn": (simple_rnn, batches(1, 32)),
    "conv_lstm": (conv_lstm, batches(1)),
    "causal_conv1d": (causal_conv1d, batches(1, 4)),
    "convolutions": (convolutions, batches(1, 3)),
    "volumes": (volumes, batches(1)),
    "poolings": (poolings, batches(1, 4)),
    "normalisations": (normalisations, batches(1, 4)),
    "upsampler": (partial(upsampler, 96, "bilinear"), batches(1)),
    "masked_attention": (masked_attention, batches(1, 6)),
    "causal_attention": (partial(transformer, 2, 120, 5, 70, causal=True), batches(1, 3)),
    "additive_attention": (additive_attention, batches(1, 8)),
    "any_length_gru": (partial(gru, None), {"short": (1, 7), "long": (3, 120)}),
    "any_length_attention": (
        partial(transformer, 2, 64, 2, None),
        {"short": (1, 9), "long": (2, 200)},
    ),
    "any_size_image": (
        partial(upsampler, None, "nearest"),
        {"small": (2, 20, 36), "large": (1, 150, 110)},
    ),
    "mobilenet_v3_small": (application(applications.MobileNetV3Small, 160), batches(1, 4)),
    "efficientnet_v2_b0": (application(applications.EfficientNetV2B0, 128), batches(1)),
    "densenet121": (application(applications.DenseNet121, 96), batches(1)),
    "inception_v3": (application(applications.InceptionV3, 139), batches(1)),
    "xception": (application(applications.Xception, 103), batches(1)),
    "nasnet_mobile": (application(applications.NASNetMobile, 96), batches(1)),
    "convnext_tiny": (application(applications.ConvNeXtTiny, 96), batches(1)),
    "resnet50_v2": (application(applications.ResNet50V2, 96), batches(1)),
}


def random_input(model: keras.Model, first_dims: Shape, rng: np.random.Generator) -> Array:
    spec = model.inputs[0]
    shape = (*first_dims, *spec.shape[len(first_dims) :])
    if spec.dtype != "int32":
        return rng.standard_normal(shape, dtype=np.float32)
    tokens = rng.integers(0, VOCABULARY, shape, dtype=np.int32)
    if any(getattr(layer, "mask_zero", False) for layer in model.layers):
        for row in tokens:
            row[rng.integers(len(row) // 2, len(row)) :] = 0
    return tokens


def make_weights_matter(model: keras.Model, rng: np.random.Generator) -> None:
    """Replace the zero biases, ConvNeXt's tiny scales and the untrained batch-norm statistics."""
    for weight in model.weights:
        if weight.name in ("bias", "beta") or "layer_scale" in weight.path:
            weight.assign(0.1 * rng.standard_normal(weight.shape))
    norms = [layer for layer in model.layers if isinstance(layer, layers.BatchNormalization)]
    for norm in norms:
        norm.momentum = 0.0
    if norms:
        model(random_input(model, (4,), rng), training=True)


def write_case(model_dir: Path, name: str, ports: list[str], feed: Array, fetch: Array) -> None:
    folder = model_dir / "cases" / name
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "feed0.npy", feed)
    np.save(folder / "fetch1.npy", fetch)
    (folder / "case.txt").write_text(
        f"saved_model ../.. serve\nsignature {SIGNATURE}\n"
        f"feed {ports[0]} feed0.npy\nfetch {ports[1]} fetch1.npy\n"
    )


def export(build: Builder, cases: Cases, model_dir: Path) -> None:
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    model = build()
    make_weights_matter(model, rng)
    model.export(str(model_dir), verbose=False)
    spec = saved_model_utils.get_meta_graph_def(str(model_dir), "serve").signature_def[SIGNATURE]
    ports = [f"{key} {info.name}" for key, info in (*spec.inputs.items(), *spec.outputs.items())]
    for name, first_dims in cases.items():
        feed = random_input(model, first_dims, rng)
        write_case(model_dir, name, ports, feed, model(tf.constant(feed)).numpy())


def main() -> None:
    sets = {"zoo": ZOO, "wide": WIDE}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("set", choices=sets)
    parser.add_argument("out_dir", type=Path)
    parser.add_argument("names", nargs="*", help="the models to export; all by default")
    args = parser.parse_args()
    models = sets[args.set]
    if unknown := set(args.names) - set(models):
        parser.error(f"no model {', '.join(unknown)}: choose among {', '.join(models)}")
    for name in args.names or models:
        export(*models[name], args.out_dir / name)
        print("exported", name, flush=True)


if __name__ == "__main__":
    main()
