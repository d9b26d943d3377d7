"""From hand-written files to a SlurmConfig, as Slurm would read them."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from clustergen import hostlist
from clustergen.findings import Finding, Place, Refused, Severity, error, warning
from clustergen.slurm import keys, topology_yaml
from clustergen.slurm.checks import values
from clustergen.slurm.checks.rules import needed_files
from clustergen.slurm.config import NodeLine, Record, Setting, Settings, SlurmConfig
from clustergen.slurm.syntax import Lines, Texts

USUAL_RELEASE = "24.11"
# Where a line has both spellings, Slurm reads these and ignores the other.
_PREFERRED = {"feature", "oversubscribe"}


# Slurm accepts these on a DEFAULT line, and gives them to no line below it.
_NOT_INHERITED = {
    "node": {"GresConf"},
    "partition": {
        "DisableRootJobs", "ExclusiveTopo", "ExclusiveUser", "PowerDownOnIdle",
        "SelectTypeParameters", "SuspendTime",
    },
}  # fmt: skip
_NO_DEFAULTS = ("BcastAddr", "NodeAddr", "NodeHostname")


class _Assembly:
    def __init__(self, path: Path, texts: Texts | None) -> None:
        self.lines = Lines(path.parent, texts)
        self.findings = self.lines.findings
        self.config = SlurmConfig(USUAL_RELEASE, Place(str(path), 1))
        self.defaults = {"node": Settings(), "partition": Settings()}
        self.node_count = 0
        self.has_default_cpus = False

    def normal(self, kind: str, setting: Setting) -> Setting:
        """With the key's usual spelling, and a number as Slurm reads it."""
        key = keys.find(kind, setting.key) or (
            keys.find("slurm.conf", setting.key) if not kind.endswith(".conf") else None
        )
        if not key:
            return setting
        value = (
            setting.value.replace("crypto", "cred") if key.name == "CryptoType" else setting.value
        )
        if key.type.startswith("uint") and not (value.isdigit() and value[0] != "0"):
            if re.fullmatch(r"0[0-7]{1,20}", value) and int(value, 8) != int(value):
                message = f"Slurm reads {key.name}={value} as octal: {int(value, 8)}"
                self.findings.append(
                    warning("octal-number", message, "remove the 0", setting.place)
                )
            number = re.fullmatch(
                r"(0[0-7]{0,20}|0x[0-9a-f]{1,16}|[1-9][0-9]{0,19})(k?)",
                value.lower().removeprefix("+"),
            )
            if number and not (number[2] and key.type == "uint16"):
                base = 16 if "x" in number[1] else 8 if number[1][0] == "0" else 10
                value = str(int(number[1], base) * (1024 if number[2] else 1))
        return Setting(keys.ALIASES.get(kind, {}).get(key.name, key.name), value, setting.place)

    def _own(self, kind: str, pairs: list[Setting]) -> list[Setting]:
        ordered = sorted(pairs[1:], key=lambda pair: pair.key.lower() in _PREFERRED)
        written = {pair.key.lower() for pair in pairs}
        self.has_default_cpus |= pairs[0].value.upper() == "DEFAULT" and "cpus" in written
        if "cpus" in written or self.has_default_cpus:  # which beats Procs, wherever that stands
            ordered = [pair for pair in ordered if pair.key.lower() != "procs"]
        return [self.normal(kind, pair) for pair in ordered]

    def _record(self, kind: str, record: Record, pairs: list[Setting]) -> bool:
        """Fills the record, unless the line is a DEFAULT: those add up, for the lines below."""
        own = self._own(kind, pairs)
        if pairs[0].value.upper() == "DEFAULT":
            for setting in own:
                self.config.defaults.append((kind, setting))
                if setting.key in _NO_DEFAULTS:
                    message = f"Slurm stops on {setting.key} in a DEFAULT line"
                    fix = "set it on each node's line"
                    self.findings.append(error("slurm-syntax", message, fix, setting.place))
                elif setting.key in _NOT_INHERITED[kind]:
                    message = f"Slurm does not take {setting.key} from a DEFAULT line"
                    fix = "set it on each line that should have it"
                    self.findings.append(warning("default-ignored", message, fix, setting.place))
                else:
                    self.defaults[kind].put(setting)
            return False
        for setting in (self.normal(kind, pairs[0]), *own):
            record.add(setting)
        for setting in self.defaults[kind]:
            if setting.key not in record:
                record.add(setting)
        return True

    def _node(self, pairs: list[Setting]) -> None:
        if self._record("node", line := NodeLine(), pairs):
            self.config.nodes.append(line)
            self.node_count += len(line.hosts)
        if self.node_count > hostlist.MAX_HOSTS:
            message = f"there are over {hostlist.MAX_HOSTS:,} nodes, Slurm's limit"
            raise Refused.of("too-large", message, "check the ranges", pairs[0].place)

    def slurm_conf(self, path: Path) -> None:
        config = self.config
        listed = {
            "nodeset": config.node_sets,
            "downnodes": config.down,
            "poweraction": config.power_actions,
        }
        for pairs in self.lines.of(path):
            head = pairs[0].key.lower()
            if head == "nodename":
                self._node(pairs)
            elif head == "partitionname":
                if self._record("partition", record := Record(), pairs):
                    config.partitions.append(record)
            elif head in listed:
                listed[head].append(Record(self.normal(head, pair) for pair in pairs))
            else:
                self.settings(
                    "slurm.conf", config.settings, [pairs[:1] if head == "frontendname" else pairs]
                )

    def settings(self, kind: str, into: Settings, lines: Iterable[list[Setting]]) -> None:
        for pairs in lines:
            for pair in pairs[: 1 if pairs[0].key.lower() in keys.SECRET_KEYS else None]:
                into.add(self.normal(kind, pair))
            if len(pairs) > 1:
                message = f"another key follows {pairs[0].key} on its line, and Slurm stops on it"
                self.findings.append(
                    error("slurm-syntax", message, "give each its own line", pairs[1].place)
                )

    def beside(self, name: str) -> list[list[Setting]]:
        path = self.lines.home / name
        try:
            return list(self.lines.of(path, self.config.place))
        except Refused as refusal:
            if refusal.findings[0].code != "unreadable-file":
                raise
            if self.lines.exists(path):
                self.findings.append(refusal.findings[0]._replace(severity=Severity.WARNING))
            return []

    def text(self, name: str) -> str | None:
        """Of a file beside slurm.conf, if it is there. One that cannot be read is empty."""
        path = self.lines.home / name
        try:
            return self.lines.read(path, self.config.place) if self.lines.exists(path) else None
        except Refused as refusal:
            self.findings.append(refusal.findings[0]._replace(severity=Severity.WARNING))
            return ""

    def records(self, name: str) -> list[Record]:
        return [Record(self.normal(name, pair) for pair in pairs) for pairs in self.beside(name)]

    def topology(self) -> None:
        """What is wrong in a file that Slurm does not read is no finding."""
        config, name = self.config, "topology.yaml"
        if (text := self.text(name)) is not None:
            place = Place(str(self.lines.home / name), 1)
            config.topologies, findings = topology_yaml.read(text, place.file)
            if config.release < "25.05":
                message = f"Slurm {config.release} does not read {name}, which came with 25.05"
                findings = [warning("topology", message, "use topology.conf", place)]
            self.findings += findings
        before = len(self.findings)
        config.topology += self.records("topology.conf")
        if not config.reads_topology_conf:
            del self.findings[before:]


