"""Ports that flap or count errors. The limits are NVSentinel's, but that a flap takes two falls."""

from collections.abc import Iterator

from clustergen.findings import Finding
from clustergen.host.hardware.checks.subject import Subject
from clustergen.host.spec.finding_codes import found

# The most that each may rise in an hour.
_OF_THE_LINK = {
    "symbol_error": 120,
    "excessive_buffer_overrun_errors": 0,
    "local_link_integrity_errors": 0,
}
# The most in a minute. A job or congestion can cause these, so they never drain a node.
_OF_THE_TRAFFIC = {
    "link_error_recovery": 5,
    "port_rcv_errors": 600,
    "port_xmit_discards": 6000,
    "local_ack_timeout_err": 60,
    "roce_slow_restart": 600,
    "rnr_nak_retry_err": 0,
}


def check(node: Subject) -> Iterator[Finding]:
    history = node.seen.history
    for port in (str(p) for declared in node.expected.ports for p in node.ports_for(declared)):
        if (falls := history.increase(port, "link_downed")) > 1:
            yield found("port-flapping", f"{port} went down {falls} times", port)
        errors = [
            f"{name} rose by {amount}"
            for name, most in _OF_THE_LINK.items()
            if (amount := history.increase(port, name)) > most
        ]
        if errors:
            yield found("port-errors", f"on {port}, {' and '.join(errors)}", port)
        losses = [
            f"{name} rose by {rate:.0f} a minute"
            for name, most in _OF_THE_TRAFFIC.items()
            if (rate := history.peak_per_minute(port, name)) > most
        ]
        if losses:
            yield found("port-degraded", f"on {port}, {' and '.join(losses)}", port)
