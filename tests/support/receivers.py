"""Runs on a lab host: a webhook on port 8080, and a mail relay with a login on 587."""

import http.server
import ssl
import sys
from pathlib import Path

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

PASSWORD = b'a "long" \\ $wordfish'


def keep(name, content):
    with Path(f"{name}.log").open("ab") as log:
        log.write(content + b"\n")


class Relay:
    async def handle_DATA(self, server, session, envelope):
        keep("mail", envelope.content)
        return "250 OK"


class Webhook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        keep(Path(self.path).name, self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()


def log_in(server, session, envelope, mechanism, given):
    return AuthResult(success=(given.login, given.password) == (b"slurm", PASSWORD), handled=False)


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("relay.pem", "key.pem")
rules = {"require_starttls": True, "auth_required": True, "authenticator": log_in}
rules["auth_exclude_mechanism"] = ["LOGIN"]  # its prompts are not those that Alertmanager knows
Controller(Relay(), sys.argv[1], 587, tls_context=context, **rules).start()
http.server.HTTPServer((sys.argv[1], 8080), Webhook).serve_forever()
