"""The SSH keys by which hosts hand their backups in to the host that keeps the second copies."""

import re

from clustergen.host.core.text_files import read_file
from clustergen.host.spec.settings import BACKUP_SSH_KEY

AUTHORIZED = "/root/.ssh/authorized_keys"
_OURS = re.compile(r"(?m)^.*?ssh-ed25519 (\S+) clustergen-backup-of-\S+$\n?")


def known_here() -> list[str]:
    """A sender's own public key, and those that a keeper lets in."""
    return _OURS.findall(f"{read_file(f'{BACKUP_SSH_KEY}.pub')}\n{read_file(AUTHORIZED)}")


def without_ours(text: str) -> str:
    return _OURS.sub("", text)
