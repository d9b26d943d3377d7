"""Accounts and QOS, from a `sacctmgr dump` or the live database, as the model's sections.

What the model has no field for stays in the database as it is: `apply` removes nothing there.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from clustergen.findings import Finding, Json, Place, Refused
from clustergen.host.spec.account_comparison import own_coordinators
from clustergen.host.spec.associations import UNSET, Associations, Entry, Kind, Values, tres_values
from clustergen.importer.account_conf import take_conf, take_grants
from clustergen.importer.tidy import dropped, rewritten
from clustergen.model.lowering.associations import SCOPES
from clustergen.model.values import DATABASE_NAME, UNIX_NAME, Duration, Mebibytes
from clustergen.slurm.times import format_time, parse_time
from clustergen.textfile import read_text

_LINE = re.compile(r"""\s*(\w+)\s*-\s*(?:'([^']*)'|"([^"]*)"|([^:]*?))\s*(?::(.*))?""")
# 24.11 leaves the colon of gres/gpu:a100=16 unquoted; a field's own name starts in upper case.
_OPTION = re.compile(
    r"""(\w+)=(?:'([^']*)'|"([^"]*)"|((?:[^:]|(?<=gres/gpu):|:(?![A-Za-z]+=))*))"""
)
_STAYS = "it stays in the database"
_NAMED = 5  # of the entries that share one note
_PARENT_SHARE = "2147483647"
_NAMES = {
    "fairshare": "Share", "grpsubmitjobs": "GrpSubmit", "maxtresperjob": "MaxTRES",
    "maxwalldurationperjob": "MaxWall", "maxtresperuser": "MaxTRESPU",
    "maxtresperaccount": "MaxTRESPA", "maxjobsperuser": "MaxJobsPU",
    "maxjobsperaccount": "MaxJobsPA", "maxsubmitjobsperuser": "MaxSubmitPU",
    "maxsubmitjobspu": "MaxSubmitPU", "maxsubmitjobsperaccount": "MaxSubmitPA",
    "maxsubmitjobspa": "MaxSubmitPA", "qoslevel": "QOS",
}  # fmt: skip
Places = dict[tuple[str, str, str], Place]


def _options(text: str) -> Values:
    values: Values = {}
    for name, *forms in _OPTION.findall(text):
        field, value = _NAMES.get(name.lower(), name), "".join(forms).strip()
        if field == "PreemptExemptTime" and value.isdigit():  # a dump has it in seconds
            value = format_time(int(value[:9]))
        values |= tres_values(field, value) if "TRES" in field else {field: value}
    return values


def read_dump(path: Path) -> tuple[Associations, Places, list[Finding]]:
    associations, places, parent = Associations("", [], {}), {}, "root"
    notes: list[Finding] = []
    by_partition, coordinators = [], {}
    for number, text in enumerate(read_text(path, None, notes).split("\n"), 1):
        line, place = _LINE.fullmatch(text.rstrip()), Place(str(path), number)
        if not text.strip() or text.lstrip().startswith("#"):
            continue
        if not line or line[1].lower() not in ("cluster", "parent", "account", "user", "qos"):
            message = "this line is not in the format of `sacctmgr dump`"
            raise Refused.of(
                "bad-dump", message, "make one with `sacctmgr dump NAME file=FILE`", place
            )
        kind, name, values = line[1].lower(), line[2] or line[3] or line[4], _options(line[5] or "")
        for account in filter(None, values.pop("Coordinator", "").lower().split(",")):
            coordinators[name, account] = Entry(Kind.COORDINATOR, name, account, {})
        if kind == "parent":
            parent = name.lower()
        elif kind == "user" and "Partition" in values:
            what = f"{name} in {parent} for partition {values['Partition']}"
            by_partition.append(("", what, _STAYS, place))
        elif kind == "cluster":  # the values of the account root
            associations.entries.append(Entry(Kind.ACCOUNT, "root", "", values))
            places[associations.entries[-1].key] = place
        else:
            if "DefaultAccount" in values:
                associations.default_accounts[name] = values.pop("DefaultAccount").lower()
            values |= {"Parent": parent} if kind == "account" else {}
            entry = Entry(
                Kind(kind),
                name if kind == "user" else name.lower(),
                parent if kind == "user" else "",
                values,
            )
            associations.entries.append(entry)
            places[entry.key] = place
    if not (associations.entries or by_partition):
        fix = "make one with `sacctmgr dump NAME file=FILE`, or leave --accounts out"
        raise Refused.of("bad-dump", "this dump is empty", fix, Place(str(path), 1))
    associations.entries.extend(coordinators.values())
    return associations, places, [*notes, *_one_for_each_kind(by_partition)]


