"""The lines of gres.conf that one node reads, against each other."""

from collections import Counter
from collections.abc import Iterator

from clustergen import hostlist
from clustergen.findings import Finding, error, warning
from clustergen.slurm import gres
from clustergen.slurm.checks.effects import fatal, with_effect
from clustergen.slurm.config import NodeLine, Record, SlurmConfig

_VARIABLES = {"nvidia_gpu_env", "amd_gpu_env", "intel_gpu_env", "opencl_env", "no_gpu_env"}


def first_keys(config: SlurmConfig) -> Iterator[Finding]:
    for record in config.gres:
        is_alone = record.head.key == "AutoDetect" and len(list(record)) == 1
        if record.head.key not in ("Name", "NodeName") and not is_alone:
            message = f"this line starts with {record.head.key}, and slurmd stops on it"
            fix = "start it with NodeName or Name, and give a global AutoDetect its own line"
            yield error("slurm-syntax", message, fix, record.head.place)


def each_node(config: SlurmConfig) -> Iterator[Finding]:
    types = config.settings.words("GresTypes")
    for line, hosts, records in gres.by_node(config) if config.gres else ():
        where = hostlist.fold(hosts)
        for name in sorted({record.text("Name").lower() for record in records} - {""}):
            yield from _files(where, line, name, gres.named(records, name), name in types)
        yield from _flags(where, records)
        yield from _detection(config.release, where, line, records)
        yield from _shared_files(where, records)


def _repeated(files: list[str]) -> list[str]:
    return [file for file, count in Counter(files).items() if count > 1]


def _files(
    where: str, line: NodeLine, name: str, records: list[Record], is_listed: bool
) -> Iterator[Finding]:
    place = records[-1].place_of("File")
    with_file = {bool(gres.files(record)) or "MultipleFiles" in record for record in records}
    if repeated := _repeated([file for record in records for file in gres.files(record)]):
        # slurmd first drops the devices that the node's Gres= has no use for.
        types = {(entry.type or "").lower() for entry in line.gres if entry.name.lower() == name}
        typed = (record for record in records if types & {"", record.text("Type").lower()})
        used = (record for record in typed if "countonly" not in record.words("Flags"))
        kept = [file for record in used for file in gres.files(record)][: line.amount(name)]
        message = f"{hostlist.fold(repeated)} is given to more than one {name} of {where}"
        yield with_effect(
            error("gres-file-repeated", message, "give each device once", place),
            is_listed and bool(_repeated(kept)),
        )
    alike = [record for record in records if "Type" not in record or name in gres.SHARED]
    if len(with_file) > 1:
        message = f"only some {name} records of {where} have a File"
        yield with_effect(error("gres-file-mixed", message, "give each a File", place), is_listed)
    elif with_file == {False} and len(alike) > 1:
        message = f"{where} has several {name} records with no File or Type"
        yield with_effect(
            error("gres-file-repeated", message, "keep one, or give each a File", place), is_listed
        )
    if len({"Type" in record for record in records}) > 1:
        message = f"only some {name} records of {where} have a Type"
        yield with_effect(
            error("gres-type-mixed", message, "give every one a type", place), is_listed
        )
    for record in records:
        files = gres.files(record)
        # A Count that cannot be read also comes back as 0, and has a rule of its own.
        is_read = gres.amount(record) or record.number("Count") == 0
        if files and name not in gres.SHARED and is_read and gres.amount(record) != len(files):
            message = f"Count={record.text('Count')} but File names {len(files)}; slurmd stops"
            yield fatal(error("gres-count", message, "remove Count", record.place_of("Count")))


def _flags(where: str, records: list[Record]) -> Iterator[Finding]:
    """A line that sets no variables takes the Flags of the line above, or else the defaults."""
    name, above = "", set[str]()
    for record in (record for record in records if "Name" in record):
        flags, own = record.words("Flags"), record.text("Name").lower()
        if flags & _VARIABLES:
            if own == name and flags != above:
                message = (
                    f"the {own} lines of {where} differ in their Flags, and slurmd stops on it"
                )
                fix = "give each the same Flags"
                yield error("gres-flags", message, fix, record.place_of("Flags"))
            name, above = own, flags
        elif own == "gpu" and (own != name or flags):
            name, above = own, {"default"}


def _detection(
    release: str, where: str, line: NodeLine, records: list[Record]
) -> Iterator[Finding]:
    lines = [record for record in records if "AutoDetect" in record]
    own = [record for record in lines if "NodeName" in record]
    if len({record.text("AutoDetect").lower() for record in own}) > 1:
        message = f"{where} has two values of AutoDetect, and slurmd stops on it"
        yield fatal(error("conflicting-keys", message, "keep one", own[-1].place_of("AutoDetect")))
    elif len({record.text("AutoDetect").lower() for record in lines if record not in own}) > 1:
        message = "AutoDetect is set twice, and Slurm keeps only the last"
        yield warning("repeated-key", message, "keep one", lines[-1].place_of("AutoDetect"))
    if release == "22.05" and line.text("State").upper() == "CLOUD" and gres.autodetect(records):
        message = f"Slurm {release} stops on AutoDetect for the cloud node {where}"
        fix = "list its devices with File"
        yield fatal(error("conflicting-keys", message, fix, lines[-1].place_of("AutoDetect")))


def _shared_files(where: str, records: list[Record]) -> Iterator[Finding]:
    gpus = {file for record in gres.named(records, "gpu") for file in gres.files(record)}
    for name in gres.SHARED if gpus and not gres.autodetect(records) else ():
        for record in gres.named(records, name):
            if others := [file for file in gres.files(record) if file not in gpus]:
                yield warning(
                    "gpu-sharing",
                    f"{hostlist.fold(others)} is no GPU of {where}, so Slurm discards its {name}",
                    "give the File of one of the node's gpu lines",
                    record.place_of("File"),
                )


CHECKS = (first_keys, each_node)
