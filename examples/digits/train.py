"""Train the demo's digit classifier, and export it as a SavedModel.

Usage: python train.py MNIST_DIR OUT_DIR    (needs TensorFlow 2.19 and Keras 3)

MNIST_DIR holds the four *-ubyte.gz files of the MNIST data set, by Yann LeCun, Corinna Cortes and
Christopher Burges.
"""

import argparse
import gzip
from pathlib import Path

import keras
import numpy as np
from keras import layers
from numpy.typing import NDArray

SIDE = 28
IMAGES_HEADER_SIZE, LABELS_HEADER_SIZE = 16, 8


def read_bytes(path: Path, header_size: int) -> NDArray[np.uint8]:
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header_size)


def read_split(folder: Path, split: str) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    pixels = read_bytes(folder / f"{split}-images-idx3-ubyte.gz", IMAGES_HEADER_SIZE)
    labels = read_bytes(folder / f"{split}-labels-idx1-ubyte.gz", LABELS_HEADER_SIZE)
    return (pixels.reshape(-1, SIDE, SIDE, 1) / 255).astype(np.float32), labels


def classifier() -> keras.Model:
    return keras.Sequential(
        [
            keras.Input((SIDE, SIDE, 1), name="image"),
            layers.Conv2D(8, 5, strides=2, activation="relu"),
            layers.Conv2D(24, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dense(10, activation="softmax"),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mnist_dir", type=Path)
    parser.add_argument("out_dir", type=Path)
    args = parser.parse_args()

    keras.utils.set_random_seed(0)
    model = classifier()
    optimizer = keras.optimizers.Adam(4e-3)
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(*read_split(args.mnist_dir, "train"), batch_size=128, epochs=3, verbose=2)
    _, accuracy = model.evaluate(*read_split(args.mnist_dir, "t10k"), batch_size=1000, verbose=0)
    print(f"test accuracy: {accuracy:.2%}")

    # A fresh copy leaves the optimizer's state out of the export.
    served = classifier()
    served.set_weights(model.get_weights())
    keras.Model(served.inputs[0], {"probabilities": served.outputs[0]}).export(
        str(args.out_dir), verbose=False
    )


if __name__ == "__main__":
    main()
