"""A Slack-compatible webhook. Its address is a secret, so no message here quotes it."""

from __future__ import annotations

import html
import http.client
import json
import urllib.error
import urllib.request
from collections.abc import Sequence

from clustergen.host.spec.settings import WEBHOOK_FILE

_SECONDS = 10


def message(lines: Sequence[str]) -> bytes:
    """A job's name must not become a link, or a mention of everyone."""
    text = "\n".join(html.escape(" ".join(line.split()), quote=False) for line in lines)
    return json.dumps({"text": text.replace("@", "@\u200b"), "mrkdwn": False}).encode()


def post(address: str, lines: Sequence[str]) -> str | None:
    """Returns what went wrong, if anything. Honours https_proxy, http_proxy and no_proxy."""
    if not address.startswith(("http://", "https://")):
        return f"{WEBHOOK_FILE} holds no address"
    opener = urllib.request.OpenerDirector()  # one that follows no redirect: that drops the text
    opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler())
    opener.add_handler(urllib.request.UnknownHandler())
    headers = {"Content-Type": "application/json", "User-Agent": "clustergen"}
    try:
        request = urllib.request.Request(address, message(lines), headers)
        with opener.open(request, timeout=_SECONDS) as response:
            status = response.status
    except urllib.error.URLError as problem:
        return type(problem.reason if isinstance(problem.reason, OSError) else problem).__name__
    except (OSError, ValueError, http.client.HTTPException) as problem:
        return type(problem).__name__
    return None if status < 300 else f"status {status}"
