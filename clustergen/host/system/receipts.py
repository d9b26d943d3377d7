"""What each role left on this host, so that drift can be seen without running the role."""

from __future__ import annotations

import stat
from collections.abc import Mapping, Sequence
from pathlib import Path

from clustergen.findings import Json
from clustergen.host.core import atomic
from clustergen.host.core.state import STATE, file_digest, read_json, write_json
from clustergen.host.spec.observed import Drift, Listed, Receipt
from clustergen.host.spec.replies import Changed
from clustergen.host.system.packages import manager
from clustergen.host.system.units import UnitStates, unit_states


def _file_state(path: str) -> str:
    try:
        status = Path(path).stat()
    except OSError:
        return "absent"
    owner = f"{status.st_uid}:{status.st_gid} {stat.S_IMODE(status.st_mode):o}"
    return f"{owner} {file_digest(path) or 'folder'}"


def _versions(packages: Sequence[str]) -> dict[str, str]:
    installed = manager().installed(packages) if packages else {}
    return {package: installed.get(package, "absent") for package in packages}


def _unit_state(shown: Mapping[str, str]) -> str:
    return " ".join(shown[key] for key in ("ActiveState", "UnitFileState") if key in shown)


def observe(
    files: Sequence[str], packages: Sequence[str], units: UnitStates
) -> dict[str, dict[str, str]]:
    return {
        "files": {path: _file_state(path) for path in files},
        "packages": _versions(packages),
        "units": {unit: _unit_state(shown) for unit, shown in units.items()},
    }


def path_of(role: str) -> Path:
    return STATE / "receipts" / f"{role}.json"


def read(role: str) -> Json | None:
    """None if there is none or it is damaged. The role is then due, and writes a new one."""
    receipt = read_json(path_of(role))
    whole = isinstance(receipt, dict) and {"digest", "files", "packages", "units"} <= set(receipt)
    return receipt if whole else None


def read_all() -> dict[str, Json]:
    roles = (path.stem for path in (STATE / "receipts").glob("*.json"))
    return {role: receipt for role in roles if (receipt := read(role))}


def names_in(found: Mapping[str, Json], kind: str) -> list[str]:
    """The files, packages or units that these receipts list."""
    return [name for receipt in found.values() for name in receipt[kind]]


def with_drift() -> dict[str, Receipt]:
    found = read_all()
    return compared(found, unit_states(names_in(found, "units")))


def compared(found: Mapping[str, Json], units: UnitStates) -> dict[str, Receipt]:
    """Each role's receipt, with what has changed on the host since it was left."""
    now = observe(names_in(found, "files"), names_in(found, "packages"), units)
    return {
        role: Receipt(
            receipt["digest"],
            [
                Drift(kind, name, now[kind][name])
                for kind in Listed
                for name, was in receipt[kind].items()
                if now[kind][name] != was
            ],
        )
        for role, receipt in found.items()
    }


def listing(path: str) -> dict[str, Json]:
    """By role, the receipts that list this file."""
    return {role: receipt for role, receipt in read_all().items() if path in receipt["files"]}


def note_rewritten(path: str) -> None:
    """For a file of a role that clustergen itself has changed, so that it is not drift."""
    for role, receipt in listing(path).items():
        receipt["files"][path] = _file_state(path)
        write_json(path_of(role), receipt)


def record(
    role: str,
    digest: str,
    files: Sequence[str],
    packages: Sequence[str],
    units: Sequence[str],
    dry_run: bool = False,
) -> Changed:
    """`digest` is of the role's source and this host's variables."""
    receipt = {"digest": digest, **observe(files, packages, unit_states(units))}
    changed = read(role) != receipt
    if changed and not dry_run:
        # Ansible does not force its files to the disk, and a receipt must not outlive them.
        for path in (Path(name) for name in files if Path(name).exists()):
            atomic.sync(path)
            atomic.sync(path.parent)
        write_json(path_of(role), receipt)
    return {"changed": changed}
