"""Servers on the loopback address, and a mail relay for one."""

import contextlib
import socketserver
import threading


@contextlib.contextmanager
def serving(handler, **attributes):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        vars(server).update(attributes, heard=[], port=server.server_address[1])
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError):
            self.request.sendall(b"220 ready\r\n")
            self.converse(self.request, self.server.tls)

    def converse(self, link, tls):
        with link.makefile("rb") as lines:
            for line in lines:
                if line.upper().startswith(b"STARTTLS"):
                    link.sendall(b"220 go on\r\n")
                    with tls.wrap_socket(link, server_side=True) as secure:
                        self.converse(secure, None)
                    return
                if line.upper().startswith(b"DATA"):
                    link.sendall(b"354 go on\r\n")
                    self.server.heard.append(b"".join(iter(lines.readline, b".\r\n")))
                answers = {b"EHLO": b"250-hi\r\n250 STARTTLS"} if tls else {}
                link.sendall({**answers, b"QUIT": b"221"}.get(line[:4].upper(), b"250") + b"\r\n")
