"""Adds the users of a CSV file, as a spreadsheet saves it, to the accounts."""

import contextlib
import csv
import datetime
import io
import re
from pathlib import Path

from clustergen.findings import Finding, Place, did_you_mean, error, first_few, warning
from clustergen.model.source import Map, Seq, Value
from clustergen.model.values import listed
from clustergen.textfile import read_text

_COLUMNS = {
    "user": "user", "users": "user", "username": "user", "user name": "user", "login": "user",
    "account": "account", "shares": "shares", "share": "shares", "fairshare": "shares",
    "default": "default", "default account": "default",
    "uid": "uid", "uid number": "uid", "uidnumber": "uid",
    "ssh key": "ssh_keys", "ssh keys": "ssh_keys", "public key": "ssh_keys",
    "until": "until", "expires": "until", "expiry": "until", "expiry date": "until",
    "expiration": "until", "expiration date": "until", "end date": "until", "valid until": "until",
}  # fmt: skip
_MARKS = {"x": "true", "y": "true", "1": "true", "n": "false", "0": "false"}


def _columns(cells: list[str]) -> list[str]:
    return [_COLUMNS.get(" ".join(re.sub("[_-]", " ", cell.lower()).split()), "") for cell in cells]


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
        fix = (
            "start with the row user,account; shares, default, until, uid and ssh key are optional"
        )
        return [error("bad-csv", "the header needs one user and one account column", fix, place)]
    columns = _without_unused(columns, [cells for cells, _ in rows[1:]], data)
    if ignored := [
        repr(name) for name, key in zip(header, columns, strict=True) if name and not key
    ]:
        message = f"these columns are not read: {first_few(ignored)}"
        fix = "every row counts whatever they say, so remove the rows of users who have left"
        warnings.append(warning("ignored-columns", message, fix, place))
    accounts, findings = data.get("accounts"), []
    accounts = accounts if isinstance(accounts, Map) else Map()
    for cells, place in rows[1:]:
        row = {key: cell for key, cell in zip(columns, cells, strict=False) if key and cell}
        findings += [_add_login(row, place, data), _add_row(row, place, accounts)]
    return [*warnings, *filter(None, findings)]


def _without_unused(columns: list[str], rows: list[list[str]], data: Map) -> list[str]:
    """A directory has its own UIDs and keys, and in its exports `uid` is the user's name."""
    uids = [c for cells in rows for key, c in zip(columns, cells, strict=False) if key == "uid"]
    has_uids = any(_plain_uid(cell).isdigit() for cell in uids)
    is_local = not data.get("directory")
    is_read = {
        "uid": is_local and has_uids,
        "ssh_keys": is_local and (has_uids or data.get("users")),
    }
    return [key if is_read.get(key, True) else "" for key in columns]


def _add_login(row: dict[str, str], place: Place, data: Map) -> Finding | None:
    """Moves the row's UID and SSH keys to `users`. A user may have a row for each account."""
    own = {key: _plain_uid(row.pop(key)) for key in ("uid", "ssh_keys") if key in row}
    if not (own and "user" in row):
        return None
    if not data.get("users"):
        data.put("users", Map(), place)
    if not isinstance(users := data["users"], Map):
        return None  # reported as that field's own mistake
    if not users.get(row["user"]):
        users.put(row["user"], Map(), place)
    if not isinstance(login := users[row["user"]], Map):
        return None  # reported as that user's own mistake
    for key, cell in own.items():
        stated = login.get(key, cell)
        if stated not in (cell, cell.splitlines()):
            message = f"{row['user']!r} has another {key} at {login.places[key]}"
            return error("repeated-key", message, "keep one", place)
        login.put(key, stated, login.places.get(key, place))
    return None


def _plain_number(cell: str) -> str:
    """A column may be formatted with decimals, or as scientific. 1,000 is ambiguous, and stays."""
    if re.fullmatch(r"[0-9]{1,10}([.,]0{1,2}|([.,][0-9]{1,15})?[eE]\+?[0-9]{1,2})", cell):
        number = float(cell.replace(",", "."))
        return str(int(number)) if number.is_integer() else cell
    return cell


def _plain_uid(cell: str) -> str:
    """No UID has decimals, so 3,001 can only be three thousand and one."""
    is_grouped = re.fullmatch(r"[0-9]{1,3}([,.'\s][0-9]{3})+", cell)
    return re.sub(r"\D", "", cell) if is_grouped else _plain_number(cell)


def _plain_date(cell: str) -> str:
    """A spreadsheet saves a date in its own locale. 03/04/2027 can mean two days, and stays."""
    match = re.fullmatch(r"([0-9]+)([-/.])([0-9]+)\2([0-9]+)(?:[ T]0?0:00(?::00)?)?", cell)
    for form in ("%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y") if not match else ():
        with contextlib.suppress(ValueError):
            return str(datetime.datetime.strptime(re.sub("[-,.]", " ", cell), form).date())
    if not match:
        return cell
    first, mark, second, third = match.groups()
    if len(first) == 4:
        return f"{first}-{second:0>2}-{third:0>2}"
    if len(third) == 4 and (mark == "." or int(first[:9]) > 12 or first == second):
        return f"{third}-{second:0>2}-{first:0>2}"
    return f"{third}-{first:0>2}-{second:0>2}" if len(third) == 4 and int(second[:9]) > 12 else cell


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
        plain = {"default": _MARKS.get(number.lower(), cell), "until": _plain_date(cell)}
        member.put(key, plain.get(key, number), place)
    if user in members and (members[user] or Map()) != member:
        message = f"{user!r} is in {name!r} already, with other settings, at {members.places[user]}"
        return error("repeated-key", message, "keep one", place)
    members.put(user, member, place)
    return None
