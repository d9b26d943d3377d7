"""`history --bundle`: the cards' identities and faults, and the evidence that their nodes saved."""

import base64
import gzip
import io
import json
import math
import tarfile
import time
import zlib
from collections.abc import Iterator, Mapping

from clustergen.findings import Finding, warning
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.host.repair import evidence
from clustergen.host.spec.events import Kind
from clustergen.host.spec.repairs import ORDERS
from clustergen.host.wire import call
from clustergen.model.loader import Site
from clustergen.reports import history_output
from clustergen.reports.history import History, Selection

_SLACK_SECONDS = 600  # a node can save its evidence before the controller has heard of the fault
_SSH_SECONDS = 120
_FILES = ("node.json", "kernel.log", "nvidia-smi-q.txt", "nvidia-bug-report.log")


def spans_of(history: History, chosen: Selection) -> dict[str, list[tuple[float, float]]]:
    """By node, the times from which evidence is wanted: for a card, while it had a fault there."""
    if chosen.nodes:
        return {node: [(0, 2**35)] for node in chosen.nodes if history.nodes[node].failures}
    spans: dict[str, list[tuple[float, float]]] = {}
    ends: dict[tuple[str, str], float] = {}
    for event in reversed(chosen.events):
        if event.kind in (Kind.FAULT_GONE, Kind.CARD_LEFT):
            ends[event.node, event.code] = event.at
        elif event.kind is Kind.FAULT:
            end = min(ends.get((event.node, code), math.inf) for code in (event.code, ""))
            spans.setdefault(event.node, []).append((event.at - _SLACK_SECONDS, min(end, 2**35)))
    return spans


def _summary(history: History, chosen: Selection) -> Iterator[str]:
    """A reason for a drain is left out, as it can name a user."""
    for name in chosen.cards:
        yield from history_output.card_lines(history.cards[name])
    events = [
        event
        for event in chosen.events
        if event.kind not in (Kind.OUT, Kind.BACK)
        if event.kind is not Kind.REPAIR or event.code in ORDERS
    ]
    yield from ("", f"Times are in {time.strftime('%Z')}.")
    yield from history_output.event_lines(events, history)


def _unpacked(node: str, saved: Mapping[int, str], findings: list[Finding]) -> dict[str, str]:
    files: dict[str, str] = {}
    for at, packed in saved.items():
        folder = f"{node}/{time.strftime('%Y-%m-%dT%H%M%S', time.localtime(at))}"
        try:
            texts = json.loads(gzip.decompress(base64.b64decode(packed)))
            files |= {f"{folder}/{name}": str(texts[name]) for name in _FILES if name in texts}
        except (ValueError, OSError, EOFError, zlib.error):
            message = f"the evidence {at}.json.gz is damaged, and was left out"
            findings.append(warning("history-damaged", message, "none is needed", nodes=[node]))
    return files


def _archive(files: Mapping[str, str], now: int) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            content = text.encode(errors="replace")
            member = tarfile.TarInfo(f"gpu-evidence/{name}")
            member.size, member.mtime = len(content), now
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def bundle(site: Site, history: History, chosen: Selection) -> tuple[bytes, list[Finding]]:
    files = {"history.txt": "\n".join(_summary(history, chosen)).lstrip() + "\n"}
    spans, exceptions = spans_of(history, chosen), site.cluster.exceptions
    down = {node for node, exception in exceptions.items() if exception.down}
    asked = [node for node in spans if node in site.config.line_of and node not in down]
    requests = {node: call(evidence.packed, spans[node]) for node in asked}
    outcomes, findings = ask(Connection.to(site.cluster), requests, _SSH_SECONDS), list[Finding]()
    for node in spans:
        outcome = outcomes.get(node)
        if isinstance(outcome, Reply) and outcome.answer:
            files |= _unpacked(node, outcome.answer, findings)
            continue
        why, fix = "cannot be reached", "write the bundle again when the node is up"
        if isinstance(outcome, Reply):
            why = "has saved none"
            fix = "a node saves it once it is drained and its jobs have ended; a reinstall loses it"
        message = f"the bundle has the history and no further evidence, as the node {why}"
        findings.append(warning("no-evidence", message, fix, nodes=[node]))
    return _archive(files, history.now), findings
