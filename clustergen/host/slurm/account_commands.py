"""The commands of sacctmgr that make a list of changes."""

from __future__ import annotations

import itertools
import tempfile
from collections.abc import Iterator, Sequence

from clustergen.host.core.programs import output
from clustergen.host.slurm import sacctmgr
from clustergen.host.spec.associations import UNSET, Associations, EntryChange, Kind, Values
from clustergen.host.spec.times import seconds_in

_SET_AS = {
    "Share": "Fairshare",
    "GrpSubmit": "GrpSubmitJobs",
    "MaxTRES": "MaxTRESPerJob",
    "MaxTRESPU": "MaxTRESPerUser",
    "MaxJobsPU": "MaxJobsPerUser",
    "MaxSubmitPU": "MaxSubmitJobsPerUser",
    "MaxTRESPA": "MaxTRESPerAccount",
    "MaxJobsPA": "MaxJobsPerAccount",
    "MaxSubmitPA": "MaxSubmitJobsPerAccount",
    "MaxSubmit": "MaxSubmitJobs",
    "MaxTRESMins": "MaxTRESMinsPerJob",
    "MinTRES": "MinTRESPerJob",
    "MinPrioThreshold": "MinPrioThresh",
    "Flags": "Flags+",
}
_BATCH = 200  # names in one command
_LOADED = ("Share", "GrpTRES", "GrpJobs", "GrpSubmit", "MaxTRES")  # commands set the others
# Slurm takes each of these in a command of its own. The last three are the same in every cluster.
_ALONE = ("Parent", "Flags-", "Description", "Organization", "AdminLevel")


def _arguments(values: Values) -> list[str]:
    arguments: dict[str, list[str]] = {}
    for key, value in values.items():
        field, _, resource = key.partition(" ")
        text = value or UNSET.get(field, "-1")
        text = str(seconds_in(text) or 0) if field == "GraceTime" else text
        arguments.setdefault(_SET_AS.get(field, field), []).append(
            f"{resource}={text}" if resource else text
        )
    return [f"{field}={','.join(texts)}" for field, texts in arguments.items()]


def _wider_qos_lists(changes: Sequence[EntryChange]) -> Iterator[EntryChange]:
    """Slurm refuses an account's new default QOS while a member's own list lacks that QOS."""
    if not any(c.entry.kind == Kind.ACCOUNT and "DefaultQOS" in c.entry.values for c in changes):
        return
    for entry, before in changes:
        if entry.kind == Kind.USER and before and before.get("QOS") and "QOS" in entry.values:
            wanted = entry.values["QOS"]
            both = wanted and ",".join(sorted({*wanted.split(","), *before["QOS"].split(",")}))
            default = {} if both or not before.get("DefaultQOS") else {"DefaultQOS": ""}
            if both != before["QOS"]:
                yield EntryChange(entry._replace(values={"QOS": both, **default}), before)


def _commands(cluster: str, changes: Sequence[EntryChange]) -> Iterator[list[str]]:
    """Users of one account that change alike share a command."""

    def alike(change: EntryChange) -> tuple[object, ...]:
        entry = change.entry
        own = entry.kind != Kind.USER and entry.name
        return entry.kind, own, entry.account, change.before is None, entry.values

    # QOS can name each other, so all exist before any is set.
    new_qos = [c.entry.name for c in changes if c.entry.kind == Kind.QOS and c.before is None]
    if new_qos:
        yield ["add", "qos", f"name={','.join(new_qos)}"]
    for _, group in itertools.groupby((*_wider_qos_lists(changes), *changes), alike):
        batch = list(group)
        for start in range(0, len(batch), _BATCH):
            yield from _command(cluster, batch[start : start + _BATCH])


def _command(cluster: str, batch: Sequence[EntryChange]) -> Iterator[list[str]]:
    entry, is_new = batch[0].entry, batch[0].before is None
    if entry.kind == Kind.COORDINATOR:
        names = ",".join(change.entry.name for change in batch)
        verb = "add" if is_new else "delete"
        yield [verb, "coordinator", f"account={entry.account}", f"names={names}"]
        return
    where = [f"name={','.join(change.entry.name for change in batch)}"]
    where += [f"cluster={cluster}"] if entry.kind != Kind.QOS else []
    where += [f"account={entry.account}"] if entry.account else []
    if is_new and entry.kind != Kind.QOS:
        yield ["add", entry.kind, *where, *_arguments(entry.values)]
        return
    values = dict(entry.values)
    if entry.kind != Kind.QOS and values.get("Priority") == "":
        values["Priority"] = "-1"  # 0 would hide the priority of the account above
    # Slurm refuses a move with other changes, and a QOS list that leaves out the default.
    parts: list[Values] = [{field: values.pop(field)} for field in _ALONE if field in values]
    parts += [values] if values else []
    for part in parts:
        scope = where[:1] if part.keys() & _ALONE[2:] else where
        if entry.account and "AdminLevel" not in part:  # not the member's associations by partition
            scope = [*scope, 'partition=""']
        yield ["modify", entry.kind, "where", *scope, "set", *_arguments(part)]


def carry_out(cluster: str, changes: Sequence[EntryChange]) -> None:
    for command in _commands(cluster, changes):
        sacctmgr.change(*command)


def load(wanted: Associations, stored: Associations, changes: Sequence[EntryChange]) -> None:
    """Adds new accounts and users by file, which is several times faster than by commands.

    A load never removes, and is given nothing that exists: it would store such a QOS list wrongly.
    """
    new = [change.entry for change in changes if change.before is None]
    homes = {
        e.name: e.account
        for e in reversed(new)
        if e.kind == Kind.USER and e.name not in stored.default_accounts
    }
    lines, above = [f"Cluster - '{wanted.cluster}'"], ""
    for entry in new:
        if entry.kind != Kind.ACCOUNT and (
            entry.kind != Kind.USER or homes.get(entry.name) != entry.account
        ):
            continue
        values = {
            key: value for key, value in entry.values.items() if key.partition(" ")[0] in _LOADED
        }
        values |= {"DefaultAccount": entry.account} if entry.account else {}
        options = (":{}='{}'".format(*argument.split("=", 1)) for argument in _arguments(values))
        parent = entry.account or entry.values["Parent"]
        lines += [f"Parent - '{parent}'"] if parent != above else []  # each costs a look-up
        lines.append(f"{entry.kind.title()} - '{entry.name}'{''.join(options)}")
        above = parent
    with tempfile.NamedTemporaryFile("w") as file:
        file.write("\n".join(lines) + "\n")
        file.flush()
        output("sacctmgr", "-i", "load", f"file={file.name}", timeout=3600)
