"""Runs the checks of the site's services on this host."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from clustergen.findings import Finding, error, warning
from clustergen.host.system import receipts
from clustergen.host.system.units import unit_states
from clustergen.host.wire import Call


def health(role: str, own_check: Call[Iterable[Finding]] | None) -> Iterator[Finding]:
    """The role's files and units, and then whether the service itself works."""
    if not (receipt := receipts.read(role)):
        yield warning("not-applied", f"the role {role} has not run here", "run `clustergen apply`")
        return
    present = receipts.observe(receipt["files"], (), unit_states(receipt["units"]))
    for path in (path for path, state in present["files"].items() if state == "absent"):
        yield error("service-down", f"{path} is missing", "run `clustergen apply`")
    units = present["units"]
    stopped = [u for u in units if not units[u].startswith("active") and not u.endswith(".mount")]
    for unit in stopped:
        fix = f"see `journalctl -u {unit}` on the host; `clustergen apply` starts it"
        yield error("service-down", f"{unit} is not running", fix)
    if own_check and not stopped:
        yield from own_check.run()


def run_all(checks: Sequence[Call[Iterable[Finding]]]) -> list[list[Finding]]:
    return [list(check.run()) for check in checks]
