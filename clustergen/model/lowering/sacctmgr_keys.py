"""`conf:` of an account, a member or a QOS, with each value as `sacctmgr show` prints it."""

import re
from collections.abc import Callable
from typing import NamedTuple

from clustergen.findings import did_you_mean
from clustergen.host.spec.associations import Kind, Values
from clustergen.model import values as v
from clustergen.slurm.times import UNLIMITED, format_time, parse_time

QOS_FLAGS = dict.fromkeys(
    (
        *("DenyOnLimit", "EnforceUsageThreshold", "NoDecay", "NoReserve", "OverPartQOS"),
        *("PartitionMaxNodes", "PartitionMinNodes", "PartitionTimeLimit", "RequiresReservation"),
        "UsageFactorSafe",
    ),
    "",
) | {"Relative": "23.11"}  # with the first release that has it


def _count(text: str) -> str:
    if not (text.isascii() and text.isdigit() and len(text) < 11 and int(text) <= v.MAX_WHOLE):
        raise v.Mistake(f"{v.shown(text)} is not a count", f"write 0 to {v.MAX_WHOLE}")
    return str(int(text))


def _share(text: str) -> str:
    return "parent" if text.lower() == "parent" else _count(text)


def _factor(text: str) -> str:
    return f"{v.weight(text):.6f}"


def _seconds(text: str) -> int:
    seconds = parse_time(text)
    return v.Duration.parse(text) if seconds is None or seconds > v.MAX_WHOLE else seconds


def _time(text: str) -> str:
    return "" if _seconds(text) == UNLIMITED else format_time(_seconds(text))


