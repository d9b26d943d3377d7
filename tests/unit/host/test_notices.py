"""Mail and the webhook, against servers on the loopback address."""

import contextlib
import json
import os
import sys
import syslog
from http.server import BaseHTTPRequestHandler

import pytest

from clustergen import Refused, load, render
from clustergen.host.agents import mail, watcher, webhook
from clustergen.host.core import state as host_state
from clustergen.host.core.programs import Result
from clustergen.host.slurm import scontrol
from clustergen.host.spec import settings
from clustergen.host.system import receipts
from tests.support.relays import Relay, serving
from tests.support.sites import write_model


@pytest.mark.parametrize(
    ("asked", "offers_tls", "complaint"),
    [
        ({}, True, None),
        ({}, False, None),
        ({"verify_certificate": True}, True, "certificate verify failed"),
        ({"verify_certificate": True}, False, "STARTTLS"),
        ({"ca_file": "CA"}, True, None),
        ({"ca_file": "CA"}, False, "STARTTLS"),
        ({"ca_file": "CA", "relay": "localhost"}, True, "mismatch"),
        ({"ca_file": "/absent.pem"}, True, "/absent.pem"),
    ],
)
def test_a_relay_is_verified_if_the_model_asks(
    asked, offers_tls, complaint, certificate, tmp_path, monkeypatch
):
    logged = []
    monkeypatch.setattr(syslog, "syslog", lambda level, line: logged.append(line))
    monkeypatch.setattr(sys, "argv", ["mail", "-s", "Job 1 ended", "ann@example.org"])
    monkeypatch.setattr(settings, "PATH", str(tmp_path / "site.json"))
    asked = {key: certificate[0] if value == "CA" else value for key, value in asked.items()}
    with serving(Relay, tls=offers_tls and certificate[1]) as relay:
        model = {"notices": {"mail": {"relay": "127.0.0.1", "port": relay.port, **asked}}}
        (tmp_path / "site.json").write_text(render(load(write_model(tmp_path, model)))["site.json"])
        with pytest.raises(Refused, match=complaint) if complaint else contextlib.nullcontext():
            mail.send()
    assert (len(relay.heard), len(logged)) == ((0, 1) if complaint else (1, 0))


class Web(BaseHTTPRequestHandler):
    """An endpoint, or a proxy that opens no tunnel."""

    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.heard.append(f"{self.command} {self.path}")
        self.send_response(self.server.status if self.command == "POST" else 403)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    do_CONNECT = do_GET = do_POST

    def log_message(self, *ignored):
        """Nothing."""


@pytest.fixture(autouse=True)
def no_proxy_of_this_machine(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def test_the_webhook_goes_through_the_proxy_unless_it_is_exempt(monkeypatch):
    with serving(Web, status=200) as proxy, serving(Web, status=200) as endpoint:
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.port}")
        place = f"127.0.0.1:{endpoint.port}"
        assert webhook.post(f"http://{place}/hush", ["a"]) is None
        assert "hush" not in webhook.post(f"https://{place}/hush", ["a"])
        assert proxy.heard == [f"POST http://{place}/hush", f"CONNECT {place}"]
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert webhook.post(f"http://{place}/hush", ["a"]) is None
        assert endpoint.heard == ["POST /hush"]


def test_a_redirect_is_no_delivery_and_a_lost_address_no_crash():
    with serving(Web, status=302) as endpoint:
        assert webhook.post(f"http://127.0.0.1:{endpoint.port}/", ["a"]) == "status 302"
    assert endpoint.heard == ["POST /"] and "address" in webhook.post("", ["a"])


def test_the_models_proxy_reaches_the_service(tmp_path):
    notices = {"webhook_env": "HOOK", "webhook_proxy": "http://proxy.example:3128"}
    files = render(load(write_model(tmp_path, {"notices": notices})))
    assert "https_proxy=http://proxy.example:3128" in files["units/clustergen-watch.service"]


@pytest.fixture
def rounds(tmp_path, monkeypatch):
    """Runs the watcher on one answer of squeue a round, and returns the notices."""
    monkeypatch.setattr(receipts, "STATE", tmp_path)
    monkeypatch.setattr(host_state, "STATE", tmp_path)
    monkeypatch.setattr(watcher, "_SEEN", tmp_path / "watched.json")
    monkeypatch.setattr(settings, "read", lambda: settings.Settings("ml"))
    monkeypatch.setattr(scontrol, "nodes", dict)

    def watch(*answers):
        sent, queue = [], list(answers)
        monkeypatch.setattr(watcher, "run", lambda *command: Result(0, queue.pop(0), ""))
        monkeypatch.setattr(webhook, "post", lambda address, lines: sent.extend(lines))
        monkeypatch.setattr(watcher.time, "sleep", lambda seconds: queue[0])
        with pytest.raises(IndexError):
            watcher.serve(True)
        return sent

    return watch


def test_a_preempted_job_gets_one_notice_whether_it_ends_or_is_requeued(rounds):
    before = "4|ann|RUNNING|0:04|0|a|\n5|ann|RUNNING|0:04|0|b|\n3|ann|PENDING|0:00|2|c|\n"
    after = "4|ann|PREEMPTED|0:05|0|a|\n5|ann|PENDING|0:00|1|b|\n3|ann|PENDING|0:00|2|c|\n"
    assert rounds(before, after, after) == [
        'ml: job 4 "a" of ann: preempted after 0:05',
        'ml: job 5 "b" of ann: preempted or otherwise requeued',
    ]


def test_what_an_earlier_release_had_seen_is_no_news(rounds):
    watcher._SEEN.write_text(json.dumps({"jobs": ["4"], "drained": {}, "waiting": ["ml: a"]}))
    assert rounds("4|ann|FAILED|0:05|0|a|\n5|ann|PENDING|0:00|1|b|\n") == ["ml: a"]


def test_a_notice_is_sent_once_though_the_state_is_damaged_and_cannot_be_saved(rounds, monkeypatch):
    def full(path, data):
        raise OSError(28, "No space left on device")

    watcher._SEEN.write_text("\0")
    monkeypatch.setattr(watcher, "write_json", full)
    assert len(rounds("", *["4|ann|FAILED|0:05|0|a|\n"] * 2)) == 1
