"""Gres= against gres.conf, and both against Slurm's rules."""

import re
from collections import Counter
from collections.abc import Iterator

from clustergen import hostlist
from clustergen.findings import Finding, error, warning
from clustergen.slurm import gres
from clustergen.slurm.checks.effects import with_effect
from clustergen.slurm.config import NodeLine, Record, SlurmConfig


def gres_lists(config: SlurmConfig) -> Iterator[Finding]:
    types = config.settings.words("GresTypes")
    for line in config.nodes:
        place, names = line.place_of("Gres"), {entry.name.lower() for entry in line.gres}
        for name in sorted(names - types):
            message = f"{line.name} has {name}, which GresTypes does not list, so Slurm ignores it"
            yield error("gres-not-in-types", message, f"add {name} to GresTypes", place)
        for name in sorted(names):
            if len({bool(e.type) for e in line.gres if e.name.lower() == name}) > 1:
                message = f"{line.name} has {name} both with and without a type"
                yield with_effect(
                    error("gres-type-mixed", message, "give every one a type", place), name in types
                )
        for entry in line.gres:
            if entry.amount < 0:
                message = f"a {entry.name} count of {line.name} cannot be read"
                yield with_effect(
                    error("bad-value", message, "write name:type:count, as gpu:1g.5gb:7", place),
                    stops=False,
                )
            if entry.type and re.fullmatch(r"[0-9]+[kmgtp]?", entry.type.lower()):
                message = f"Slurm reads the type {entry.type} in a job's request as a count"
                yield error("gres-type-numeric", message, f"name it like rtx{entry.type}", place)
        yield from _shared(line, names, types)


def _shared(line: NodeLine, names: set[str], types: set[str]) -> Iterator[Finding]:
    shared, place = sorted(names.intersection(gres.SHARED)), line.place_of("Gres")
    if len(shared) > 1:
        message = f"{line.name} has both shards and MPS, and Slurm ties only one to the GPUs"
        yield error("gpu-sharing", message, "keep one", place)
    elif shared and "gpu" not in names:
        message = f"{line.name} has {shared[0]} but no GPU to share"
        yield with_effect(
            error("gpu-sharing", message, "declare its GPUs, or remove the sharing", place),
            shared[0] in types,
        )


def gres_records(config: SlurmConfig) -> Iterator[Finding]:
    if not config.gres:
        if line_with_gpus := next((line for line in config.nodes if line.amount("gpu")), None):
            message = "there is no gres.conf here, so each node needs its own, and none was checked"
            yield warning(
                "no-gres-conf",
                message,
                "copy one beside slurm.conf, or declare the GPUs",
                line_with_gpus.place_of("Gres"),
            )
        return
    for line, hosts, records in gres.by_node(config):
        where = hostlist.fold(hosts)
        if not line.amount("gpu"):
            continue
        gpus = gres.named(records, "gpu")
        for record in gpus:
            yield from _cores(config.release, line, record)
            yield from _links(record, line.amount("gpu"))
        if gres.autodetect(records):
            yield from _nested_types(line)
            yield from _undetected_instances(where, line, records)
        else:
            yield from _counts(where, line, gpus)
        yield from _restricted_cores(line, gpus, gres.autodetect(records))


def _counts(where: str, line: NodeLine, records: list[Record]) -> Iterator[Finding]:
    wanted: Counter[str] = Counter()
    for entry in line.gres:
        if entry.name.lower() == "gpu":
            wanted[(entry.type or "").lower()] += entry.amount
    usable = [r for r in records if gres.files(r) or "MultipleFiles" in r]
    for type_, count in wanted.items():
        found = sum(gres.amount(r) for r in usable if type_ in ("", r.text("Type").lower()))
        if found != count:
            effect = "the node is drained" if found < count else "the rest stay unused, unconfined"
            yield (error if found < count else warning)(
                "gres-count",
                f"{where} has {count} {type_ or 'GPUs'} in Gres= and {found} with a File in "
                f"gres.conf, so {effect}",
                "make the two agree in Type and count",
                line.place_of("Gres"),
            )


