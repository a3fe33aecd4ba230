"""Time the two fastest other CPU runtimes for TensorFlow models. See race.py.

Usage: python time_peers.py tflite|OPENVINO_PREFIX SECONDS CASE_DIR ...

Prints a JSON object with the median microseconds of each case that the peer gets right, at the
better of one thread and all, or else the reason why not.

OpenVINO reads the SavedModel itself, in float32 and for low latency. TFLite runs a conversion,
which is kept beside the case, on XNNPACK. Python adds about a microsecond to a run. The two cannot
share a process, since their versions of protobuf clash.
"""

import ctypes
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_int64, c_size_t, c_void_p
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Runner = tuple[Callable[[], object], Callable[[], Array]]  # Runs once, and gives the last output.
Peer = Callable[[Path, Array, int], Runner]

TOLERANCE = 1e-3


class PartialShape(ctypes.Structure):
    _fields_ = (("rank", c_int64 * 2), ("dims", POINTER(c_int64)))


def openvino(prefix: Path, case: Path, feed: Array, threads: int) -> Runner:
    library = ctypes.CDLL(str(next(prefix.glob("lib/libopenvino_c.so.*"))))
    library.ov_get_last_err_msg.restype = c_char_p

    def call(name: str, *arguments: object) -> None:
        if getattr(library, name)(*arguments):
            raise RuntimeError(library.ov_get_last_err_msg().decode())

    core, model, compiled, request, tensor, data = (c_void_p() for _ in range(6))
    call("ov_core_create", byref(core))
    call("ov_core_read_model", core, bytes(case.parents[1]), None, byref(model))
    bounds = (c_int64 * (2 * feed.ndim))(*np.repeat(feed.shape, 2))  # Each is a least and a most.
    call("ov_model_reshape_single_input", model, PartialShape((feed.ndim, feed.ndim), bounds))
    words = f"PERFORMANCE_HINT LATENCY INFERENCE_PRECISION_HINT f32 INFERENCE_NUM_THREADS {threads}"
    settings = words.encode().split()
    count = c_size_t(len(settings))
    call("ov_core_compile_model", core, model, b"CPU", count, byref(compiled), *settings)
    call("ov_compiled_model_create_infer_request", compiled, byref(request))
    call("ov_infer_request_get_input_tensor", request, byref(tensor))
    call("ov_tensor_data", tensor, byref(data))
    ctypes.memmove(data, feed.ctypes.data, feed.nbytes)

    def output() -> Array:
        size = c_size_t()
        call("ov_infer_request_get_output_tensor", request, byref(tensor))
        call("ov_tensor_data", tensor, byref(data))
        call("ov_tensor_get_byte_size", tensor, byref(size))
        return np.frombuffer(ctypes.string_at(data, size.value), np.float32)

    return partial(library.ov_infer_request_infer, request), output


def tflite(case: Path, feed: Array, threads: int) -> Runner:
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    converted = case / "model.tflite"
    if not converted.exists():
        model = tf.saved_model.load(str(case.parents[1]))
        fixed = tf.function(model.serve).get_concrete_function(
            tf.TensorSpec.from_tensor(tf.constant(feed))
        )
        frozen = convert_variables_to_constants_v2(fixed)
        converted.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([frozen]).convert())
    interpreter = tf.lite.Interpreter(model_content=converted.read_bytes(), num_threads=threads)
    interpreter.allocate_tensors()
    input_index = interpreter.get_input_details()[0]["index"]
    output_index = interpreter.get_output_details()[0]["index"]

    def run() -> None:
        interpreter.set_tensor(input_index, feed)
        interpreter.invoke()

    return run, partial(interpreter.get_tensor, output_index)


def median_us(run: Callable[[], object], seconds: float) -> float:
    samples: list[float] = []
    for budget, fewest in (seconds / 4, 2), (seconds, 5):  # The first pass warms up.
        samples, start = [], time.perf_counter()
        while len(samples) < fewest or time.perf_counter() - start < budget:
            before = time.perf_counter()
            run()
            samples.append(time.perf_counter() - before)
    return statistics.median(samples) * 1e6


def time_case(peer: Peer, case: Path, threads: int, seconds: float) -> float:
    expected = np.load(case / "fetch1.npy").ravel()
    run, output = peer(case, np.load(case / "feed0.npy"), threads)
    run()
    error = np.abs(output().ravel() - expected).max() / np.abs(expected).max()
    if not error <= TOLERANCE:
        raise RuntimeError(f"its output has an error of {error:.1e}")
    return median_us(run, seconds)


def main() -> None:
    name, seconds, *cases = sys.argv[1:]
    peer: Peer = tflite if name == "tflite" else partial(openvino, Path(name))
    thread_counts = {1, len(os.sched_getaffinity(0))}
    times: dict[str, float | str] = {}
    for case in cases:
        try:
            times[case] = min(time_case(peer, Path(case), n, float(seconds)) for n in thread_counts)
        except Exception as problem:  # That a peer cannot run a model is a result too.
            times[case] = " ".join(str(problem).split())[:160]
    print(json.dumps(times))


if __name__ == "__main__":
    main()
