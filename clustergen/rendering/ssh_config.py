"""The one source of connection settings, for Ansible and ClusterShell alike."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from clustergen.model.site import Ssh
from clustergen.rendering.jinja import BANNER


def _path(path: Path) -> str:
    return '"{}"'.format(str(path).replace("%", "%%"))


def _lines(ssh: Ssh, addresses: Mapping[str, str]) -> Iterator[str]:
    yield f"# {BANNER}\n# ssh takes the first value that it finds, so the model's come first.\n"
    for host, address in addresses.items():
        yield f"Host {host}\n  HostName {address}"
    hops = re.findall(r"(?:^|,)(?:[^@,]*@)?\[?((?<=\[)[^\]]+|[^:,]+)", ssh.jump or "")
    own = {"User": ssh.user, "Port": ssh.port}
    if hops:
        # A jump host may be one of the cluster's, and is not reached through itself.
        yield f"Host * {' '.join(f'!{hop}' for hop in hops)}"
        yield from (f"  {key} {value}" for key, value in own.items() if value)
        yield f"  ProxyJump {ssh.jump}"
    yield "Host *"
    yield from (f"  {key} {value}" for key, value in own.items() if value and not hops)
    if ssh.key:
        yield f"  IdentityFile {_path(ssh.key)}\n  IdentitiesOnly yes"
    if ssh.known_hosts:
        yield f"  UserKnownHostsFile {_path(ssh.known_hosts)}"
    yield f"  StrictHostKeyChecking {'yes' if ssh.host_keys == 'strict' else 'accept-new'}"
    yield "  BatchMode yes"
    for path in [ssh.config] if ssh.config else ["~/.ssh/config", "/etc/ssh/ssh_config"]:
        pattern = re.sub(r"([*?\[])", r"[\1]", str(path))  # Include takes a glob
        yield f'  Include "{pattern}"'


def ssh_config(ssh: Ssh, addresses: Mapping[str, str]) -> str:
    return "\n".join(_lines(ssh, addresses)) + "\n"
