"""What slurmctld runs on now, and how the model differs from that."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from clustergen import hostlist
from clustergen.host.spec.node_spec import NodeSpec
from clustergen.host.spec.observed import ControllerState, HostState, Observation
from clustergen.host.spec.slurm_state import NodeView
from clustergen.planning import by_hand, changes
from clustergen.planning.changes import Change
from clustergen.rendering.desired import Desired
from clustergen.rendering.jinja import BANNER
from clustergen.slurm.config import SlurmConfig, gres_amounts
from clustergen.slurm.differences import Difference, node_list_change, partition_list_change
from clustergen.slurm.keys import RELEASES, nearest_known
from clustergen.slurm.reader import read_config

CONF, DBD_CONF = "/etc/slurm/slurm.conf", "/etc/slurm/slurmdbd.conf"
HARDWARE = "/etc/clustergen/hardware.json"


class Running(NamedTuple):
    config: SlurmConfig
    changes: list[Change]
    live: SlurmConfig  # `config`, with what scontrol has changed in its partitions


def _hardware(texts: Mapping[str, str]) -> dict[str, NodeSpec]:
    return {
        node: NodeSpec.from_json(line["expected"])
        for line in json.loads(texts.get(HARDWARE, '{"lines": []}'))["lines"]
        for node in hostlist.expand(line["nodes"])
    }


def _exists(primary: HostState, controller: ControllerState) -> bool:
    # A stopped controller that was set up by hand may still have jobs in its saved state.
    is_handwritten = BANNER not in controller.texts.get(CONF, BANNER)
    return bool(primary.loaded.get("slurmctld") or is_handwritten or "slurmctld" in primary.running)


def _unlike_the_files(
    views: Mapping[str, NodeView], config: SlurmConfig, known: Sequence[Change]
) -> Iterator[Difference]:
    """What the running controller has that its files did not show, as after an edit by hand."""
    covered = {node for change in known for node in change.drain.nodes}
    added = {name for c in known if c.difference.key == "add" for name in c.difference.names}
    gone, changed = [], []
    for name, view in views.items():
        line = config.line_of.get(name)
        if name in covered or any("DYNAMIC" in flag for flag in view.flags):
            continue
        if line is None:
            gone.append(name)
        elif gres_amounts(view.gres.split(","), line) != gres_amounts(line.items("Gres"), line):
            changed.append(name)
    # scontrol does not list a FUTURE node, nor by default a cloud node that is off.
    lacking = [
        name
        for name, line in config.line_of.items()
        if line.text("State").upper() not in ("FUTURE", "CLOUD")
        if name not in views and name not in added
    ]
    text = f"{hostlist.fold(changed)}: Gres changes"
    for one in (
        node_list_change("remove", gone),
        node_list_change("add", lacking),
        Difference("node", "gres", text, tuple(changed), (("node", "gres"),)),
    ):
        if one.names:
            yield one._replace(text=f"{one.text} (slurmctld differs from its files)")


def _made_with_scontrol(
    controller: ControllerState, known: Sequence[Change], old: SlurmConfig, new: SlurmConfig
) -> list[Change]:
    """slurmctld forgets such a partition whenever it reads its files."""
    written = {partition.name for partition in new.partitions}
    written.update(name for change in known for name in change.drain.partitions)
    gone = (partition_list_change("remove", n) for n in controller.partitions if n not in written)
    return [
        changes.priced(one._replace(text=f"{one.text}, which was made with scontrol"), old, new)
        for one in gone
    ]


def running(desired: Desired, seen: Observation) -> Running | None:
    """None if there is no cluster yet.

    After an interrupted apply or an edit by hand, slurmctld may run on any of several sets of
    files. The model is then compared with each of them.
    """
    controller, primary, new = seen.controller, seen.hosts[desired.primary], desired.site.config
    sets = (controller.loaded_texts or {}, controller.texts, controller.written_texts)
    candidates = [texts for n, texts in enumerate(sets) if CONF in texts and texts not in sets[:n]]
    if not candidates or not _exists(primary, controller):
        return None
    release = primary.releases.get("slurmctld", new.release)
    state_hosts = (
        seen.hosts.get(host, HostState())
        for host in (*desired.groups["slurm_database"], desired.primary)
    )
    dbd = next(filter(None, (host.texts.get(DBD_CONF) for host in state_hosts)), None)
    hardware, configs = changes.declared_hardware(new), []
    found: dict[str, Change] = {}
    for texts in candidates:
        whole = {**texts, DBD_CONF: dbd} if dbd else texts
        old, _ = read_config(
            Path(CONF), release if nearest_known(release or "") in RELEASES else new.release, whole
        )
        if not new.topologies and BANNER not in texts.get("/etc/slurm/topology.yaml", ""):
            old.topologies.clear()  # the site keeps that file by hand, and it stays
        configs.append(old)
        for one in (*changes.of_files(old, new), *changes.of_cards(_hardware(texts), hardware)):
            found.setdefault(one.text, changes.priced(one, old, new))
    known = list(found.values())
    unlike = _unlike_the_files(controller.nodes, new, known) if controller.nodes else ()
    # Where slurmctld may run on any of several sets of files, it is about to read the new ones.
    edited = by_hand.differences(controller, configs[0]) if len(configs) == 1 else []
    others = (*unlike, *(one for one in edited if not _is_covered(one, known)))
    known += [changes.priced(one, configs[0], new) for one in others]
    known += _made_with_scontrol(controller, known, configs[0], new)
    return Running(configs[0], known, by_hand.as_it_runs(configs[0], edited))


def _is_covered(edit: Difference, known: Sequence[Change]) -> bool:
    """Whether the model changes that key too, or removes its node or partition."""
    differences = (change.difference for change in known)
    same = (d for d in differences if d.subject == edit.subject and d.key in (edit.key, "remove"))
    return {name for one in same for name in one.names}.issuperset(edit.names)


def behind(desired: Desired, seen: Observation, now: Running) -> list[Change]:
    """The cards of nodes that were away when the controller took the change."""
    new = desired.site.config
    covered = {node for change in now.changes for node in change.drain.nodes}
    told = {h: s.declaration for h, s in seen.hosts.items() if s.declaration and h not in covered}
    found = changes.of_cards(told, changes.declared_hardware(new))
    return [changes.priced(one, now.config, new) for one in found]