def _cores(release: str, line: NodeLine, record: Record) -> Iterator[Finding]:
    cores, layout, place = gres.cores(record), line.layout, record.place_of("Cores", "CPUs")
    size = layout.cores_per_socket
    if cores is None or max(cores, default=0) >= layout.cores:
        yield error(
            "gres-cores",
            f"a GPU of {line.name} is placed on cores outside its 0-{layout.cores - 1}",
            f"count cores, not threads, and sockets from 0: socket 0 is cores 0-{size - 1}",
            place,
        )
        return
    sockets = {core // size for core in cores}
    partial = len(cores) != len(sockets) * size
    several = 1 < len(sockets) < layout.sockets
    if (partial and release >= "24.11") or (several and release >= "25.11"):
        yield error(
            "gres-cores",
            f"a GPU of {line.name} is not on exactly one whole socket (socket 0 is cores "
            f"0-{size - 1}), so Slurm {release} drains the node",
            "give a whole socket; for smaller domains, declare each as a socket and set "
            "SlurmdParameters=l3cache_as_socket or numa_node_as_socket",
            place,
        )


def _links(record: Record, gpus: int) -> Iterator[Finding]:
    links = record.items("Links") or record.items("Link")
    valid = all(link == "-1" or (link.isdigit() and int(link[:5]) < 1024) for link in links)
    if links and not (valid and links.count("-1") == 1 and len(links) <= gpus):
        yield error(
            "gres-links",
            f"Links={','.join(links)} does not describe one of {gpus} GPUs",
            "give one link count for each GPU, and -1 for the GPU itself",
            record.place_of("Links", "Link"),
        )


def _undetected_instances(where: str, line: NodeLine, records: list[Record]) -> Iterator[Finding]:
    listed = {r.text("Type").lower() for r in records if gres.files(r) or "MultipleFiles" in r}
    types = (entry.type.lower() for entry in line.gres if entry.type)
    profiles = [one for one in types if re.search(r"[0-9]g\.[0-9]+gb", one) and one not in listed]
    if profiles and gres.autodetect(records) == "nvidia":
        yield error(
            "gres-count",
            f"AutoDetect=nvidia detects no MIG instance, so {where} registers no {profiles[0]} "
            "and is drained",
            "use AutoDetect=nvml",
            line.place_of("Gres"),
        )


def _nested_types(line: NodeLine) -> Iterator[Finding]:
    types = sorted({e.type.lower() for e in line.gres if e.type and e.name.lower() == "gpu"})
    for short, long in ((a, b) for a in types for b in types if a != b and a in b):
        yield warning(
            "gres-type-nested",
            f"AutoDetect matches types by substring, so on {line.name} {short} can claim a {long}",
            "turn detection off for these nodes, or choose types that do not contain each other",
            line.place_of("Gres"),
        )


def _restricted_cores(line: NodeLine, records: list[Record], detected: str) -> Iterator[Finding]:
    each = line.number("RestrictedCoresPerGPU")
    if not each or detected:
        return
    place = line.place_of("RestrictedCoresPerGPU")
    gpus_on: Counter[frozenset[int]] = Counter()
    for record in records:
        gpus_on[frozenset(gres.cores(record) or ())] += gres.amount(record)
    if frozenset() in gpus_on:
        message = f"Slurm cannot keep cores for the GPUs of {line.name} without their placement"
        yield error("gpu-cores-reserve", message, "give every GPU its socket", place)
    elif any(each * gpus > len(cores) for cores, gpus in gpus_on.items()):
        message = f"{each} cores for each GPU are more than a socket of {line.name} has"
        yield error("gpu-cores-reserve", message, "lower the number", place)


def gres_conf_names(config: SlurmConfig) -> Iterator[Finding]:
    types = config.settings.words("GresTypes")
    lacking = {name: {line for line in config.nodes if not line.amount(name)} for name in types}
    for record in config.gres:
        name, place = record.text("Name").lower(), record.head.place
        hosts = record.hostlist("NodeName")
        unknown = [host for host in hosts if host not in config.line_of]
        if unknown and not config.has_dynamic_nodes:
            message = f"gres.conf has a line for {hostlist.fold(unknown)}, which is not a node"
            yield warning("gres-unused", message, "remove it, or correct the name", place)
        if name and name not in types:
            message = f"gres.conf lists {name}, which GresTypes does not, so Slurm ignores it"
            yield warning("gres-unused", message, f"add {name} to GresTypes", place)
        elif name and (idle := [h for h in hosts if config.line_of.get(h) in lacking[name]]):
            message = f"gres.conf gives {hostlist.fold(idle)} a {name}, which its Gres= lacks"
            yield warning("gres-unused", message, "add it to Gres=, or remove the line", place)


def confinement(config: SlurmConfig) -> Iterator[Finding]:
    confined = "cgroup" in config.settings.text("TaskPlugin")
    confined &= config.cgroup.text("CgroupPlugin") != "disabled"
    if any(line.amount("gpu") for line in config.nodes) and not (
        confined and config.cgroup.is_on("ConstrainDevices")
    ):
        yield warning(
            "gpus-not-confined",
            "any job can use every GPU of its node, whatever it asked for",
            "list task/cgroup in TaskPlugin and set ConstrainDevices=yes in cgroup.conf",
            config.cgroup.place_of("ConstrainDevices") or config.place_of("TaskPlugin"),
        )


CHECKS = (gres_lists, gres_records, gres_conf_names, confinement)
