"""clustergen-node: the bundle's commands. Each takes a JSON object and prints one.

A command imports what it needs when it runs, which keeps the health check quick to start.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

from clustergen.findings import Refused, has_errors

Json = dict[str, Any]


def _log(lines: Sequence[str]) -> Json:
    import syslog

    syslog.openlog("clustergen")
    for line in lines:
        syslog.syslog(syslog.LOG_WARNING, line)
    return {"log": lines}


def _health(request: Json) -> Json:
    from clustergen.node import declaration, health

    return _log(health.check_with_the_sites(declaration.for_this_host()))


def _prepare(request: Json) -> Json:
    """With a check of its own: slurmd exits on a missing device before it would run one."""
    from clustergen.node import declaration, health, prepare

    declared = declaration.for_this_host()
    return _log([*prepare.prepare(declared.expected), *health.check(declared)])


def _probe(request: Json) -> Json:
    from clustergen.node import machine, membership, scontrol

    seen = machine.probe(request["timeout"], request.get("nvswitch", False))
    member = membership.read(request["slurm_user"], request["peers"])
    reply: Json = {"seen": seen.to_json(), "membership": member._asdict()}
    if request.get("controller") and member.has_slurm:
        views = scontrol.nodes(timeout=request["timeout"])
        reply["nodes"] = views and {name: view._asdict() for name, view in views.items()}
        reply["settings"] = views and scontrol.settings(request["timeout"])
    return {**reply, "time": time.time()}


def _unmunge(request: Json) -> Json:
    from clustergen.node import membership

    return {"rejected": membership.rejected(request["credentials"])}


def _validate(request: Json) -> Json:
    from clustergen.node import compare, declaration, machine

    declared = declaration.for_this_host(request.get("hardware"), request.get("node"))
    seen = machine.probe(request.get("timeout", 20), declared.expected.nvswitch)
    findings = compare.compare(declared.node, declared.expected, seen, time.strftime("%Y-%m-%d"))
    if has_errors(findings):
        raise Refused(*findings)
    return {"findings": [finding.to_json() for finding in findings]}


def _driver(request: Json) -> Json:
    from clustergen.node import nvml

    state = nvml.read(60)
    return {"present": state.error != "LibraryNotFound", "error": state.error}


def _plugins(request: Json) -> Json:
    from clustergen.node import membership

    return {"missing": [name for name in request["names"] if not membership.has_plugin(name)]}


def _install(request: Json) -> Json:
    from pathlib import Path

    from clustergen.node import install

    return {"changed": install.install(Path(sys.argv[0]))}


def _hosts_file(request: Json) -> Json:
    from pathlib import Path

    from clustergen.node import hosts_file

    path, block = Path("/etc/hosts"), Path("/etc/clustergen/hosts").read_text()
    before = path.read_text(errors="surrogateescape")
    after = hosts_file.updated(before, block, request["hostname"])
    if after != before:  # written in place: in a container the file is a mount point
        Path("/etc/hosts.before-clustergen").write_text(before, errors="surrogateescape")
        path.write_text(after, errors="surrogateescape")
    return {"changed": after != before}


def _stale(request: Json) -> Json:
    from clustergen.node import daemons

    return {"stale": daemons.is_stale(request["unit"], request["files"])}


def _await(request: Json) -> Json:
    from clustergen.node import daemons

    daemons.await_answer(request["unit"], request["files"])
    return {}


def _await_nodes(request: Json) -> Json:
    from clustergen.node import daemons

    daemons.await_nodes(request["nodes"])
    return {}


def _guard(request: Json) -> Json:
    from clustergen.node import daemons

    daemons.guard(request["digests"])
    return {}


def _accounts(request: Json) -> Json:
    from pathlib import Path

    from clustergen.node import accounts, ledger

    wanted = ledger.Ledger.from_json(json.loads(Path("/etc/clustergen/accounts.json").read_text()))
    changes, findings = accounts.reconcile(wanted, request["early"], request["dry_run"])
    return {"changes": list(map(str, changes)), "findings": [f.to_json() for f in findings]}


def _receipt(request: Json) -> Json:
    from clustergen.node import receipts

    return {"changed": receipts.record(**request)}


COMMANDS: dict[str, Callable[[Json], Json]] = {
    "accounts": _accounts,
    "await": _await,
    "await-nodes": _await_nodes,
    "driver": _driver,
    "guard": _guard,
    "health": _health,
    "hosts-file": _hosts_file,
    "install": _install,
    "plugins": _plugins,
    "prepare": _prepare,
    "probe": _probe,
    "receipt": _receipt,
    "stale": _stale,
    "unmunge": _unmunge,
    "validate": _validate,
}


def main(arguments: Sequence[str]) -> int:
    """`COMMAND [JSON]`, where a JSON of - is read from standard input."""
    if not arguments or arguments[0] not in COMMANDS:
        print(f"usage: clustergen-node {'|'.join(COMMANDS)} [JSON|-]", file=sys.stderr)
        return 2
    text = arguments[1] if len(arguments) > 1 else "{}"
    try:
        reply = COMMANDS[arguments[0]](json.loads(sys.stdin.read() if text == "-" else text))
    except Refused as refusal:
        print(json.dumps({"findings": [finding.to_json() for finding in refusal.findings]}))
        print(refusal, file=sys.stderr)
        return 1
    print(json.dumps(reply))
    return 0
