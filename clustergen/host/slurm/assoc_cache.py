"""slurmctld's own copy of the associations and the QOS, which has each limit with its use.

A large site's copy has megabytes, so a line is read only when it is asked for.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from clustergen.host.spec.associations import Kind

COMMAND = ("scontrol", "--oneliner", "show", "assoc_mgr", "flags=assoc,qos")
_ASSOCIATION = re.compile(
    r"(?m)^ClusterName=\S* Account=(\S*) UserName=([^(\s]*)\S* Partition=(\S*) (.*)"
)
_QOS = re.compile(r"(?m)^QOS=([^(\s]*)\S* (.*)")
_AMOUNT = re.compile(r"(?:([^,=]+)=)?(\d+|N)(?:\((\d+)[.\d]*\))?(?:,|$)")
# Where scontrol's name for a limit differs from sacctmgr's.
_FIELDS = {
    "GrpSubmitJobs": "GrpSubmit",
    "MaxSubmitJobs": "MaxSubmit",
    "MaxSubmitJobsPA": "MaxSubmitPA",
    "MaxSubmitJobsPU": "MaxSubmitPU",
    "MaxTRESMinsPJ": "MaxTRESMins",
    "MaxTRESPJ": "MaxTRES",
    "MaxTRESPN": "MaxTRESPerNode",
    "MaxWallPJ": "MaxWall",
    "MinTRESPJ": "MinTRES",
}


class Association(NamedTuple):
    account: str
    user: str = ""
    partition: str = ""


class Limit(NamedTuple):
    """Times are minutes, and memory is MiB."""

    kind: str  # of what has the limit: a qos, an account, a user, a partition and so on
    name: str
    account: str = ""  # a user's
    field: str = ""  # in sacctmgr's words, with its resource: "GrpTRES gres/gpu"
    value: int | None = None  # None where none is set
    used: int = 0


def _limits(kind: str, name: str, account: str, text: str) -> Iterator[Limit]:
    for key, amounts in re.findall(r"(?:^|\s)((?:Grp|Max|MinTRES)\w*)=(\S+)", text):
        for resource, value, used in _AMOUNT.findall(amounts):
            field = f"{_FIELDS.get(key, key)} {resource}".strip()
            most = None if value == "N" else int(value)
            yield Limit(kind, name, account, field, most, int(used or 0))


class Cache:
    def __init__(self, text: str) -> None:
        self.lines = {Association(*row[:3]): row[3] for row in _ASSOCIATION.findall(text)}
        self._qos = dict(_QOS.findall(text))

    def value(self, association: Association, key: str) -> str:
        found = re.search(rf"(?:^| ){key}=([^(\s]*)", self.lines.get(association, ""))
        return found[1] if found else ""

    def parent(self, association: Association) -> str:
        return association.account if association.user else self.value(association, "ParentAccount")

    def lineage(self, association: Association) -> list[Association]:
        """The association and those above it, as far as the caller may see them."""
        found = [association] if association in self.lines else []
        while found and (above := Association(self.parent(found[-1]))) in self.lines:
            found.append(above)
        return found

    def limits(self, association: Association) -> list[Limit]:
        account, user, _ = association
        owner = (Kind.USER, user, account) if user else (Kind.ACCOUNT, account, "")
        return list(_limits(*owner, self.lines[association].partition("Comment=")[0]))

    def limits_of_qos(self, name: str, user: str, account: str) -> list[Limit]:
        """With what this user and this account use of it."""
        own, _, rest = self._qos.get(name, "").partition("Account Limits")
        found = list(_limits(Kind.QOS, name, "", own))
        for text, holder in zip(rest.split("User Limits"), (account, user)):
            entry = re.search(rf"(?:^|[\s}}]){re.escape(holder)}(?:\(\d+\))?={{(.*?)}}", text)
            found += _limits(Kind.QOS, name, "", entry[1]) if entry and holder else ()
        return found
