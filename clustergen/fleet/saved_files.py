"""`validate --capture`: nodes as their saved nvidia-smi output and kernel logs show them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from clustergen.findings import BadUsage, Finding, Place, error
from clustergen.fleet import capture, hardware
from clustergen.host.hardware import history, kernel_log
from clustergen.host.hardware.checks import compare, xids
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.hardware_facts import Gpu, HardwareFacts, Nvml
from clustergen.host.spec.history import History
from clustergen.slurm.expectations import IdenticalNodes
from clustergen.textfile import read_text

# A line of dmesg, /dev/kmsg, the journal or syslog, or of Fabric Manager's log.
_LOG_LINE = re.compile(
    r"(?m)^(?:<\d+>|\w+ *:\w+ *: )?"
    r"\[ *(?:\d+\.\d+|\w{3} \w{3} +\d+ [\d:]+ \d{4}|\w{3} \d+ \d{4} [\d:]+)\]"
    r"|^\d+,\d+,\d+,[^;]*;|^\d{4}-\d\d-\d\dT[\d:]+,\d+| kernel: |NVRM: |: SXid |Linux version \d"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_UUID = re.compile(r"NVRM: GPU at PCI:([0-9a-f:]{10}): (GPU-[0-9a-f-]{36})")


def _read(node: str, paths: Sequence[Path]) -> tuple[HardwareFacts | None, str | None]:
    """The GPUs as nvidia-smi saw them, and the logs in the order given."""
    seen, logs = None, []
    for path in paths:
        text = _COLOUR.sub("", read_text(path))
        if "<nvidia_smi_log" not in text and _LOG_LINE.search(text):
            logs.append(text)
        elif seen is None:
            seen = capture.parse(text, path)
        else:
            capture.parse(text, path)  # if it is neither kind of file, that is the better message
            message = f"{node} has two captures of nvidia-smi"
            raise BadUsage(error("bad-usage", message, "give only the latest", Place(str(path))))
    return seen, "\n".join(logs) if logs else None


def _history(log: str) -> History:
    """A saved log has no clock to go by, so all that no later boot has cleared is reported."""
    return history.with_reports(History(), kernel_log.reports(log), {})


def findings_of(
    node_sets: Sequence[IdenticalNodes], files: Mapping[str, Sequence[Path]]
) -> Iterator[Finding]:
    expected = {node: identical.expected for identical in node_sets for node in identical.nodes}
    captured = {}
    for node, paths in files.items():
        seen, log = _read(node, paths)
        past = _history(log or "")
        if seen:
            captured[node] = seen._replace(history=past)
            continue
        gpus = [Gpu(-1, f"{pci}.0", uuid=uuid) for pci, uuid in _UUID.findall(log or "")]
        subject = Subject(expected[node], HardwareFacts(Nvml(), history=past), gpus, {})
        yield from compare.for_node(node, expected[node], list(xids.check(subject)))
    yield from hardware.compare_nodes(node_sets, captured)
