"""Adds the users of a CSV file, as a spreadsheet saves it, to the accounts."""

import csv
import io
import re
from pathlib import Path

from clustergen.findings import Finding, Place, did_you_mean, error
from clustergen.model.source import Map, Seq, Value
from clustergen.model.values import listed
from clustergen.textfile import read_text

_COLUMNS = {
    "user": "user", "users": "user", "username": "user", "user name": "user", "login": "user",
    "account": "account", "shares": "shares", "share": "shares", "fairshare": "shares",
    "default": "default", "default account": "default",
}  # fmt: skip
_MARKS = {"x": "true", "y": "true", "1": "true", "n": "false", "0": "false"}


def _columns(cells: list[str]) -> list[str]:
    return [_COLUMNS.get(" ".join(cell.lower().replace("_", " ").split()), "") for cell in cells]


def _rows(text: str, file: str) -> list[tuple[list[str], Place]]:
    """From the header on. It may stand below a title, and it shows which delimiter is in use."""
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = [([cell.strip() for cell in row], Place(file, reader.line_num)) for row in reader]
        rows = [row for row in rows if any(row[0]) and not row[0][0].startswith("#")]
        for index, (cells, _) in enumerate(rows[:20]):
            if {"user", "account"} <= set(_columns(cells)):
                return rows[index:]
    return []


def _as_map(users: Value, place: Place) -> Map:
    if isinstance(users, Map):
        return users
    members = Map()
    names = listed(users) or []
    for index, name in enumerate(names if isinstance(names, list) else []):
        members.put(str(name), None, users.places[index] if isinstance(users, Seq) else place)
    return members


def add_users(path: Path, named_at: Place, data: Map) -> list[Finding]:
    warnings: list[Finding] = []
    try:
        rows = _rows(read_text(path, named_at, warnings), str(path))
    except csv.Error as problem:
        return [error("bad-csv", str(problem), "check its quotes", Place(str(path), 1))]
    header, place = rows[0] if rows else ([], Place(str(path), 1))
    columns = _columns(header)
    if columns.count("user") != 1 or columns.count("account") != 1:
        fix = "start with the row user,account; shares and default are optional, others ignored"
        return [error("bad-csv", "the header needs one user and one account column", fix, place)]
    accounts = data.get("accounts")
    accounts = accounts if isinstance(accounts, Map) else Map()
    findings = (
        _add_row({k: c for k, c in zip(columns, cells, strict=False) if k and c}, place, accounts)
        for cells, place in rows[1:]
    )
    return [*warnings, *filter(None, findings)]


def _plain_number(cell: str) -> str:
    """A column may be formatted with decimals, or as scientific. 1,000 is ambiguous, and stays."""
    if re.fullmatch(r"[0-9]{1,10}([.,]0{1,2}|([.,][0-9]{1,15})?[eE]\+?[0-9]{1,2})", cell):
        number = float(cell.replace(",", "."))
        return str(int(number)) if number.is_integer() else cell
    return cell


def _add_row(row: dict[str, str], place: Place, accounts: Map) -> Finding | None:
    user, name = row.pop("user", ""), row.pop("account", "").lower()
    if not user or not name:
        message = f"this row has no {'account' if user else 'user'}"
        return error("bad-csv", message, "fill it in, or remove the row", place)
    if name not in accounts:
        fix = did_you_mean(name, accounts, "add it under accounts")
        return error(
            "unknown-account", f"{user!r} is in {name!r}, which is not under accounts", fix, place
        )
    account = accounts[name]
    if not isinstance(account, Map):
        if account:
            return None  # reported as that account's own mistake
        account = accounts[name] = Map()
    users_at = account.places.get("users", place)
    members = _as_map(account.get("users"), users_at)
    account.put("users", members, users_at)
    member = Map()
    for key, cell in row.items():
        number = _plain_number(cell)
        member.put(key, _MARKS.get(number.lower(), cell) if key == "default" else number, place)
    if user in members and (members[user] or Map()) != member:
        message = f"{user!r} is in {name!r} already, with other settings, at {members.places[user]}"
        return error("repeated-key", message, "keep one", place)
    members.put(user, member, place)
    return None
