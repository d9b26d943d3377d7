"""hardware.json: what each node is declared to be, in one file that is the same on every host."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Json, Refused
from clustergen.host.core.text_files import read_file
from clustergen.host.spec.node_spec import NodeSpec

PATH = "/etc/clustergen/hardware.json"


class Declared(NamedTuple):
    node: str
    expected: NodeSpec
    health: str  # drain, report or off
    own_check: str | None  # the site's health check
    conf_server: str | None  # in configless mode

    def use_conf_server(self) -> None:
        """So that Slurm's commands work on a configless node whose slurmd is not running."""
        if self.conf_server:
            os.environ["SLURM_CONF_SERVER"] = self.conf_server


def _read() -> Json:
    try:
        return dict(json.loads(read_file(PATH)))
    except ValueError:  # absent or damaged
        return {"lines": []}


def own_prologs() -> list[str]:
    """The site's, where Slurm's Prolog is ours."""
    return list(_read().get("own_prologs", ()))


def for_this_host() -> Declared:
    data = _read()
    node, hostname = os.environ.get("SLURMD_NODENAME"), os.uname().nodename
    for line in data["lines"]:
        names = hostlist.expand(line["nodes"])
        by = names if node else hostlist.expand(line["hostnames"])
        wanted = next(
            (n for n in (node or hostname, node or hostname.partition(".")[0]) if n in by), None
        )
        if wanted:
            expected, rest = NodeSpec.from_json(line["expected"]), Declared._fields[2:]
            return Declared(names[by.index(wanted)], expected, *(data[key] for key in rest))
    message = f"{node or hostname} is not a declared compute node"
    raise Refused.of("unknown-node", message, "run `clustergen apply`")
