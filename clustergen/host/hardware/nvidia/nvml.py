"""Reads NVML in a child that can be killed, a thread to each GPU, reporting call by call.

A GPU that has failed can block a call for ever. That costs its own answer and no other.
"""

from __future__ import annotations

import json
import os
import select
import threading
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

from clustergen.host.hardware.nvidia import nvml_calls
from clustergen.host.hardware.nvidia.nvml_calls import error_name, text
from clustergen.host.spec.hardware_facts import LOST, RESET_REQUIRED, TIMEOUT, Gpu, Nvml

_NOT_A_FAULT = ("NotSupported", "FunctionNotFound", "Deprecated", "ArgumentVersionMismatch")


def _library_version() -> str | None:
    with open("/proc/self/maps") as maps:
        names = (line.rpartition("libnvidia-ml.so.")[2] for line in maps if "libnvidia-ml." in line)
        return next((name.split()[0] for name in names if "." in name), None)


def _report(pipe: int, index: int | None, field: str, read: Callable[[], object]) -> Any:
    value, problem = None, None
    try:
        value = read()
    except Exception as failure:
        problem = error_name(failure)
    plain = None if field == "handle" else value
    os.write(pipe, json.dumps([index, field, plain, problem]).encode() + b"\n")
    return value if problem is None else None


def _readings(nvml: Any, gpu: Any, strays: bool) -> dict[str, Callable[[], object]]:
    def stray_processes() -> list[str]:
        from clustergen.host.slurm.stray_processes import among

        return among(nvml_calls.processes(nvml, gpu))

    parts = (nvml_calls.identity, nvml_calls.health, nvml_calls.condition)
    readings = {field: read for part in parts for field, read in part(nvml, gpu).items()}
    return {**readings, "strays": stray_processes} if strays else readings


def _read_gpu(pipe: int, nvml: Any, index: int, strays: bool) -> None:
    gpu = _report(pipe, index, "handle", lambda: nvml.nvmlDeviceGetHandleByIndex(index))
    if gpu is not None:
        for field, read in _readings(nvml, gpu, strays).items():
            _report(pipe, index, field, read)


def _child(pipe: int, strays: bool) -> None:
    started = _report(pipe, None, "init", lambda: import_module("pynvml").nvmlInit() or True)
    _report(pipe, None, "library", _library_version)
    if started:
        nvml = import_module("pynvml")
        _report(pipe, None, "driver", lambda: text(nvml.nvmlSystemGetDriverVersion()))
        count = _report(pipe, None, "total", nvml.nvmlDeviceGetCount) or 0
        threads = [
            threading.Thread(target=_read_gpu, args=(pipe, nvml, i, strays)) for i in range(count)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()


def _lines_from_child(timeout: float, strays: bool) -> list[bytes]:
    source, sink = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            # A child stuck in the driver cannot die, and must not hold the SSH session open.
            null = os.open(os.devnull, os.O_RDWR)
            for stream in (0, 1, 2):
                os.dup2(null, stream)
            _child(sink, strays)
        finally:
            os._exit(0)
    os.close(sink)
    data, deadline = b"", time.monotonic() + timeout
    while select.select([source], [], [], max(deadline - time.monotonic(), 0))[0]:
        chunk = os.read(source, 2**16)
        if not chunk:
            os.waitpid(pid, 0)
            break
        data += chunk
    else:
        os.kill(pid, 9)
        threading.Thread(target=os.waitpid, args=(pid, 0), daemon=True).start()
    os.close(source)
    return data.split(b"\n")[:-1]


def read(timeout: float, strays: bool = False) -> Nvml:
    """`strays`: also look for processes on the GPUs that belong to no job."""
    values: dict[int | None, dict[str, Any]] = {None: {}}
    errors: dict[int | None, dict[str, str]] = {None: {}}
    for line in _lines_from_child(timeout, strays):
        index, field, value, problem = json.loads(line)
        values.setdefault(index, {})[field] = value
        if problem and (index is None or problem not in _NOT_A_FAULT):
            errors.setdefault(index, {})[field] = problem
    system = values[None]
    if system.get("total") is None:
        cause = errors[None].get("init") or errors[None].get("total") or TIMEOUT
        return Nvml(library=system.get("library"), error=cause)
    asked = ["handle", *_readings(None, None, strays)]
    gpus = [_gpu(i, asked, values.get(i, {}), errors.get(i, {})) for i in range(system["total"])]
    return Nvml(gpus, system["total"], system["driver"], system["library"])


def _gpu(index: int, asked: list[str], values: dict[str, Any], errors: dict[str, str]) -> Gpu:
    unanswered = [field for field in asked if field not in values]
    if unanswered and "handle" not in errors and LOST not in errors.values():
        errors[unanswered[0]] = TIMEOUT
    values.pop("handle", None)
    optional, grave = nvml_calls.condition(None, None), (LOST, RESET_REQUIRED, TIMEOUT)
    unread = {f: errors.pop(f) for f in optional if f in errors and errors[f] not in grave}
    return Gpu(index, errors=errors, unread=unread, **values)
