"""Which firewall a host has, and what would make ours shut out an admin or the host itself."""

import contextlib
import ipaddress
import re
import socket
from collections.abc import Iterator, Sequence

from clustergen.findings import Finding, error, warning
from clustergen.host.core.programs import run

FIREWALLD, NFTABLES = "firewalld", "nftables"


def tool() -> str:
    return FIREWALLD if run("systemctl", "is-active", "--quiet", FIREWALLD).ok else NFTABLES


def _ssh_ports(ports: Sequence[str]) -> Iterator[Finding]:
    """The listeners on loopback are forwardings of someone's session."""
    listeners = run("ss", "--no-header", "--listening", "--tcp", "--numeric", "--processes").out
    own = re.findall(r'(?m)^\S+ +\d+ +\d+ +(?!127\.|\[::1\])\S+:(\d+) .*"sshd"', listeners)
    for closed in ports:
        low, _, high = closed.partition("-")
        for port in sorted({p for p in own if int(low) <= int(p) <= int(high or low)}):
            message = f"sshd listens on port {port}, which the firewall would close with {closed}"
            yield error("firewall", message, "move sshd, or those ports of Slurm's")


def _own_addresses(networks: Sequence[str], peers: Sequence[str]) -> Iterator[Finding]:
    """A host with several networks may not send from the address that it is known by."""
    trusted, strangers = list(map(ipaddress.ip_network, networks)), set()
    for peer in peers:
        with contextlib.suppress(OSError):  # preflight names what does not resolve
            family, *_, target = socket.getaddrinfo(peer, 9, type=socket.SOCK_DGRAM)[0]
            with socket.socket(family, socket.SOCK_DGRAM) as route:
                route.connect(target)  # this sends nothing
                own = ipaddress.ip_address(route.getsockname()[0])
            if not (own.is_loopback or any(own in network for network in trusted)):
                strangers.add(str(own))
    for address in sorted(strangers) if networks else ():
        message = f"it talks to the controller from {address}, which the firewall would shut out"
        yield error("firewall", message, "add that address's network to firewall.networks")


def rules_of(zones: str) -> set[tuple[str, str, str]]:
    """Each zone, kind and value. NetworkManager and Docker bind interfaces at run time."""
    rules = set()
    for zone, body in re.findall(r"(?m)^(\S+).*((?:\n[ \t].*)*)", zones):
        for kind, values in re.findall(r"(?m)^  (services|ports|protocols|sources):(.*)", body):
            rules |= {(zone, kind, value) for value in values.split()}
        rules |= {(zone, "rule", rule) for rule in re.findall(r"(?m)^\s+rule (.*)", body)}
    return rules


def _unsaved_rules() -> Iterator[Finding]:
    now, saved = (
        rules_of(run("firewall-cmd", *options, "--list-all-zones").out)
        for options in ((), ("--permanent",))
    )
    for zone, kind, value in sorted(now - saved)[:1]:
        message = (
            f"reloading firewalld would drop an unsaved rule of the zone {zone}: {kind} {value}"
        )
        fix = "keep it with `firewall-cmd --runtime-to-permanent`, or drop it with `--reload`"
        yield error("firewall", message, fix)


def obstacles(ports: Sequence[str], networks: Sequence[str], peers: Sequence[str]) -> list[Finding]:
    findings = [*_ssh_ports(ports), *_own_addresses(networks, peers)]
    if tool() == FIREWALLD:
        findings += _unsaved_rules()
    elif "Status: active" in run("ufw", "status").out:
        fix = "let the cluster's hosts in there too, with `ufw allow from NETWORK`"
        findings.append(warning("firewall", "ufw is active, and what it closes stays closed", fix))
    return findings
