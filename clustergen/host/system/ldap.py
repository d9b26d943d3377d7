"""Whether SSSD will get into a directory: TLS, a simple bind and a search, as in RFC 4511.

This runs before anything is installed, so there is no LDAP library to ask.
"""

import socket
from collections.abc import Iterator
from urllib.parse import urlsplit

from clustergen.findings import Finding, error

_SECONDS = 10
_START_TLS = b"1.3.6.1.4.1.1466.20037"
_SEARCH_ENTRY, _NO_SUCH_OBJECT = 0x64, 32


def _element(tag: int, *parts: bytes) -> bytes:
    content = b"".join(parts)
    return bytes([tag, 0x84]) + len(content).to_bytes(4, "big") + content


def _received(server: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := server.recv(min(size - len(data), 65536))):
            raise OSError("it closed the connection")
        data += more
    return data


def _opened(data: bytes) -> tuple[int, bytes, bytes]:
    """The first element's tag and content, and what follows it."""
    start = 2 + (data[1] - 0x80 if data[1] > 0x80 else 0)
    end = start + (int.from_bytes(data[2:start], "big") if data[1] > 0x80 else data[1])
    return data[0], data[start:end], data[end:]


def _result(server: socket.socket, request: bytes) -> int:
    """The result code. A search that ends well and finds nothing gives noSuchObject."""
    server.sendall(_element(0x30, b"\x02\x01\x01", request))
    has_entry = request[0] != 0x63
    while True:
        tag, size = _received(server, 2)
        if tag != 0x30:
            raise OSError("it does not speak LDAP")
        size = int.from_bytes(_received(server, size - 0x80), "big") if size > 0x80 else size
        kind, content, _ = _opened(_opened(_received(server, size))[2])
        if kind != _SEARCH_ENTRY:
            return _opened(content)[1][-1] or (0 if has_entry else _NO_SUCH_OBJECT)
        has_entry = True


def _connect(url: str, authority: str) -> socket.socket:
    import ssl  # slow to import, and most commands load this module without asking a server

    parts, context = urlsplit(url), ssl.create_default_context(cadata=authority or None)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # OpenLDAP's library is not strict either
    port = parts.port or (636 if parts.scheme == "ldaps" else 389)
    with socket.create_connection((parts.hostname, port), _SECONDS) as plain:
        if parts.scheme == "ldap" and _result(plain, _element(0x77, _element(0x80, _START_TLS))):
            raise OSError("it does not offer STARTTLS")
        return context.wrap_socket(plain, server_hostname=parts.hostname)


def problems(url: str, authority: str, base: str, bind_dn: str, password: str) -> Iterator[Finding]:
    import ssl

    login = (b"\x02\x01\x03", _element(4, bind_dn.encode()), _element(0x80, password.encode()))
    # The base itself, with no limits, where objectClass is present, and none of its attributes.
    search = (_element(4, base.encode()), bytes.fromhex("0a0100 0a0100 020100 020100 010100"))
    wanted = (_element(0x87, b"objectClass"), _element(0x30, _element(4, b"1.1")))
    try:
        with _connect(url, authority) as server:
            if code := _result(server, _element(0x60, *login)):
                message = (
                    f"{url} refuses the login of {bind_dn or 'anonymous'} (LDAP result {code})"
                )
                fix = "correct directory.bind_dn, and the password in password_file or password_env"
                yield error("directory-password", message, fix)
            elif base and (code := _result(server, _element(0x63, *search, *wanted))):
                message = f"{url} does not show {base} (LDAP result {code})"
                fix = "correct directory.base, or set a directory.bind_dn that may read it"
                yield error("directory-base", message, fix)
    except ssl.SSLCertVerificationError as problem:
        message = f"the certificate of {url} does not verify: {problem.verify_message}"
        fix = "name its authority in directory.ca_file, and use its own name in directory.url"
        yield error("directory-certificate", message, fix)
    except (OSError, IndexError, ValueError) as problem:
        message = f"{url} does not answer: {getattr(problem, 'strerror', None) or problem}"
        yield error("directory-unreachable", message, "correct directory.url, or start the server")


def connection_problems(url: str, authority: str) -> Iterator[Finding]:
    """As far as one gets with no password."""
    found = problems(url, authority, "", "", "")
    return (finding for finding in found if finding.code != "directory-password")
