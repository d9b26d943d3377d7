"""ssh's ProxyCommand for a lab: the keeper hands ssh a connection made inside the lab's network.

Run as a plain script, `door.py SOCKET HOST PORT`, because it starts once for every connection.
"""

import json
import socket
import sys


def main(door: str, host: str, port: str) -> None:
    with socket.socket(socket.AF_UNIX) as keeper:
        try:
            keeper.connect(door)
        except OSError as problem:
            sys.exit(f"the lab is not up, or is another user's ({problem.strerror})")
        request = json.dumps({"connect": host, "port": int(port)}).encode() + b"\n"
        socket.send_fds(keeper, [request], [sys.stdout.fileno()])
        sys.exit(json.loads(keeper.makefile().readline() or "{}").get("error"))


if __name__ == "__main__":
    main(*sys.argv[1:])