def _minutes(text: str) -> str:
    return _time(text) and format_time(-(-_seconds(text) // 60) * 60)


def _grace(text: str) -> str:
    """sacctmgr takes a plain number as seconds here."""
    return format_time(int(_count(text))) if text.isdigit() else _time(text)


def _among(*words: str) -> Callable[[str], str]:
    def spelled(text: str) -> str:
        known = {word.lower(): word for word in words}
        items = [item.strip() for item in text.split(",")]
        for item in (item for item in items if item.lower() not in known):
            fix = did_you_mean(item, words, f"use {', '.join(words)}")
            raise v.Mistake(f"{v.shown(item)} is not known", fix)
        return ",".join(sorted({known[item.lower()] for item in items}))

    return spelled


def _level(text: str) -> str:
    return _among("None", "Operator", "Administrator")(
        re.sub("(?i)^admin$|,", "Administrator", text)
    )


def _names(text: str, signs: str = "") -> str:
    names = sorted({name.strip().lower() for name in text.split(",")})
    for name in (
        name for name in names if not re.fullmatch(signs + v.DATABASE_NAME, name, re.ASCII)
    ):
        raise v.Mistake(f"{v.shown(name)} is not the name of a QOS", "name one under qos")
    return ",".join(names)


def _one_name(text: str) -> str:
    if "," in text:
        raise v.Mistake("lists several, and the key takes one", "keep one")
    return _names(text)


def _text(text: str) -> str:
    if odd := re.search("[|'\"`\\\\]", v.line(text)):
        raise v.Mistake(f"holds {odd[0]}, which sacctmgr would not keep", "remove that character")
    return text


def _amounts(field: str, text: str) -> Values:
    values = {}
    for item in text.split(","):
        name, equals, amount = (part.strip() for part in item.partition("="))
        if not (equals and re.fullmatch(r"\w[\w/:.@-]*", name, re.ASCII)):
            raise v.Mistake(f"{v.shown(item)} is no amount", "write it like cpu=64,gres/gpu=8")
        is_size = name.lower() == "mem" and not amount.isdigit()
        values[f"{field} {name.lower()}"] = (
            str(int(v.Mebibytes.parse(amount))) if is_size else _count(amount)
        )
    return values


class SacctmgrKey(NamedTuple):
    field: str  # as `sacctmgr show` calls it
    kinds: str
    shown: Callable[[str], str] | None  # None: a list of amounts
    aliases: str = ""
    since: str = ""

    def values(self, text: str) -> Values:
        return {self.field: self.shown(text)} if self.shown else _amounts(self.field, text)


_ALL, _BOTH, _QOS = "account user qos", "account user", "qos"
KEYS = [
    SacctmgrKey(*row)
    for row in (
        ("AdminLevel", "user", _level),
        ("Comment", _BOTH, _text, "", "23.02"),
        ("DefaultQOS", _BOTH, _one_name),
        ("Description", "account qos", _text),
        ("Flags", _QOS, _among(*QOS_FLAGS)),
        ("GraceTime", _QOS, _grace),
        ("GrpJobs", _ALL, _count),
        ("GrpJobsAccrue", _ALL, _count),
        ("GrpSubmit", _ALL, _count, "GrpSubmitJobs"),
        ("GrpTRES", _ALL, None),
        ("GrpTRESMins", _ALL, None),
        ("GrpTRESRunMins", _ALL, None),
        ("GrpWall", _ALL, _minutes),
        ("LimitFactor", _QOS, _factor),
        ("MaxJobs", _BOTH, _count),
        ("MaxJobsAccrue", _BOTH, _count),
        ("MaxJobsAccruePA", _QOS, _count, "MaxJobsAccruePerAccount"),
        ("MaxJobsAccruePU", _QOS, _count, "MaxJobsAccruePerUser"),
        ("MaxJobsPA", _QOS, _count, "MaxJobsPerAccount"),
        ("MaxJobsPU", _QOS, _count, "MaxJobsPerUser"),
        ("MaxSubmit", _BOTH, _count, "MaxSubmitJobs"),
        ("MaxSubmitPA", _QOS, _count, "MaxSubmitJobsPA MaxSubmitJobsPerAccount"),
        ("MaxSubmitPU", _QOS, _count, "MaxSubmitJobsPU MaxSubmitJobsPerUser"),
        ("MaxTRES", _ALL, None, "MaxTRESPJ MaxTRESPerJob"),
        ("MaxTRESMins", _ALL, None, "MaxTRESMinsPJ MaxTRESMinsPerJob"),
        ("MaxTRESPA", _QOS, None, "MaxTRESPerAccount"),
        ("MaxTRESPU", _QOS, None, "MaxTRESPerUser"),
        ("MaxTRESPerNode", _ALL, None, "MaxTRESPN"),
        # Earlier releases store these two, and hold no job to them.
        ("MaxTRESRunMinsPA", _QOS, None, "MaxTRESRunMinsPerAccount", "24.05"),
        ("MaxTRESRunMinsPU", _QOS, None, "MaxTRESRunMinsPerUser", "24.05"),
        ("MaxWall", _ALL, _minutes, "MaxWallDurationPerJob"),
        ("MinPrioThreshold", _ALL, _count, "MinPrioThresh"),
        ("MinTRES", _QOS, None, "MinTRESPerJob"),
        ("Organization", "account", _text),
        ("Preempt", _QOS, _names),
        ("PreemptExemptTime", _QOS, _time),
        ("PreemptMode", _QOS, _among("cluster", "cancel", "requeue", "suspend", "gang", "within")),
        ("Priority", _ALL, _count),
        ("QOS", _BOTH, lambda text: _names(text, "[+-]?"), "QosLevel"),
        ("Share", _BOTH, _share, "Shares Fairshare"),
        ("UsageFactor", _QOS, _factor),
        ("UsageThreshold", _QOS, _factor),
    )
]
_BY_NAME = {name.lower(): key for key in KEYS for name in (key.field, *key.aliases.split())}
_HAS_A_FIELD = {"parent": "parent", "defaultaccount": "default", "coordinator": "coordinators"}


def key_of(kind: Kind, name: str, release: str) -> SacctmgrKey:
    key = _BY_NAME.get(name.lower())
    if field := _HAS_A_FIELD.get(name.lower().removesuffix("s")):
        raise v.Mistake("has a field of its own", f"write it as {field}", "conf-clash")
    if not key or kind not in key.kinds.split():
        own = [one.field for one in KEYS if kind in one.kinds.split()]
        fix = did_you_mean(name, own, f"use one of {', '.join(own)}")
        raise v.Mistake(f"is no key of sacctmgr for this {kind}", fix, "unknown-key")
    if release < key.since:
        fix = f"remove it, or move to Slurm {key.since}"
        raise v.Mistake(f"is not in Slurm {release}", fix, "option-not-in-release")
    return key


def values_of(kind: Kind, name: str, given: str | list[str] | None, release: str) -> Values:
    """A key with no value is cleared."""
    key, text = key_of(kind, name, release), ",".join(given) if isinstance(given, list) else given
    if not text:
        return {key.field: ""} if key.shown else {}
    values = key.values(text)
    for flag in values.get("Flags", "").split(","):
        if release < QOS_FLAGS.get(flag, ""):
            fix = f"remove it, or move to Slurm {QOS_FLAGS[flag]}"
            raise v.Mistake(
                f"has {flag}, which is not in Slurm {release}", fix, "option-not-in-release"
            )
    return values
