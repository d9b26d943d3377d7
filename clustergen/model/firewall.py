"""The firewall: which addresses may reach Slurm's ports and its database."""

import ipaddress
from typing import Annotated

from clustergen.model import values as v

SRUN_PORTS = "61000-64999"  # above those that Linux gives to outgoing connections


def _network(value: object) -> str:
    text = v.scalar(value, "10.1.0.0/16")
    try:
        network = ipaddress.ip_network(text.partition("%")[0])
    except ValueError as problem:
        whole = ipaddress.ip_network(text, strict=False) if "host bits" in str(problem) else None
        fix = f"write it like {whole or '10.1.0.0/16'}, or give one address"
        raise v.Mistake(f"{v.shown(text)} is not a network", fix) from None
    if not network.prefixlen:
        raise v.Mistake(f"{text} is every address", "name the cluster's own network")
    return str(network)


_Networks = Annotated[list[Annotated[str, v.parsed(_network)]], v.or_scalar(list[str])]


class Firewall(v.Switchable):
    """Only the cluster's hosts reach Slurm's ports and its database. No other port is closed."""

    enabled: v.Flag | None = v.unset(
        "Whether the firewall is set up. Default: true if networks is set."
    )
    networks: _Networks = v.optional(
        list, "Let in beside the model's addresses, as 10.1.0.0/16. Needed if it has none."
    )

    @property
    def is_on(self) -> bool:
        return bool(self.networks) if self.enabled is None else self.enabled
