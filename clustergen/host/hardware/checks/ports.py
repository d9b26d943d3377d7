"""InfiniBand and RoCE ports against their declared number and rate.

Ports beyond that number, as for management or with no cable, are no fault.
"""

from collections.abc import Iterator

from clustergen.findings import Finding
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.hardware_facts import INFINIBAND, PORTS_SOURCE
from clustergen.host.spec.node_spec import Ports


def _against(node: Subject, declared: Ports) -> Iterator[Finding]:
    ports = node.ports_for(declared)
    active = [port for port in ports if port.state == "ACTIVE"]
    slow = [port for port in active if port.rate < (declared.rate or 0)]
    if len(active) - len(slow) >= declared.number:
        return
    kind = "InfiniBand" if declared.link_layer == INFINIBAND else "RoCE"
    tally = f"{declared.number} {kind} ports declared, {len(active) - len(slow)} as they should be"
    down = [port for port in ports if port.state != "ACTIVE"]
    for port in down:
        message = f"{tally}; {port} is {port.state} ({port.physical})"
        fix = "start a subnet manager, such as opensm" if port.state == "INIT" else None
        yield found("port-down", message, str(port), fix)
    for port in slow:
        message = f"{tally}; {port} runs at {port.rate:g} Gb/s, and not at {declared.rate}"
        yield found("port-slow", message, str(port))
    if len(ports) < declared.number:
        absent = ", ".join(sorted(set(declared.adapters) - {port.adapter for port in ports}))
        message = f"{tally}; the kernel has " + (f"no {absent}" if absent else f"only {len(ports)}")
        fix = (
            "look for the adapter in `lspci` and for its driver in `dmesg`; reseat it if it is gone"
        )
        yield found("port-down", message, absent or None, fix)


def check(node: Subject) -> Iterator[Finding]:
    if node.seen.host and PORTS_SOURCE not in node.seen.unreadable:
        for declared in node.expected.ports:
            yield from _against(node, declared)