def _limits(values: Values, scope: str) -> Json:
    """Takes what it can say out of `values`."""
    tres, jobs, submitted = SCOPES[scope]
    prefix = f"{tres} gres/gpu"
    kinds = [key for key in values if key == prefix or key.startswith(f"{prefix}:")]
    gpus = {key.partition(":")[2] or "any": values.pop(key) for key in kinds}
    limits: Json = {"gpus": gpus["any"] if list(gpus) == ["any"] else gpus}
    for field, key in (
        ("cpus", f"{tres} cpu"),
        ("nodes", f"{tres} node"),
        ("jobs", jobs),
        ("submitted", submitted),
    ):
        limits[field] = values.pop(key, None)
    if values.get(f"{tres} mem", "0").isdigit() and int(values.get(f"{tres} mem", "0")):
        limits["memory"] = Mebibytes(values.pop(f"{tres} mem")).text
    if scope == "per_job" and (seconds := parse_time(values.get("MaxWall", ""))):
        limits["time"], _ = Duration(seconds).text, values.pop("MaxWall")
    return _tidied(limits)


def _tidied(fields: Json) -> Json:
    def plain(value: object) -> object:
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        return (
            int(value)
            if isinstance(value, str) and re.fullmatch(r"0|[1-9][0-9]*", value)
            else value
        )

    return {key: plain(value) for key, value in fields.items() if value not in (None, "", {}, [])}


def _shares(values: Values) -> str | None:
    shares = values.pop("Share", "1")
    return {"1": None, _PARENT_SHARE: "parent"}.get(shares, shares)


def _qos(name: str, values: Values) -> Json:
    if values.get("Description", "").lower() in (name, "normal qos default"):  # Slurm's own
        del values["Description"]
    factor = values.pop("UsageFactor", "")
    fields = {
        "priority": values.pop("Priority", None),
        "usage_factor": float(factor) if re.fullmatch(r"[0-9]+\.[0-9]+", factor) else factor,
        "preempts": [name for name in values.pop("Preempt", "").split(",") if name],
        "preempt": values.pop("PreemptMode")
        if values.get("PreemptMode") in ("requeue", "cancel")
        else None,
    }
    return _tidied(fields | {scope: _limits(values, scope) for scope in SCOPES})


def _inherited_default_qos(accounts: dict[str, Values], name: str) -> str | None:
    """That of the nearest account above that has one."""
    for _ in accounts:  # a damaged dump may have a loop
        name = accounts.get(name, {}).get("Parent") or "root"
        if default := accounts.get(name, {}).get("DefaultQOS"):
            return default
        if name == "root":
            break
    return None


def _account(
    name: str, values: Values, inherited: str | None, place: Place | None, notes: list[Finding]
) -> Json:
    parent, about, qos = values.pop("Parent", "root"), values.pop("Description", name), []
    if values.get("QOS") and not re.search(r"(^|,)[+-]", values["QOS"]):
        qos = values.pop("QOS").split(",")
        default = values.pop("DefaultQOS", inherited if inherited in qos else None)
        qos.sort(key=lambda one: one != (default or "normal"))
        if not default and len(qos) > 1 and qos[0] != "normal":
            notes.append(
                rewritten(
                    f"{name} gets the default QOS {qos[0]}",
                    "the first listed is the default",
                    place,
                )
            )
    if values.get("Organization") in (name, parent):  # what sacctmgr fills in
        del values["Organization"]
    return _tidied(
        {
            "parent": None if parent == "root" else parent,
            "shares": _shares(values),
            "description": None if about == name else about,
            "qos": qos,
            "total": _limits(values, "total"),
            "per_job": _limits(values, "per_job"),
        }
    )


def _with_users(
    accounts: Json, members: dict[str, Json], defaults: dict[str, str]
) -> Iterator[tuple[str, Json]]:
    homes = Counter(user for users in members.values() for user in users)
    several = {user for user, count in homes.items() if count > 1}
    for name, account in accounts.items():
        users = members.get(name, {})
        for user in (user for user in users if user in several and defaults.get(user) == name):
            users[user]["default"] = True
        yield (
            name,
            account | ({"users": users if any(users.values()) else list(users)} if users else {}),
        )


