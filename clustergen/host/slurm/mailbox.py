"""Carries a node's report to the controller, at the end of the node's Comment in Slurm.

The controller answers with a receipt, which the node removes. An admin's own comment stays.
"""

from __future__ import annotations

import base64
import json
import re
import zlib
from typing import NamedTuple

from clustergen.host.core.programs import Result, run
from clustergen.host.slurm import scontrol
from clustergen.host.spec.node_reports import Report

_LETTER = r" ?\[clustergen (?:report (\w+) ([\w-]+)|received (\w+))\]"


class Mailbox(NamedTuple):
    comment: str = ""  # the admin's
    posted: str = ""  # the digest of the report that waits
    packed: str = ""  # that report
    received: str = ""  # the digest of the report that the controller has taken

    @property
    def report(self) -> Report | None:
        try:
            text = zlib.decompress(base64.urlsafe_b64decode(f"{self.packed}=="))
            return Report.from_json(json.loads(text))
        except (ValueError, TypeError, KeyError, zlib.error):
            return None


def digest_of(report: Report) -> str:
    """The kernel's lines are left out, as a broken card can add some every second."""
    return f"{zlib.crc32(json.dumps(report._replace(kernel_lines=())).encode()):08x}"


def parse(shown: str) -> dict[str, Mailbox]:
    """Of `scontrol show node`."""
    boxes = {}
    for block in scontrol.node_blocks(shown):
        found = re.search(r"(?ms)^   Comment=(.*?)\n(?=   \w+=|\n|\Z)", block)
        text = found[1] if found and found[1] != "(null)" else ""
        letter = re.search(_LETTER, text)
        name = block.split(maxsplit=1)[0].removeprefix("NodeName=")
        boxes[name] = Mailbox(re.sub(_LETTER, "", text), *(letter.groups("") if letter else ()))
    return boxes


def _write(node: str, box: Mailbox, letter: str) -> Result:
    comment = " ".join(filter(None, (box.comment, letter)))
    return run("scontrol", "update", f"nodename={node}", f"comment={comment}", timeout=20)


def post(node: str, box: Mailbox, report: Report) -> Result:
    packed = base64.urlsafe_b64encode(zlib.compress(json.dumps(report._asdict()).encode()))
    return _write(
        node, box, f"[clustergen report {digest_of(report)} {packed.decode().strip('=')}]"
    )


def confirm(node: str, box: Mailbox) -> Result:
    return _write(node, box, f"[clustergen received {box.posted}]")


def clear(node: str, box: Mailbox) -> Result:
    return _write(node, box, "")
