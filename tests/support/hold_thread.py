"""Runs on a lab host: `hold_thread.py now|at-exit PID` holds a thread until this program is ended.

A process that is held at its exit outlives SIGKILL, as one does that hangs in a driver.
"""

import ctypes
import signal
import sys

SEIZE, INTERRUPT, STOP_AT_EXIT = 0x4206, 0x4207, 0x40

when, pid = sys.argv[1], int(sys.argv[2])
ptrace = ctypes.CDLL(None).ptrace
ptrace.argtypes = [ctypes.c_long] * 4
assert ptrace(SEIZE, pid, 0, STOP_AT_EXIT if when == "at-exit" else 0) == 0
assert when == "at-exit" or ptrace(INTERRUPT, pid, 0, 0) == 0
signal.pause()
