"""A cache of packages for the lab's hosts, which have no route out."""

import hashlib
import socket
import urllib.error
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from clustergen.host.core import atomic
from clustergen.sysroot import mirror
from clustergen.sysroot.cache import CACHE

PORT = 3142


def over_http(text: str) -> str:
    """Hosts speak plain HTTP to the cache; they check the signatures themselves."""
    return text.replace("https://", "http://")


def serve(listener: socket.socket, mirrors: Sequence[str]) -> None:
    """A proxy for these mirrors and for no other address."""
    opener = mirror.opener()
    store = CACHE / "packages"
    store.mkdir(parents=True, exist_ok=True)

    def fetch(url: str) -> bytes:
        lasting = url.endswith((".deb", ".rpm")) or "/by-hash/" in url
        kept = store / hashlib.sha256(url.encode()).hexdigest()  # two systems may share a name
        if lasting and kept.exists():
            return kept.read_bytes()
        with opener.open(url, timeout=120) as response:
            content: bytes = response.read()
        if lasting:
            atomic.write(kept, content)
        return content

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            bases = [base for base in mirrors if self.path.startswith(over_http(base))]
            status, content = 403, b""
            try:
                if bases and "/../" not in self.path:
                    status, content = 200, fetch(bases[0] + self.path[len(over_http(bases[0])) :])
            except OSError as problem:
                status = problem.code if isinstance(problem, urllib.error.HTTPError) else 502
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *ignored: object) -> None:
            """apt reports its own failures."""

    server = ThreadingHTTPServer(("", 0), Handler, bind_and_activate=False)
    server.socket = listener
    server.serve_forever()
