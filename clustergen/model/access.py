"""How people reach the cluster: the site's directory, the REST API, and limits on login hosts."""

import ipaddress
from typing import Annotated

from pydantic import Field

from clustergen.model import values as v

_LdapUrl = Annotated[
    str,
    v.matching(
        r"ldaps?://(\w[\w.-]*|\[[0-9a-fA-F:]+\])(:([1-5]?\d{1,4}|6[0-4]\d{3}))?/?",
        "the URL of an LDAP server",
        "write it like ldaps://ldap.example.org",
    ),
]


def _distinguished_name(value: object) -> str:
    text = v.line(value)
    if "=" not in text.partition(",")[0]:
        fix = 'write it like "dc=example,dc=org", in quotes'
        raise v.Mistake(f"{v.shown(text)} is not a distinguished name", fix)
    return text


def _address(value: object) -> str:
    text = v.scalar(value, "127.0.0.1")
    try:
        return str(ipaddress.ip_address(text.partition("%")[0]))
    except ValueError:
        fix = "give one of the host's, or 0.0.0.0 for all"
        raise v.Mistake(f"{v.shown(text)} is not an IP address", fix) from None


_Dn = Annotated[str, v.parsed(_distinguished_name)]
ListenAddress = Annotated[str, v.parsed(_address)]


class Directory(v.Section):
    url: Annotated[list[_LdapUrl], v.or_scalar(list[str])] = Field(
        min_length=1, description="One or more. ldap:// uses STARTTLS; nothing goes without TLS."
    )
    base: _Dn = Field(description="Where users and groups are searched.")
    ca_file: v.LocalPath | None = v.unset(
        "The authority of its certificate, in PEM. Default: the hosts' own."
    )
    bind_dn: _Dn | None = v.unset("The DN as which SSSD searches. Default: anonymous.")
    password_file: v.LocalPath | None = v.unset(
        "Holds bind_dn's password. Keep it outside the site's folder."
    )
    password_env: v.Variable | None = v.unset(
        "An environment variable that holds the secret, in place of the file."
    )
    ldap_schema: Annotated[str, *v.choice("rfc2307", "rfc2307bis", "ipa", "ad")] = v.optional(
        "rfc2307", "As in sssd.conf. rfc2307bis lists a group's members by DN."
    )
    id_mapping: v.Flag = v.optional(
        True, "With the schema ad: UIDs come from the SIDs. false: from uidNumber."
    )
    login: Annotated[str, *v.choice("members", "everyone")] = v.optional(
        "members",
        "members: the accounts' users and groups and the admins can log in, and only "
        "the admins on a host that is not for logins or jobs.",
    )


class RestApi(v.Switchable):
    enabled: v.Flag = v.optional(True, "`rest_api: false` says the same.")
    host: v.Host | None = v.unset("A controller or login host. Default: the first controller.")
    listen: ListenAddress = v.optional(
        "127.0.0.1", "Any other address sends tokens over the network in the clear."
    )
    port: Annotated[int, v.whole(1024, 65535)] = v.optional(
        6820, "The port on which slurmrestd listens for HTTP."
    )

    @property
    def endpoint(self) -> str:
        return (
            f"[{self.listen}]:{self.port}" if ":" in self.listen else f"{self.listen}:{self.port}"
        )

    @property
    def is_on_loopback(self) -> bool:
        return ipaddress.ip_address(self.listen).is_loopback


class LoginLimits(v.Section):
    cpus: v.Positive | None = v.unset("For all of a user's processes together.")
    memory: v.Size | None = v.unset(
        "For all of a user's processes together. Beyond it, one of them is killed."
    )

    @property
    def is_on(self) -> bool:
        return bool(self.cpus or self.memory)
