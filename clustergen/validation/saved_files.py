"""`validate --capture`: nodes as saved nvidia-smi output, kernel logs and deep tests show them."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from clustergen.findings import BadUsage, Finding, Place
from clustergen.host.agents.deep import outputs
from clustergen.host.hardware import history, kernel_log
from clustergen.host.hardware.checks import compare, xids
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.hardware_facts import Gpu, HardwareFacts, Nvml
from clustergen.host.spec.history import History
from clustergen.host.spec.node_spec import NodeSpec
from clustergen.model.loader import Site
from clustergen.slurm.expectations import expectations
from clustergen.textfile import MAX_BYTES, read_pieces, too_large
from clustergen.validation import capture, hardware, saved_tests

MAX_LOG_BYTES, MAX_TEST_BYTES = 2**30, 64 * 2**20
_SMALLER_LOG = "save only the kernel's lines of the last boots, as `journalctl -k --since` does"
_KERNELS_WORDS = re.compile(r" kernel: |NVRM: |: SXid |Linux version \d")
# The start of a line of dmesg or /dev/kmsg, or of Fabric Manager's log. UCX's lines start alike.
_STAMP = re.compile(
    r"(?m)^(?:<\d+>|\w+ *:\w+ *: )?"
    r"\[ *(?:\d+\.\d+|\w{3} \w{3} +\d+ [\d:]+ \d{4}|\w{3} \d+ \d{4} [\d:]+)\]"
    r"|^\d+,\d+,\d+,[^;\n]*;|^\d{4}-\d\d-\d\dT[\d:]+,\d+"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_UUID = re.compile(r"NVRM: GPU at PCI:([0-9a-f:]{10}): (GPU-[0-9a-f-]{36})")
_COMPRESSED = ("\x1f\ufffd", "\ufffd7zXZ", "(\ufffd/\ufffd", "BZh9", "PK\x03\x04")


def _first(pieces: Iterator[str], size: int) -> str:
    """A little more than that much, where there is more."""
    taken, length = [], 0
    for piece in pieces:
        taken.append(piece)
        if (length := length + len(piece)) > size:
            break
    return "".join(taken)


@dataclass
class _Node:
    """What one node's files show. Its logs are read in the order given."""

    name: str
    seen: HardwareFacts | None = None
    past: History | None = None
    uuids: dict[str, str] = field(default_factory=dict)
    runs: list[saved_tests.Run] = field(default_factory=list)

    def read(self, path: Path, expected: NodeSpec) -> None:
        pieces = (_COLOUR.sub("", one) for one in read_pieces(path, MAX_LOG_BYTES, _SMALLER_LOG))
        text = _first(pieces, MAX_BYTES)
        is_other = "<nvidia_smi_log" in text or text.startswith(_COMPRESSED)
        has_test = not is_other and bool(outputs.tests_in(text))
        is_log = not is_other and bool(
            _KERNELS_WORDS.search(text) or (not has_test and _STAMP.search(text))
        )
        if has_test:
            text += _first(pieces, MAX_TEST_BYTES - len(text))
            if len(text) <= MAX_TEST_BYTES:
                self.runs += saved_tests.runs_in(text, Place(str(path)), len(expected.cards))
            elif not is_log:
                raise too_large(path, MAX_TEST_BYTES, "save the output of one shorter run")
        if is_log:
            self._read_log(itertools.chain([text], pieces))
        elif not has_test:
            self._read_gpus(text, path)

    def _read_log(self, pieces: Iterable[str]) -> None:
        """A saved log has no clock to go by, so all that no later boot has cleared is reported."""

        def noting_uuids() -> Iterator[str]:
            for piece in pieces:
                self.uuids.update(_UUID.findall(piece))
                yield piece

        reports = kernel_log.reports_in(noting_uuids())
        self.past = history.with_reports(self.past or History(), reports, {})

    def _read_gpus(self, text: str, path: Path) -> None:
        if len(text) > MAX_BYTES and "<nvidia_smi_log" in text:
            raise too_large(path, MAX_BYTES, "save one `nvidia-smi -q -x`, without -l")
        seen = capture.parse(text, path)
        if self.seen:
            message = f"{self.name} has two captures of nvidia-smi"
            raise BadUsage.of("bad-usage", message, "give only the latest", Place(str(path)))
        self.seen = seen

    def without_nvidia_smi(self, expected: NodeSpec) -> list[Finding]:
        gpus = [Gpu(-1, f"{pci}.0", uuid=uuid) for pci, uuid in self.uuids.items()]
        facts = HardwareFacts(Nvml(), history=self.past or History())
        findings = list(xids.check(Subject(expected, facts, gpus, {})))
        if not self.runs and (expected.cards or expected.mig_pool):
            message = "a kernel log shows neither how many GPUs there are nor which"
            findings.append(found("not-judged", message, fix="also capture `nvidia-smi -q -x`"))
        return compare.for_node(self.name, expected, findings)


def findings_of(site: Site, files: Mapping[str, Sequence[Path]]) -> Iterator[Finding]:
    node_sets = list(expectations(site.config))
    expected = {node: identical.expected for identical in node_sets for node in identical.nodes}
    nodes = [_Node(name) for name in files]
    for node in nodes:
        for path in files[node.name]:
            node.read(path, expected[node.name])
        if not node.seen:
            yield from node.without_nvidia_smi(expected[node.name])
    captured = {n.name: n.seen._replace(history=n.past or History()) for n in nodes if n.seen}
    yield from hardware.compare_nodes(node_sets, captured)
    yield from saved_tests.findings_of(site, node_sets, {node.name: node.runs for node in nodes})
