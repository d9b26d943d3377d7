"""Reads the QOS, accounts, users and coordinators of Slurm's database."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from clustergen.host.core.programs import slurm_release
from clustergen.host.slurm import sacctmgr
from clustergen.host.spec.account_comparison import MODELLED, ONLY_BY_HAND
from clustergen.host.spec.associations import (
    Associations,
    Entry,
    Kind,
    Values,
    tres_values,
    with_whole_qos_lists,
)

_ASSOCIATION = (*MODELLED["account"], *ONLY_BY_HAND["account"])
_QOS = (*MODELLED["qos"], *ONLY_BY_HAND["qos"], "Description")  # a text has to come last


def _values(row: dict[str, str], fields: Sequence[str]) -> Values:
    values: Values = {}
    for field in (field for field in fields if row.get(field)):
        if "TRES" in field:
            values.update(tres_values(field, row[field]))
        elif field in ("Comment", "Description"):
            values[field] = row[field]
        else:
            values[field] = ",".join(sorted(row[field].split(",")))
    return values


def _associations(cluster: str, levels: dict[str, str]) -> Iterator[Entry]:
    rows = sacctmgr.show("account", ("Account", "Organization", "Description"))
    about = {row.pop("Account"): row for row in rows}
    has_comments = slurm_release("sacctmgr") != "22.05"
    own = (*_ASSOCIATION, *["Comment"] * has_comments)
    fields = ("Account", "ParentName", "User", "Partition", *own)
    for row in sacctmgr.show("assoc", fields, f"cluster={cluster}", "woplimits", "withrawqos"):
        user, account, values = row.get("User"), row["Account"], _values(row, own)
        if user and not row["Partition"]:
            level = {"AdminLevel": levels[user]} if user in levels else {}
            yield Entry(Kind.USER, user, account, values | level)
        elif user == "":
            values = {"Parent": row["ParentName"], **about.get(account, {}), **values}
            yield Entry(Kind.ACCOUNT, account, "", values)


def read(cluster: str) -> Associations:
    """Each entry's own values, without those that it inherits.

    A coordinator has an entry for each account that she coordinates, and for each one below it.
    """
    entries = [
        Entry(Kind.QOS, row["Name"], "", _values(row, _QOS))
        for row in sacctmgr.show("qos", ("Name", *_QOS))
    ]
    fields = ("User", "DefaultAccount", "AdminLevel", "Coordinators")
    users = sacctmgr.show("user", fields, "withcoord", f"cluster={cluster}")
    levels = {
        row["User"]: row["AdminLevel"] for row in users if row["AdminLevel"] not in ("None", "")
    }
    entries += _associations(cluster, levels)
    accounts = {entry.name for entry in entries if entry.kind == Kind.ACCOUNT}
    entries += (
        Entry(Kind.COORDINATOR, row["User"], account, {})
        for row in users
        for account in sorted(accounts.intersection(row["Coordinators"].split(",")))
    )
    defaults = {row["User"]: row["DefaultAccount"] for row in users if row["DefaultAccount"]}
    return Associations(cluster, with_whole_qos_lists(entries, ()), defaults)
