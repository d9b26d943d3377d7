"""Records what a real libnvidia-ml answers, call by call, and plays that back under real `pynvml`.

A line of a recording has the C function, its arguments, its status, and the arguments afterwards.
Memory that an argument points to is written in hexadecimal, without its trailing zeros.
"""

import ctypes
import json
from collections import defaultdict

import pynvml

_NO_SUCH_FUNCTION = 13


def _memory(argument):
    """What the library can write to, if anything."""
    target = getattr(argument, "_obj", argument if isinstance(argument, ctypes.Array) else None)
    if isinstance(argument, ctypes._Pointer) and ctypes.sizeof(argument._type_):
        target = argument.contents
    return target


def _plain(argument):
    if (target := _memory(argument)) is not None:
        return bytes(target).rstrip(b"\0").hex()
    if isinstance(argument, ctypes._Pointer):
        return ctypes.cast(argument, ctypes.c_void_p).value
    return getattr(argument, "value", argument)


def record(path, monkeypatch):
    """From now on, each call is added to the file, also in a child process."""
    real = pynvml._nvmlGetFunctionPointer

    def recorded(name):
        function = real(name)

        def call(*arguments):
            before = list(map(_plain, arguments))
            status = function(*arguments)
            with path.open("a") as file:
                print(json.dumps([name, before, status, list(map(_plain, arguments))]), file=file)
            return status

        return call

    monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer", recorded)


def _question(name, arguments):
    # The last argument of this one is the present time.
    return name, *(arguments[:-1] if name == "nvmlDeviceGetProcessUtilization" else arguments)


def play(path, monkeypatch):
    """A question gets its answers in their order, and then the last one again."""
    answers = defaultdict(list)
    for name, before, status, after in map(json.loads, path.read_text().splitlines()):
        answers[_question(name, before)].append((status, after))

    def played(name):
        def call(*arguments):
            left = answers[_question(name, list(map(_plain, arguments)))]
            if not left:
                return _NO_SUCH_FUNCTION
            status, after = left.pop(0) if left[1:] else left[0]
            for target, written in zip(map(_memory, arguments), after, strict=True):
                if target is not None:
                    size = ctypes.sizeof(target)
                    content = bytes.fromhex(written).ljust(size, b"\0")
                    ctypes.memmove(ctypes.addressof(target), content, size)
            return status

        return call

    monkeypatch.setattr(pynvml, "_LoadNvmlLibrary", lambda: None)
    monkeypatch.setattr(pynvml, "_nvmlLib_refcount", 0)
    monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer", played)