def _unnameable(entries: Sequence[Entry]) -> dict[tuple[str, str, str], str]:
    """Slurm allows names, such as abc@gpu, that a model does not. By entry, why it is left out."""
    odd = {e.key: "a model cannot have its name" for e in entries if not _is_name(e.kind, e.name)}
    below: dict[str, list[Entry]] = {}
    for entry in entries:
        below.setdefault(entry.account or entry.values.get("Parent", ""), []).append(entry)
    lost = [entry.name for entry in entries if entry.kind == Kind.ACCOUNT and entry.key in odd]
    for account in lost:
        for entry in (entry for entry in below.pop(account, ()) if entry.key not in odd):
            odd[entry.key] = f"a model cannot have the account {account[:64]}"
            lost += [entry.name] if entry.kind == Kind.ACCOUNT else []
    return odd


def _is_name(kind: str, name: str) -> bool:
    return bool(
        re.fullmatch(
            UNIX_NAME if kind in ("user", "coordinator") else DATABASE_NAME, name, re.ASCII
        )
    )


def _without_odd_qos(values: Values) -> Values:
    """Takes out of `values` the lists that name a QOS which a model cannot have."""
    odd = [
        key
        for key in ("QOS", "DefaultQOS", "Preempt")
        if not all(
            _is_name("qos", one.lstrip("+-")) for one in values.get(key, "normal").split(",")
        )
    ]
    return {key: values.pop(key) for key in odd}


def _few(notes: list[Finding]) -> list[Finding]:
    if len(notes) <= _NAMED + 1:
        return notes
    rest = f"{len(notes) - _NAMED:,} more accounts get a default QOS"
    return [
        *notes[:_NAMED],
        rewritten(rest, "the first listed is the default", notes[_NAMED].place),
    ]


def _one_for_each_kind(notes: Sequence[tuple[str, str, str, Place | None]]) -> Iterator[Finding]:
    """Each note is what is left out, of which entry, why, and where."""
    alike: dict[tuple[str, str], list[tuple[str, Place | None]]] = {}
    for what, entry, why, place in notes:
        alike.setdefault((what, why), []).append((entry, place))
    for (what, why), entries in alike.items():
        names = ", ".join(entry for entry, _ in entries[:_NAMED])
        more = f" and {len(entries) - _NAMED:,} more" if len(entries) > _NAMED else ""
        yield dropped(f"{what}{names}{more}", why, entries[0][1])


def _of_root(entry: Entry, values: Values) -> Values:
    """What of it a model cannot say. The values of the account are what every account inherits."""
    if entry.kind == Kind.ACCOUNT:
        usual = ("Share", "Parent", "Description", "Organization")
        return {k: v for k, v in values.items() if k not in usual and v != "normal"}
    return {} if entry.name == "root" else {"membership": ""}


def sections(
    associations: Associations, places: Places, release: str
) -> tuple[Json, list[Finding]]:
    qos: Json = {}
    accounts: Json = {}
    members: dict[str, Json] = {}
    notes: list[Finding] = []
    entries = {entry.key: entry.values for entry in associations.entries}
    as_read = {name: own for (kind, name, _), own in entries.items() if kind == Kind.ACCOUNT}
    odd, left_out = _unnameable(associations.entries), []
    stated = [entry for entry in associations.entries if entry.kind != Kind.COORDINATOR]
    for entry in (*stated, *own_coordinators(associations)):
        values = {k: v for k, v in entry.values.items() if v and v != UNSET.get(k)}
        place, fields = places.get(entry.key), None
        if entry.key in odd:
            left_out.append(("", str(entry), f"{odd[entry.key]}, and {_STAYS}", place))
            continue
        odd_lists = _without_odd_qos(values)
        if entry.kind == Kind.QOS:
            fields = qos[entry.name] = _qos(entry.name, values)
        elif "root" in (entry.name, entry.account):
            values = _of_root(entry, values)
        elif entry.kind == Kind.ACCOUNT:
            inherited = _inherited_default_qos(as_read, entry.name)
            fields = accounts[entry.name] = _account(entry.name, values, inherited, place, notes)
        elif entry.kind == Kind.USER:
            own = {"shares": _shares(values), "limits": _limits(values, "total")}
            fields = _tidied({**own, "qos": take_grants(entry, values, entries)})
            members.setdefault(entry.account, {})[entry.name] = fields
        else:
            accounts.get(entry.account, {}).setdefault("coordinators", []).append(entry.name)
        if fields is not None:
            fields |= _tidied({"conf": take_conf(entry, values, release)})
        if names := ", ".join({**values, **odd_lists}):
            left_out.append((f"{names} of ", str(entry), _STAYS, place))
    notes = [*_few(notes), *_one_for_each_kind(left_out)]
    if not qos.get("normal", True):
        del qos["normal"]
    found = {
        "qos": qos,
        "accounts": dict(_with_users(accounts, members, associations.default_accounts)),
    }
    return {key: value for key, value in found.items() if value}, notes
