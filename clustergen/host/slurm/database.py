"""slurmdbd's way into its database: a MariaDB account, and a password file where there is one."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping

from clustergen.findings import Json, Refused
from clustergen.host.core.programs import run
from clustergen.host.spec.settings import PASSWORD_FILE
from clustergen.host.system import secret_files


def _sql(statement: str) -> str:
    result = run("mariadb", "--batch", "--skip-column-names", stdin=statement)
    if not result.ok:
        fix = "root must be able to run `mariadb` on the host without a password"
        raise Refused.of("command-failed", f"MariaDB refused: {result.complaint}", fix)
    return result.out.strip()


def _account(name: str, user: str, password: str) -> Iterator[str]:
    """The statements that are due. A password that the account already has keeps working."""
    account = f"'{user}'@'localhost'"
    exists = _sql(f"SELECT 1 FROM mysql.user WHERE User='{user}' AND Host='localhost'")
    grants = _sql(f"SHOW GRANTS FOR {account}") if exists else ""
    if password:
        stored = [f"*{hashlib.sha1(hashlib.sha1(password.encode()).digest()).hexdigest().upper()}"]
    else:
        stored = re.findall(r"'(\*[0-9A-F]{40})'", grants)[:1]
    if (stored[0] if password else "unix_socket") not in grants:
        ways = [] if password else ["unix_socket"]
        ways += [f"mysql_native_password USING '{digest}'" for digest in stored]
        yield f"{'ALTER' if exists else 'CREATE'} USER {account} IDENTIFIED VIA {' OR '.join(ways)}"
    # slurmdbd would create it, but then reuses the failed connection, which MariaDB 11.8.9's
    # client library answers with error 5027 on every query.
    if not _sql(f"SELECT 1 FROM information_schema.schemata WHERE schema_name='{name}'"):
        yield f"CREATE DATABASE `{name}`"
    if f"ALL PRIVILEGES ON `{name}`.*" not in grants:
        yield f"GRANT ALL ON `{name}`.* TO {account}"


def _read_back(at_least: Mapping[str, int]) -> None:
    for variable, least in at_least.items():
        value = int(_sql(f"SELECT @@GLOBAL.{variable}"))
        if value < least:
            message = f"MariaDB runs with {variable}={value}, and was configured with {least}"
            raise Refused.of("database-tuning", message, "remove the file that overrides it")


def _escaped(password: str) -> str:
    return password.replace("\\", "\\\\").replace("#", "\\#")


def converge(
    name: str,
    user: str,
    owner: str,
    password: str | None,
    local: bool,
    at_least: Mapping[str, int],
    dry_run: bool,
) -> Json:
    """No message may quote the password."""
    changes = []
    if password is not None:
        password = secret_files.clean(password)
        if not password or '"' in password or not password.isprintable():
            message = "the database password is empty, or holds a double quote or a line break"
            fix = "check accounting.database.password_file or password_env"
            raise Refused.of("database-password", message, fix)
        line, secrets = 'StoragePass="@password@"\n', {"password": password}
        if secret_files.write(PASSWORD_FILE, line, secrets, owner, dry_run, _escaped)["changed"]:
            changes.append(PASSWORD_FILE)
    elif not dry_run:
        secret_files.record(PASSWORD_FILE, {})
    for statement in list(_account(name, user, password or "")) if local else ():
        changes.append(statement.partition(" IDENTIFIED")[0])
        if not dry_run:
            _sql(statement)
    if local and not dry_run:
        _read_back(at_least)
    return {"changed": bool(changes), "changes": changes}
