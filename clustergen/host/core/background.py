"""Runs a reading that can hang, as on a dead file server, without hanging with it."""

from __future__ import annotations

import errno
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from clustergen.host.core.programs import Result, run

_Value = TypeVar("_Value")


class Background(Generic[_Value]):
    """Not a Future: at exit, an executor would wait for its thread."""

    def __init__(self, read: Callable[[], _Value], seconds: float) -> None:
        self.deadline = time.monotonic() + seconds
        self.values: list[_Value] = []
        self.problem: Exception = TimeoutError(errno.ETIMEDOUT, f"no answer in {seconds:g} s")
        self.thread = threading.Thread(target=self._run, args=(read,), daemon=True)
        self.thread.start()

    def _run(self, read: Callable[[], _Value]) -> None:
        try:
            self.values.append(read())
        except Exception as problem:
            self.problem = problem

    def result(self) -> _Value:
        """Raises what the reading raised, or TimeoutError."""
        self.thread.join(max(self.deadline - time.monotonic(), 0))
        if not self.values:
            raise self.problem
        return self.values[0]


def run_within(seconds: int, *command: str) -> Result:
    """A program that hangs in a driver cannot be killed, so it is left behind."""
    try:
        return Background(lambda: run(*command, timeout=seconds), seconds + 5).result()
    except TimeoutError:
        return Result(124, "", f"{command[0]} did not finish in {seconds} s")