def _fitting_release(config: SlurmConfig, releases: Sequence[str]) -> str:
    """The first, unless the keys suit another better."""

    def misfits(release: str) -> int:
        trial = SlurmConfig(
            release,
            None,
            config.settings,
            config.nodes[:20],
            config.partitions[:20],
            cgroup=config.cgroup,
            dbd=config.dbd,
            power_actions=config.power_actions,
        )
        return sum(finding.severity == Severity.ERROR for finding in values.every_setting(trial))

    return min(releases, key=misfits) if misfits(releases[0]) else releases[0]


def read_config(
    path: Path, release: str | None, texts: Texts | None = None
) -> tuple[SlurmConfig, list[Finding]]:
    """slurm.conf and the files beside it. The findings are those of syntax alone."""
    work = _Assembly(path, texts)
    config = work.config
    work.slurm_conf(path)
    work.settings("cgroup.conf", config.cgroup, work.beside("cgroup.conf"))
    work.settings("slurmdbd.conf", config.dbd, work.beside("slurmdbd.conf"))
    config.gres += work.records("gres.conf")
    has_yaml = work.lines.exists(path.with_name("topology.yaml"))
    releases = [r for r in (USUAL_RELEASE, *keys.RELEASES) if r >= "25.05" or not has_yaml]
    config.release = release or _fitting_release(config, releases)
    work.topology()
    needed = ((name, work.text(name)) for _, name in needed_files(config))
    config.other_files = {name: text for name, text in needed if text is not None}
    return config, work.findings
