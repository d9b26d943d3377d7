"""Where each system's packages come from."""

import os
import re
import shutil
import subprocess
import urllib.error
import urllib.request

from clustergen.findings import Refused
from clustergen.sysroot.systems import DEBIAN, EL, UBUNTU, System

_ANSWER_SECONDS = 10
# Each repository by apt's label for it: the variable that names a mirror, and what that holds.
_VARIABLES = {
    "Debian": ("CLUSTERGEN_LAB_MIRROR", "dists/"),
    "Ubuntu": ("CLUSTERGEN_UBUNTU_MIRROR", "dists/"),
    "Rocky Linux": ("CLUSTERGEN_ROCKY_MIRROR", "9/BaseOS/"),
    "EPEL": ("CLUSTERGEN_EPEL_MIRROR", "9/Everything/"),
    "NVIDIA's CUDA repository": ("CLUSTERGEN_CUDA_MIRROR", "rhel9/"),
}


def _apt(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    return subprocess.run(command, capture_output=True, text=True).stdout


def apt_options(*names: str) -> dict[str, str]:
    return dict(re.findall(r'(?m)^(\S+) "(.+)";$', _apt("apt-config", "dump", *names)))


def known_mirrors() -> dict[str, str]:
    """Those that the environment names, or else this machine's own."""
    listing = _apt("apt-get", "indextargets", "--format", "$(LABEL) $(REPO_URI)")
    found = dict(re.findall(r"(?m)^(Debian|Debian-Security|Ubuntu) (https?://\S+)$", listing)[::-1])
    for label, (variable, _) in _VARIABLES.items():
        if chosen := os.environ.get(variable):
            found[label] = chosen.rstrip("/") + "/"
            found.pop(f"{label}-Security", None)
    return found


def mirror_of(label: str) -> str:
    if url := known_mirrors().get(label):
        return url
    variable, holds = _VARIABLES[label]
    fix = f"set {variable} to the URL of a mirror's folder that holds {holds}"
    fix = f"run `apt-get update`, or {fix}" if label == "Debian" else fix
    message = f"{label} cannot be reached: this machine knows no mirror of it"
    raise Refused.of("lab-unavailable", message, fix)


def apt_sources(system: System) -> list[str]:
    suite = system.suite
    if system.family == UBUNTU:
        url, pockets = mirror_of("Ubuntu"), ("", "-updates", "-security")
        return [f"deb {url} {suite}{p} main restricted universe multiverse" for p in pockets]
    lines = [f"deb {mirror_of('Debian')} {suite} main"]
    if (security := known_mirrors().get("Debian-Security")) and suite != "forky":
        lines.append(f"deb {security} {suite}-security main")
    return lines


def dnf_repositories(with_cuda: bool) -> dict[str, tuple[str, str]]:
    """By name: the address of each, and that of its key."""
    machine, rocky, epel = os.uname().machine, mirror_of("Rocky Linux"), mirror_of("EPEL")
    found = {
        part.lower(): (f"{rocky}9/{part}/{machine}/os/", f"{rocky}RPM-GPG-KEY-Rocky-9")
        for part in ("BaseOS", "AppStream", "CRB")
    }
    found["epel"] = (f"{epel}9/Everything/{machine}/", f"{epel}RPM-GPG-KEY-EPEL-9")
    if with_cuda:
        cuda = mirror_of("NVIDIA's CUDA repository")
        folder = f"{cuda}rhel9/{'sbsa' if machine == 'aarch64' else machine}/"
        found["cuda"] = (folder, f"{folder}D42D0685.pub")
    return found


def opener() -> urllib.request.OpenerDirector:
    options = apt_options("Acquire::http::Proxy", "Acquire::https::Proxy")
    proxies = {s: options[k] for s in ("http", "https") if (k := f"Acquire::{s}::Proxy") in options}
    return urllib.request.build_opener(urllib.request.ProxyHandler(proxies or None))


def require_reachable(system: System, with_cuda: bool = False) -> None:
    """A package manager would take minutes to give up."""
    if system.family == EL:
        indexes = [f"{url}repodata/repomd.xml" for url, _ in dnf_repositories(with_cuda).values()]
    else:
        label = "Debian" if system.family == DEBIAN else "Ubuntu"
        indexes = [f"{mirror_of(label)}dists/{system.suite}/InRelease"]
    for url in indexes:
        try:
            opener().open(url, timeout=_ANSWER_SECONDS).close()
        except (OSError, ValueError) as problem:
            cause = getattr(problem, "reason", problem)
            message = f"the packages of {system.title} cannot be reached: {url}: {cause}"
            known = known_mirrors()
            names = (_VARIABLES[k][0] for k in _VARIABLES if url.startswith(known.get(k, "\0")))
            fix = f"check this machine's network, or name another mirror in {next(names)}"
            raise Refused.of("lab-unavailable", message, fix) from None
