"""A host of the lab that is no part of the cluster, and runs a real slapd for its directory."""

import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path

from clustergen.findings import Json
from clustergen.sysroot.bootstrap import run

NAME, ADDRESS = "lab-directory", "10.213.255.1"
PACKAGES = ("slapd", "ldap-utils")
BASE = "dc=lab,dc=example"
FIRST_GID = 50_000

_SETTINGS = f"""\
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
moduleload back_mdb
TLSCertificateFile /etc/ldap/directory.pem
TLSCertificateKeyFile /etc/ldap/directory.key
database mdb
suffix "{BASE}"
rootdn "gidNumber=0+uidNumber=0,cn=peercred,cn=external,cn=auth"
directory /var/lib/ldap/lab
access to attrs=userPassword by * auth
access to * by * read
"""
_UNIT = """\
[Service]
Type=forking
RuntimeDirectory=slapd
ExecStartPre=/bin/sh -c 'mkdir /var/lib/ldap/lab || exit 0; \\
    slapadd -f /etc/ldap/lab.conf -l /etc/ldap/lab.ldif'
ExecStart=/usr/sbin/slapd -f /etc/ldap/lab.conf -h "ldap:/// ldaps:/// ldapi:///"
"""
# The lab counts a host as booted once sshd answers.
_BEFORE_SSH = "[Unit]\nWants=slapd.service\nAfter=slapd.service\n"


def section(keys: Path) -> Json:
    """The model's `directory` for the lab. Its certificate and password are made once."""
    certificate = keys / "directory.pem"
    if not certificate.exists():
        (keys / "directory-password").touch(0o600)
        (keys / "directory-password").write_text(secrets.token_hex(12))
        kind = ("-x509", "-newkey", "rsa:2048", "-nodes", "-days", "3650")
        names = ("-subj", f"/CN={NAME}", "-addext", f"subjectAltName=IP:{ADDRESS}")
        run("openssl", "req", *kind, *names, "-keyout", keys / "directory.key", "-out", certificate)
    return {"url": f"ldaps://{ADDRESS}", "base": BASE, "ca_file": str(certificate)}


def _entries(users: Mapping[str, int], groups: Mapping[str, Sequence[str]], password: str) -> str:
    reader = "objectClass: organizationalRole\nobjectClass: simpleSecurityObject"
    entries = [
        f"dn: {BASE}\nobjectClass: dcObject\nobjectClass: organization\no: lab",
        f"dn: cn=reader,{BASE}\n{reader}\nuserPassword: {password}",
    ]
    for name, uid in users.items():
        entries.append(
            f"dn: uid={name},{BASE}\nobjectClass: account\nobjectClass: posixAccount\ncn: {name}\n"
            f"uidNumber: {uid}\ngidNumber: {uid}\nhomeDirectory: /home/{name}\n"
            "loginShell: /bin/bash"
        )
    gids = {name: gid for gid, name in enumerate(groups, FIRST_GID)} | dict(users)
    for name, gid in gids.items():
        members = "".join(f"\nmemberUid: {member}" for member in groups.get(name, ()))
        entries.append(f"dn: cn={name},{BASE}\nobjectClass: posixGroup\ngidNumber: {gid}{members}")
    return "\n\n".join(entries) + "\n"


def files(
    keys: Path, users: Mapping[str, int], groups: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """What makes a host with PACKAGES the directory, by path from its root."""
    return {
        "etc/ldap/lab.conf": _SETTINGS,
        "etc/ldap/lab.ldif": _entries(users, groups, (keys / "directory-password").read_text()),
        "etc/ldap/directory.pem": (keys / "directory.pem").read_text(),
        "etc/ldap/directory.key": (keys / "directory.key").read_text(),
        "etc/systemd/system/slapd.service": _UNIT,
        "etc/systemd/system/ssh.service.d/lab.conf": _BEFORE_SSH,
    }
