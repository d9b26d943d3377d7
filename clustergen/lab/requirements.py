"""What the lab needs of this machine."""

import os
import shutil
import subprocess
import sys

from clustergen.findings import Finding, error

_PROGRAMS = {
    "mmdebstrap": "mmdebstrap",
    "systemd-nspawn": "systemd-container",
    "ip": "iproute2",
    "ssh": "openssh-client",
    "ssh-keygen": "openssh-client",
    "unshare": "util-linux",
    "setpriv": "util-linux",
    "cc": "gcc libc6-dev",
}


def missing() -> list[Finding]:
    if sys.platform != "linux":
        return [error("lab-unavailable", "the lab needs Linux", "run it in a Debian machine")]
    findings = []
    path = f"{os.environ.get('PATH', '')}:/usr/sbin:/sbin"
    absent = {name: pkg for name, pkg in _PROGRAMS.items() if not shutil.which(name, path=path)}
    if absent:
        fix = f"apt-get install {' '.join(dict.fromkeys(absent.values()))}"
        findings.append(error("lab-unavailable", f"the lab needs {', '.join(absent)}", fix))
    if os.geteuid():
        findings.append(error("lab-unavailable", "the lab needs root", "run it with sudo"))
    elif "unshare" not in absent:
        trial = subprocess.run(["unshare", "-mnpf", "true"], capture_output=True, text=True)
        if trial.returncode:
            message = f"the lab cannot make namespaces here: {trial.stderr.strip()}"
            findings.append(error("lab-unavailable", message, "run it outside this container"))
    return findings
