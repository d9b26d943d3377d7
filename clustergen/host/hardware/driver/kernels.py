"""The running kernel, the packages that follow its updates, and whether it demands signatures."""

import re
from pathlib import Path

from clustergen.host.core.programs import run
from clustergen.host.system import distribution
from clustergen.host.system.packages import Manager

_SECURE_BOOT = Path("/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c")


def running() -> str:
    return run("uname", "-r").out.strip()


def name_parts(kernel: str) -> dict[str, str]:
    """The words that the distributions' files build package names from."""
    plain, plus, variant = kernel.partition("+")
    return {"kernel": kernel, "plain_kernel": plain, "variant": f"-{variant}" if plus else ""}


def flavours(manager: Manager, kernel: str) -> list[str]:
    """Such as amd64 or generic-hwe-22.04: what the kernel's own name has, if nothing says more."""
    own = re.sub(r"^[0-9.]+(-[0-9]+|\+\w+)?-", "", kernel)
    tracked = (name.removeprefix("linux-image-") for name in manager.installed(["linux-image-*"]))
    named = (name.replace("virtual", "generic") for name in tracked)
    return [name for name in named if name == own or name.startswith(f"{own}-")] or [own]


def has_secure_boot() -> bool:
    return _SECURE_BOOT.exists() and _SECURE_BOOT.read_bytes()[-1:] == b"\x01"


def dkms_key() -> str:
    return distribution.current().values["names"]["dkms_key"]


def trusts_dkms() -> bool:
    return "already enrolled" in run("mokutil", "--test-key", dkms_key()).out
