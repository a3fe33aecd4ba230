"""Time one MNIST epoch of train_mnist's three models in Keras or PyTorch.

Usage: python time_training.py keras|keras-xla|torch MNIST_DIR

The second epoch is the one timed. Each peer gets its fastest ordinary settings.
"""

import argparse
import gzip
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Images = NDArray[np.float32]
Labels = NDArray[np.int64]
Epoch = Callable[[], object]

BATCH_SIZES = {"logistic": 100, "mlp": 128, "cnn": 128}


def read_idx(path: Path, header_size: int) -> NDArray[np.uint8]:
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header_size)


def keras_epoch(name: str, images: Images, labels: Labels, uses_xla: bool) -> Epoch:
    import keras
    from keras.layers import Conv2D, Dense, Flatten, MaxPooling2D

    body = {
        "logistic": [Flatten()],
        "mlp": [Flatten(), Dense(512, "relu"), Dense(256, "relu")],
        "cnn": [
            *(Conv2D(32, 3, activation="relu"), MaxPooling2D()),
            *(Conv2D(64, 3, activation="relu"), MaxPooling2D()),
            Flatten(),
        ],
    }[name]
    model = keras.Sequential([keras.Input((28, 28, 1)), *body, Dense(10)])
    model.compile(
        "sgd" if name == "logistic" else "adam",
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        jit_compile=uses_xla,
        steps_per_execution=50,
    )
    return lambda: model.fit(images, labels, BATCH_SIZES[name], verbose=0)


def torch_epoch(name: str, images: Images, labels: Labels) -> Epoch:
    import torch
    from torch.nn import Conv2d, Flatten, Linear, MaxPool2d, ReLU

    body = {
        "logistic": [Flatten(), Linear(784, 10)],
        "mlp": [Flatten(), Linear(784, 512), ReLU(), Linear(512, 256), ReLU(), Linear(256, 10)],
        "cnn": [
            *(Conv2d(1, 32, 3), ReLU(), MaxPool2d(2)),
            *(Conv2d(32, 64, 3), ReLU(), MaxPool2d(2)),
            *(Flatten(), Linear(1600, 10)),
        ],
    }[name]
    model = torch.nn.Sequential(*body).to(memory_format=torch.channels_last)
    if name == "logistic":
        optimizer = torch.optim.SGD(model.parameters(), 0.01)
    else:
        optimizer = torch.optim.Adam(model.parameters(), fused=True)
    x, y = torch.from_numpy(images).permute(0, 3, 1, 2), torch.from_numpy(labels)

    def epoch() -> None:
        for rows in torch.randperm(len(y)).split(BATCH_SIZES[name]):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(x[rows]), y[rows]).backward()
            optimizer.step()

    return epoch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["keras", "keras-xla", "torch"])
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    pixels = read_idx(args.folder / "train-images-idx3-ubyte.gz", 16)
    images = (pixels.reshape(-1, 28, 28, 1) / 255).astype(np.float32)
    labels = read_idx(args.folder / "train-labels-idx1-ubyte.gz", 8).astype(np.int64)
    for name in BATCH_SIZES:
        if args.peer == "torch":
            epoch = torch_epoch(name, images, labels)
        else:
            epoch = keras_epoch(name, images, labels, args.peer == "keras-xla")
        epoch()
        start = time.perf_counter()
        epoch()
        print(name, args.peer, f"epoch_ms={(time.perf_counter() - start) * 1e3:.0f}", flush=True)


if __name__ == "__main__":
    main()
