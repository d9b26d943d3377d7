"""Which hosts are behind the model's Slurm release, and whether Slurm can make that jump."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clustergen import hostlist
from clustergen.findings import Finding, error
from clustergen.host.spec.observed import HostState

# The oldest release whose database and saved state each one reads.
_READS_FROM = {
    "22.05": "20.11",
    "23.02": "21.08",
    "23.11": "22.05",
    "24.05": "23.02",
    "24.11": "23.02",
    "25.05": "23.11",
    "25.11": "24.05",
    "26.05": "24.11",
    "26.11": "25.05",
}


def _oldest_read_by(release: str) -> str:
    """From 25.05 on, a release comes every half year, and reads what the three before it saved."""
    year, month = divmod(int(release[:2]) * 12 + int(release[3:]) - 1 - 18, 12)
    return _READS_FROM.get(release, f"{year}.{month + 1:02}")


class Upgrade(NamedTuple):
    hosts: Sequence[str] = ()
    text: str = ""
    of_state: bool = False  # a controller or slurmdbd is among them


def refusals(there: str, wanted: str) -> Iterator[Finding]:
    if there > wanted:
        message = (
            f"Slurm {there} -> {wanted} is a downgrade, and {wanted} cannot read what {there} saved"
        )
        yield error("slurm-downgrade", message, f'set slurm.version to "{there}"')
    elif there < _oldest_read_by(wanted):
        step = max((r for r, oldest in _READS_FROM.items() if oldest <= there), default="22.05")
        message = f"Slurm {wanted} cannot read what {there} saved"
        yield error("slurm-jump", message, f"upgrade to {step} first")


def of_builds(old: str, new: str) -> str:
    return f"Slurm's packages change from {old} to {new}"


def needed(
    states: Mapping[str, HostState], state_hosts: Sequence[str], release: str, build: str
) -> tuple[Upgrade, list[Finding]]:
    """`state_hosts` are the hosts with saved state. Any other may jump as far as it likes.

    Another build of the same release is an upgrade too: it replaces the same libraries.
    """
    releases = {host: sorted(state.releases.values()) for host, state in states.items()}
    findings = [
        finding._replace(nodes=(host,))
        for host, found in releases.items()
        for there in dict.fromkeys(found)
        if there > release or host in state_hosts
        for finding in refusals(there, release)
    ]
    older = {host: found[0] for host, found in releases.items() if found and found[0] < release}
    others = {h: s.builds[0] for h, s in states.items() if s.builds and build not in s.builds}
    hosts = [host for host in states if host in older or host in others]
    texts = [f"Slurm {min(older.values())} -> {release}"] if older else []
    texts += [of_builds(min(others.values()), build)] if others else []
    text = f"{hostlist.fold(hosts)}: {', and '.join(texts)}"
    return Upgrade(hosts, text, any(host in hosts for host in state_hosts)), findings
