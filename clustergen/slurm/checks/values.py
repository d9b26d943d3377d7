"""Each key against its release and file, and each value against its key."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from clustergen.findings import Finding, closest, did_you_mean, error, warning
from clustergen.slurm import keys, prose, rules, writer
from clustergen.slurm.checks import hostlists
from clustergen.slurm.checks.effects import with_effect
from clustergen.slurm.config import Setting, Settings, SlurmConfig
from clustergen.slurm.times import parse_time

_NAME_KEYS = {"SlurmUser", "SlurmdUser", "StorageUser", "StorageLoc"}  # these reach units and SQL
_BOOLEANS = {"yes", "up", "true", "1", "no", "down", "false", "0"}
_ONE_WORD = re.compile(r"(?!JobSubmit|CliFilter|Task|NodeFeatures|PrEp|AuthAlt|AcctGather|Burst)"
                       r"\w*(Type|Plugin|Default|Debug|Period|Limits|Service|State)")  # fmt: skip
_SEVERAL_WORDS = {"HealthCheckNodeState", "PropagateResourceLimits"}
_FLOAT = r"[-+]?([0-9]{1,9}\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]{1,2})?|unlimited|infinite"
_HOMES = {"node": "a node's line", "partition": "a partition's line"}
_LINES = ("node", "partition", "nodeset", "downnodes", "poweraction")  # of slurm.conf


class _Problem(NamedTuple):
    message: str
    fix: str
    stops: bool | None = None  # whether Slurm stops on it, if the message is to say so


def sections(config: SlurmConfig) -> Iterator[tuple[str, Settings]]:
    yield "slurm.conf", config.settings
    yield "cgroup.conf", config.cgroup
    yield "slurmdbd.conf", config.dbd
    yield from (("node", line) for line in config.nodes)
    yield from (("partition", line) for line in config.partitions)
    yield from (("nodeset", line) for line in config.node_sets)
    yield from (("gres.conf", line) for line in config.gres)
    yield from (("downnodes", line) for line in config.down)
    yield from (("poweraction", line) for line in config.power_actions)
    yield from (("topology.conf", line) for line in config.topology if config.reads_topology_conf)


def every_setting(config: SlurmConfig) -> Iterator[Finding]:
    for kind, settings in sections(config):
        for setting in settings:
            key = keys.find(kind, setting.key)
            if key is None and kind in _LINES and setting is next(iter(settings)):
                key = keys.find("slurm.conf", setting.key)
            if key is None:
                yield _unknown_key(kind, setting, config.release)
                continue
            yield from _key_in_release(key, setting, config.release)
            if key.status(config.release) == "ok":
                yield from _value(config, kind, key, setting._replace(key=key.name), settings)


def default_lines(config: SlurmConfig) -> Iterator[Finding]:
    """Slurm reads a DEFAULT line even if no line below takes anything from it."""
    for kind, setting in config.defaults:
        key = keys.find(kind, setting.key)
        if key is None:
            yield _unknown_key(kind, setting, config.release)
        elif key.status(config.release) != "ok":
            yield from _key_in_release(key, setting, config.release)
        elif setting.value and (problem := _mistyped(key, setting.value)):
            yield _bad_value(setting, problem)


def repeated_keys(config: SlurmConfig) -> Iterator[Finding]:
    for kind, settings in sections(config):
        for setting in settings:
            key, last = keys.find(kind, setting.key), settings.all(setting.key)[-1]
            if key and setting is not last and not key.repeats(config.release):
                again = f" at {last.place}" if last.place != setting.place else ""
                yield with_effect(
                    (warning if setting.value == last.value else error)(
                        "repeated-key",
                        f"{key.name} is set again{again}, and only the last counts",
                        "keep one; where the key takes a list, join the values with commas",
                        setting.place,
                    ),
                    stops=False,
                )


def _unknown_key(kind: str, setting: Setting, release: str) -> Finding:
    kinds = keys.keys()
    homes = [_HOMES.get(other, other) for other in kinds if keys.find(other, setting.key)]
    usable = [key.name for key in keys.keys()[kind].values() if key.status(release) == "ok"]
    fix = keys.REPLACEMENTS.get(setting.key.lower())
    if not fix and homes:
        fix = f"it belongs in {' or '.join(homes)}: move it there"
    return error(
        "unknown-key",
        f"{setting.key} is not a key of {_HOMES.get(kind, kind)}, and Slurm stops on it",
        fix or did_you_mean(setting.key, usable, "remove it"),
        setting.place,
    )


def _key_in_release(key: keys.Key, setting: Setting, release: str) -> Iterator[Finding]:
    status, name = key.status(release), key.name
    cure = keys.REPLACEMENTS.get(name.lower(), "remove it; nothing replaces it")
    since, modern = keys.DEPRECATED.get(name.lower(), ("99", ""))
    if status == "defunct" or (name, setting.value) == ("FastSchedule", "1"):
        yield warning("defunct-key", f"Slurm {release} ignores {name}", cure, setting.place)
    elif status == "-" and key.releases and key.releases[0] > release:
        yield error(
            "key-too-new",
            f"{name} arrived in Slurm {key.releases[0]}, and {release} stops on it",
            f"remove it until the cluster runs {key.releases[0]}",
            setting.place,
        )
    elif status != "ok":
        last = f" after {key.releases[-1]}" if key.releases else ""
        message = f"{name} was removed{last}, and Slurm {release} stops on it"
        yield error("removed-key", message, cure, setting.place)
    elif release >= since:
        yield warning("defunct-key", f"{name} is obsolete in {release}", modern, setting.place)


def _bad_value(setting: Setting, problem: _Problem) -> Finding:
    message = f"{setting.key}={setting.value[:60]!r} {problem.message}"
    return with_effect(error("bad-value", message, problem.fix, setting.place), problem.stops)


@functools.lru_cache(4096)
def _problem_with(key: keys.Key, value: str) -> _Problem | None:
    setting = Setting(key.name, value)
    return _unwritable(setting) or _mistyped(key, value) or _malformed(setting)


def _value(
    config: SlurmConfig, kind: str, key: keys.Key, setting: Setting, line: Settings
) -> Iterator[Finding]:
    if key.name.lower() in keys.SECRET_KEYS:
        return  # no message may quote it
    if problem := _problem_with(key, setting.value):
        yield _bad_value(setting, problem)
    elif key.name in hostlists.KEYS.values():
        yield from hostlists.malformed(config.release, setting, line)
    elif key.name in keys.PATH_KEYS and not setting.value.startswith("/"):
        if setting.value not in (action.name for action in config.power_actions):
            message = (
                f"{setting} is not an absolute path, and a daemon has no PATH or folder to rely on"
            )
            yield error("relative-path", message, "start it with /", setting.place)
    elif key.name in keys.TIME_KEYS:
        yield from _surprising_time(setting)
    elif keys.words(kind, key.name):
        for item in setting.items:
            yield from _word(kind, setting, item, config.release)


def _unwritable(setting: Setting) -> _Problem | None:
    if not setting.value and setting.key != "Nodes":
        return _Problem("is empty", "give a value, or remove the key (null, in a model)", False)
    if not writer.can_quote(setting.value):
        return _Problem(
            "holds a double quote, which cannot be written safely", "use single quotes", False
        )
    if not prose.is_writable(setting.key, setting.value):
        return _Problem("holds a line break or a control character", "write it on one line")
    return None


def _mistyped(key: keys.Key, value: str) -> _Problem | None:
    if key.type == "boolean" and value.lower() not in _BOOLEANS:
        return _Problem("is not a yes or a no", "write yes or no")
    if key.type == "float" and not re.fullmatch(_FLOAT, value.lower()):
        return _Problem("is not a number", "write a plain number, such as 95.5")
    if not key.type.startswith("uint") or value.upper() in ("UNLIMITED", "INFINITE"):
        return None
    suffix = "" if key.type == "uint16" else "k?"
    match = re.fullmatch(
        rf"([1-9][0-9]{{0,19}}|0[0-7]{{0,20}}|0x[0-9a-f]{{1,16}})({suffix})", value.lower()
    )
    if not match:
        unit = " of MiB, such as 4096" if key.name in keys.MEMORY_KEYS else ""
        return _Problem("is not a whole number", f"write a plain number{unit}", True)
    high = 2 ** int(key.type[4:]) - 1
    number = int(match[1], 16 if "x" in match[1] else 10) * (1024 if match[2] else 1)
    if number > high:
        return _Problem("is out of range", f"write a number from 0 to {high}")
    return None


def _malformed(setting: Setting) -> _Problem | None:
    key, value = setting.key, setting.value
    if key in keys.TIME_KEYS and parse_time(value) is None:
        fix = "write 7-00:00:00, 12:00:00 or UNLIMITED"
        return _Problem("is not a time", fix, key != "MaxQueryTimeRange")
    if key in _NAME_KEYS and not re.fullmatch(r"\w[\w.@-]*", value, re.ASCII):
        return _Problem("is not a name", "use letters, digits, '-', '_' and '.'")
    several = "," in value and key not in _SEVERAL_WORDS
    if several and _ONE_WORD.fullmatch(key):
        return _Problem("lists several, and the key takes one", "keep one")
    return None


def _surprising_time(setting: Setting) -> Iterator[Finding]:
    minutes, colon, rest = setting.value.partition(":")
    if not minutes.isdigit() or ":" in rest or setting.key == "PriorityCalcPeriod":
        return
    if 0 < int(minutes) <= (99 if colon else 14):
        yield warning(
            "time-in-minutes",
            f"{setting} means {int(minutes)} minutes to Slurm",
            f"write {int(minutes)}:00:00 for hours, {int(minutes)}-0 for days, "
            f"or 00:{int(minutes):02d}:00 if minutes are meant",
            setting.place,
        )


def _word(kind: str, setting: Setting, item: str, release: str) -> Iterator[Finding]:
    key, name, read = (
        setting.key,
        item.partition("=")[0],
        rules.for_words(kind, setting.key, release),
    )
    if read.also and re.fullmatch(read.also, item, re.I):
        return
    word = keys.find_word(kind, key, item)
    tolerated = key in keys.OPEN_LISTS
    outcome, stops = (", which Slurm ignores", None) if tolerated else ("", read.stops)
    if word and word.is_in(release):
        spellings = (word.name, word.name.partition("/")[2] if read.short else "")
        if "/" in word.name and item not in spellings:
            message = f"a plugin is found by its exact name, which {key}={item} is not{outcome}"
            yield with_effect(
                error("bad-value", message, f"write {word.name}", setting.place), stops
            )
        return
    usable = [w.name for w in keys.words(kind, key).values() if w.is_in(release)]
    listed = f"use one of {', '.join(usable)}" if len(usable) <= 10 else "see slurm.conf(5)"
    if word:
        when = f"arrived in {word.first}" if release < word.first else f"ended with {word.last}"
        message = f"{key} option {word.name} {when}, so {release} lacks it{outcome}"
        fix = keys.REPLACEMENTS.get(word.name.lower(), f"remove it, or {listed}")
        severity = warning if tolerated else error
        yield with_effect(severity("option-not-in-release", message, fix, setting.place), stops)
        return
    # Slurm has undocumented options, and a site may build plugins: only a near miss is certain.
    short = [choice.rpartition("/")[2] for choice in usable]
    is_near = closest(name.rpartition("/")[2], short, 0.85)
    is_own_plugin = key in ("JobSubmitPlugins", "CliFilterPlugins", "PrEpPlugins") and not is_near
    message = f"{key} has no option {name!r} in Slurm {release}{outcome}"
    fix = did_you_mean(name, usable if "/" in name else short, listed)
    if is_own_plugin:
        message = f"{key} names {name!r}, which Slurm {release} has only if the site has built it"
        fix, stops = f"correct the name; {listed}", None
    is_certain = is_near or not (tolerated or is_own_plugin)
    severity = error if is_certain else warning
    yield with_effect(severity("unknown-option", message, fix, setting.place), stops)


CHECKS = (every_setting, default_lines, repeated_keys)
