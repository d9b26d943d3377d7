"""Which distribution this host runs. What differs between them is in distributions/, not code."""

from __future__ import annotations

import configparser
import functools
import os
import pkgutil
import re
from typing import NamedTuple

from clustergen.findings import Refused
from clustergen.host.core.text_files import read_file

FAMILIES = ("debian", "ubuntu", "el")


class Distribution(NamedTuple):
    title: str
    codename: str
    values: configparser.ConfigParser
    system: str  # such as ubuntu-24.04 or el-9

    @property
    def name(self) -> str:
        """Debian, Ubuntu or RedHat, as the roles' variable files are called."""
        return self.values["system"]["name"]


def _values(family: str) -> configparser.ConfigParser:
    values = configparser.ConfigParser(interpolation=None)
    for name in dict.fromkeys((FAMILIES[0], family)):
        text = pkgutil.get_data("clustergen.host.system", f"distributions/{name}.ini") or b""
        values.read_string(text.decode())
    return values


def identify(os_release: str) -> Distribution:
    said = dict(re.findall(r'(?m)^(\w+)="?(.*?)"?$', os_release))
    title, version = said.get("PRETTY_NAME", "this system"), said.get("VERSION_ID", "testing")
    for family, values in zip(FAMILIES, map(_values, FAMILIES)):
        ids, versions = (values["system"][key].split() for key in ("ids", "versions"))
        known = {version, version.partition(".")[0]}.intersection(versions)
        if said.get("ID") in ids and known:
            codename = said.get("VERSION_CODENAME", "")
            return Distribution(title, codename, values, f"{family}-{known.pop()}")
    fix = "use Debian 12 or 13, Ubuntu 22.04 or 24.04, or Enterprise Linux 9; or mark the group "
    fix += "managed: false and deploy the rendered files"
    raise Refused.of("unsupported-system", f"the roles cannot install on {title}", fix)


@functools.cache
def current() -> Distribution:
    return identify(read_file("/etc/os-release"))


def platform() -> tuple[str, str]:
    """The system and the architecture that Slurm has to be built for."""
    return current().system, os.uname().machine


def has_selinux() -> bool:
    """Permissive counts too, as it may be enforcing after the next boot."""
    return read_file("/sys/fs/selinux/enforce") in ("0", "1")
