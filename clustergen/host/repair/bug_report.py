"""NVIDIA's own reports of a node, without what is the site's or its users'.

nvidia-bug-report.sh also copies the whole kernel log, the kernel's command line, lists of processes
and files from users' homes. Only the sections that are named here are kept.
"""

from __future__ import annotations

import gzip
import re
import shutil
import tempfile
from pathlib import Path

from clustergen.host.core import programs
from clustergen.host.core.background import run_within
from clustergen.host.hardware import kernel_log

_SCRIPT, _SCRIPT_SECONDS, _SMI_SECONDS = "nvidia-bug-report.sh", 600, 60
_SEPARATOR = "_" * 44
_KEPT_FILES = r"/sys/|/proc/driver/nvidia|/etc/[\w-]+[-_](release|version)$|/var/log/fabricmanager"
_KEPT_PROGRAMS = "lspci|dmidecode|modinfo|numactl|nvidia-debugdump|nvidia-smi"
_KEPT = rf"\*\*\* ({_KEPT_FILES})|(\S*/)?({_KEPT_PROGRAMS})( |$)|Start of NVIDIA bug report"
# With these, the script would scan the InfiniBand fabric and read the switches, which clears logs.
_HIDDEN_PROGRAMS = ("mst", "ibstat")


def without_processes(shown: str) -> str:
    """Of nvidia-smi's output, with or without -q."""
    shown = re.sub(r"(?m)^( +)(?:Accounted )?Processes\b.*\n(?:\1 +.*(?:\n|\Z))*", "", shown)
    return re.sub(r"(?m)^\| Processes:.*\n(?:[|+].*(?:\n|\Z))*", "", shown)


def filtered(report: str) -> str:
    sections = []
    for section in re.split(rf"(?m)^{_SEPARATOR}\n", report):
        heading = section.strip().partition("\n")[0]
        if re.match(_KEPT, heading):
            sections.append(without_processes(section))
        elif lines := kernel_log.drivers_lines(section):
            sections.append("\n".join(("", "The driver's lines of a log:", *lines, "")))
    return f"{_SEPARATOR}\n".join(["", *sections])


def of_nvidia_smi() -> str:
    done = run_within(_SMI_SECONDS, "nvidia-smi", "-q")
    return without_processes(done.out) + done.err


def of_the_script() -> str:
    if not programs.exists(_SCRIPT):
        return f"{_SCRIPT} is not installed on this node.\n"
    hide = 'for p in {}; do p=$(command -v $p) && mount --bind /dev/null "$p"; done; exec "$@"'
    folder = tempfile.mkdtemp(prefix="clustergen-bug-report-")
    try:
        log = Path(folder, "report.log")
        shell = ("unshare", "--mount", "sh", "-c", hide.format(" ".join(_HIDDEN_PROGRAMS)), "sh")
        done = run_within(_SCRIPT_SECONDS, *shell, _SCRIPT, "--output-file", str(log))
        lines: list[str] = []
        try:
            with gzip.open(f"{log}.gz", "rt", errors="replace") as stream:
                lines += stream  # what it has written so far is kept, even if it hung
        except (OSError, EOFError) as problem:
            done = done._replace(status=done.status or 1, err=done.err or str(problem))
        return filtered("".join(lines)) + ("" if done.ok else f"\n{done.complaint}\n")
    finally:
        shutil.rmtree(folder, ignore_errors=True)
