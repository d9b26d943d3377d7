"""A Slack-compatible webhook. Its address is a secret, so no message here quotes it."""

from __future__ import annotations

import hashlib
import html
import http.client
import json
import re
import urllib.error
import urllib.request
from collections.abc import Sequence
from pathlib import Path

from clustergen.findings import Json, Refused, error
from clustergen.host.spec.settings import WEBHOOK_FILE
from clustergen.host.system import addresses, files

_SECONDS = 10


def content_of(address: str) -> bytes:
    address = files.secret_of(address).strip()
    if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[!-~]*)?", address, re.ASCII):
        fix = "check notices.webhook_file or webhook_env"
        raise Refused(
            error("webhook-address", "the webhook's address is no http or https URL", fix)
        )
    return f"{address}\n".encode()


def digest_of(address: str) -> str:
    return hashlib.sha256(content_of(address)).hexdigest()


def require_tls(address: str, section: str) -> None:
    if addresses.crosses_the_network_in_clear(address.strip()):
        message = f"the webhook of {section} is an http URL, so its secret travels in clear text"
        raise Refused(error("webhook-address", message, f"use https, or set {section}.allow_http"))


def converge_address(address: str, dry_run: bool, allow_http: bool = False) -> Json:
    if not allow_http:
        require_tls(content_of(address).decode(), "notices")
    return {"changed": files.put(Path(WEBHOOK_FILE), content_of(address), 0o600, "root", dry_run)}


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
