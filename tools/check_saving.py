"""Check that TensorFlow reads what Beck saves, and gives the same outputs.

Trains networks of several kinds for a few steps, and so does with each MODEL, a SavedModel with one
input and one output. Then Python's TensorFlow loads the saved models, checkpoints and event files,
and libtensorflow runs the models. Needs TensorFlow, and the targets beck_shared and bench_run_case.
"""

import argparse
import ctypes
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

Array = Any
Foreign = Any  # A value or a type of ctypes.
TOLERANCE = 1e-5
NETWORKS = {
    "dense": ([6], ["Dense(5, 'tanh')", "BatchNormalization", "Dropout(0.3)", "Dense(2)"]),
    "image": ([8, 8, 3], ["Conv2D(4, 3)", "SeparableConv2D(4, 3)", "MaxPooling2D", "Flatten"]),
    "recurrent": ([5, 3], ["LSTM(4, return_sequences=true)", "LayerNormalization", "GRU(3)"]),
}


def structure(name: str, /, **fields: Foreign) -> Foreign:
    return type(name, (ctypes.Structure,), {"_fields_": list(fields.items())})


Handle = ctypes.c_uint64
Shape = structure("Shape", rank=ctypes.c_int, dims=ctypes.c_int64 * 16)
Samples = structure("Samples", x=Handle, y=Handle, rest=Handle * 5)
Progress = structure("Progress", words=Handle * 6)
FitOptions = structure(
    "FitOptions",
    epochs=ctypes.c_int64,
    before=Handle * 3,
    validation=Samples,
    log_folder=ctypes.c_char_p,
    after=Handle * 16,
)


class Beck:
    """Calls libbeck in one scope, and raises its errors."""

    def __init__(self, library: Path, folder: Path) -> None:
        self.library = ctypes.CDLL(str(library))
        self.library.beck_scope_open.restype = Handle
        self.library.beck_error_message.restype = ctypes.c_char_p
        self.scope = Handle(self.library.beck_scope_open(None))
        self.transit = folder / "transit.npy"

    def __call__(self, name: str, *arguments: Foreign, result: Foreign = Handle) -> Foreign:
        function = getattr(self.library, f"beck_{name}")
        function.restype = result
        given = [str(a).encode() if isinstance(a, str | Path) else a for a in arguments]
        value = function(self.scope, *given)
        if message := self.library.beck_error_message(self.scope):
            self.library.beck_error_clear(self.scope)
            raise RuntimeError(message.decode())
        return Handle(value) if result is Handle else value

    def tensor(self, array: Array) -> Foreign:
        np.save(self.transit, array)
        return self("tensor_load", self.transit)

    def array(self, tensor: Foreign) -> Array:
        self("tensor_save", tensor, self.transit)
        return np.load(self.transit)

    def train(self, network: Foreign, x: Array, logs: Path) -> tuple[Foreign, Array]:
        """Gives the trainer, and the outputs afterwards."""
        inputs = self.tensor(x)
        before = self.array(self("predict", network, inputs))
        samples = Samples(x=inputs, y=self.tensor(np.roll(before, 1, -1) + 1))
        optimizer = self("optimizer_create", "Adam(0.0005)")
        trainer = self("trainer_create", network, optimizer, "mse", None)
        options = FitOptions(epochs=3, validation=samples, log_folder=bytes(logs))
        self("fit", trainer, samples, ctypes.byref(options), result=Progress)
        after = self.array(self("predict", network, inputs))
        require(distance(after, before) > 10 * TOLERANCE, "training changed nothing")
        return trainer, after


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise RuntimeError(problem)


def distance(actual: Array, expected: Array) -> float:
    return float(np.abs(actual - expected).max() / np.abs(expected).max())


def check_outputs(folder: Path, x: Array, expected: Array, runner: list[Path]) -> str:
    (actual,) = tf.saved_model.load(folder).signatures["serving_default"](tf.constant(x)).values()
    python_error = distance(actual.numpy(), expected)

    meta_graph = tf.__internal__.saved_model.parse_saved_model(str(folder)).meta_graphs[0]
    signature = meta_graph.signature_def["serving_default"]
    (feed,), (fetch,) = signature.inputs.values(), signature.outputs.values()
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", expected)
    case = [folder, feed.name, folder / "x.npy", fetch.name, folder / "y.npy", "0", "1"]
    run = subprocess.run([*runner, *case], capture_output=True, text=True)
    require(run.returncode == 0, run.stderr)
    library_error = json.loads(run.stdout)["error"]
    errors = f"errors {python_error:.0e} in Python and {library_error:.0e} in libtensorflow"
    require(max(python_error, library_error) < TOLERANCE, errors)
    return errors


def check_network(beck: Beck, name: str, folder: Path, runner: list[Path]) -> str:
    dims, descriptions = NETWORKS[name]
    layers = (Handle * len(descriptions))(*(beck("layer_create", d) for d in descriptions))
    shape = Shape(len(dims) + 1, (-1, *dims))
    network = beck("sequential", shape, layers, len(layers), Handle(1))
    x = np.random.default_rng(0).normal(size=[9, *dims]).astype(np.float32)
    trainer, expected = beck.train(network, x, folder / "logs")
    beck("network_save", network, folder)

    for _ in range(2):  # The second replaces the first.
        beck("trainer_save", trainer, folder / "checkpoint")
    reader = tf.train.load_checkpoint(folder / "checkpoint")
    require(reader.get_tensor("optimizer/iterations") == 3, "a wrong count of steps")
    variables = tf.saved_model.load(folder).trainable_variables
    stored = [reader.get_tensor(variable.name.removesuffix(":0")) for variable in variables]
    require(bool(stored) and all(map(np.array_equal, stored, variables)), "wrong weights")

    for run in ("train", "validation"):
        (path,) = (folder / "logs" / run).iterdir()
        events = tf.compat.v1.train.summary_iterator(str(path))
        points = [(event.step, value.tag) for event in events for value in event.summary.value]
        require(points == [(step, "loss") for step in (1, 2, 3)], f"wrong events {points}")
    return check_outputs(folder, x, expected, runner)


def check_model(beck: Beck, source: Path, folder: Path, runner: list[Path]) -> str:
    meta_graph = tf.__internal__.saved_model.parse_saved_model(str(source)).meta_graphs[0]
    (feed,) = meta_graph.signature_def["serving_default"].inputs.values()
    dims = [dim.size if dim.size > 0 else 16 for dim in feed.tensor_shape.dim[1:]]
    x = np.random.default_rng(0).uniform(0, 3, [2, *dims])
    x = x.astype(tf.as_dtype(feed.dtype).as_numpy_dtype)
    model = beck("model_load", source, None)
    _, expected = beck.train(beck("model_network", model), x, folder / "logs")
    beck("model_save", model, folder)
    return check_outputs(folder, x, expected, runner)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("libtensorflow", type=Path)
    parser.add_argument("models", type=Path, nargs="*", metavar="MODEL")
    options = parser.parse_args()
    runner = [options.build / "bench/run_case", options.libtensorflow]
    checks: list[Any] = [(check_network, name) for name in NETWORKS]
    checks += [(check_model, model) for model in options.models]
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        beck = Beck(options.build.resolve() / "libbeck.so", Path(scratch))
        for number, (check, subject) in enumerate(checks):
            try:
                verdict = check(beck, subject, Path(scratch, str(number)), runner)
            except RuntimeError as error:
                verdict = f"FAILED: {error}"
                failures += 1
            print(f"{subject}: {verdict}", flush=True)
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
