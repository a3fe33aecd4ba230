"""Classify a digit from Python, with nothing but ctypes.

Usage: python3 classify.py LIBBECK.SO MODEL IMAGE.npy
"""

import ctypes
import sys
from ctypes import c_bool, c_char_p, c_int64, c_void_p


class Handle(ctypes.Structure):
    """Every kind of handle is one 64-bit number, passed by value."""

    _fields_ = (("id", ctypes.c_uint64),)


library, model_path, image_path = sys.argv[1:]
beck = ctypes.CDLL(library)
for function, result, *parameters in (
    (beck.beck_scope_open, Handle, c_void_p),
    (beck.beck_model_load, Handle, Handle, c_char_p, c_void_p),
    (beck.beck_tensor_load, Handle, Handle, c_char_p),
    (beck.beck_model_call, Handle, Handle, Handle, Handle),
    (beck.beck_argmax, Handle, Handle, Handle, c_int64),
    (beck.beck_tensor_int, c_int64, Handle, Handle, c_int64),
    (beck.beck_failed, c_bool, Handle),
    (beck.beck_error_message, c_char_p, Handle),
    (beck.beck_scope_close, None, Handle),
):
    function.restype, function.argtypes = result, parameters

s = beck.beck_scope_open(None)
try:
    model = beck.beck_model_load(s, model_path.encode(), None)
    scores = beck.beck_model_call(s, model, beck.beck_tensor_load(s, image_path.encode()))
    digit = beck.beck_tensor_int(s, beck.beck_argmax(s, scores, -1), 0)
    if beck.beck_failed(s):
        sys.exit(beck.beck_error_message(s).decode(errors="replace"))
    print(f"{image_path} is a {digit}")
finally:
    beck.beck_scope_close(s)
