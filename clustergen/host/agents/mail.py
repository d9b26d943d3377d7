"""Slurm's MailProg. slurmctld runs it apart from its own work, as `-s SUBJECT RECIPIENTS`."""

from __future__ import annotations

import contextlib
import os
import smtplib
import ssl
import sys
import syslog
from collections.abc import Iterator
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from clustergen.findings import Json, Refused
from clustergen.host.core.text_files import text_of
from clustergen.host.spec import settings

_SECONDS = 20
_TLS_PORT, _SUBMISSION_PORT = 465, 587
_DETAILS = ("ID", "NAME", "STATE", "EXIT_CODE2", "PARTITION", "NODELIST", "STDOUT")


def compose(sender: str, subject: str, recipients: str) -> EmailMessage:
    message = EmailMessage()
    message["From"], message["Auto-Submitted"] = sender, "auto-generated"
    message["To"], message["Subject"] = (" ".join(text.split()) for text in (recipients, subject))
    message["Date"] = formatdate(localtime=True)
    message["Message-ID"] = make_msgid(domain=sender.partition("@")[2])
    details = ((name, os.environ.get(f"SLURM_JOB_{name}")) for name in _DETAILS)
    lines = [
        f"{name.rstrip('2').replace('_', ' ').lower()}: {text}" for name, text in details if text
    ]
    message.set_content(_readable("\n".join([subject, "", *lines])))
    return message


def _readable(text: str) -> str:
    return os.fsencode(text).decode(errors="replace")


def _tls_context(verify: bool, ca_file: str | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as problem:
        raise OSError(f"{ca_file} cannot be read as certificates: {problem.strerror}") from None
    if not verify:  # as between mail servers: a site's relay seldom has a certificate that verifies
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def is_verified(mail: Json) -> bool:
    is_asked = mail.get("verify_certificate", mail["port"] in (_TLS_PORT, _SUBMISSION_PORT))
    return bool(is_asked or mail.get("ca_file") or mail.get("user"))


def offers_starttls(relay: str, port: int) -> bool:
    try:
        with smtplib.SMTP(relay, port, os.uname().nodename, _SECONDS) as session:
            session.ehlo()
            return session.has_extn("starttls")
    except OSError as problem:
        message = f"{relay} does not answer on port {port}: {problem}"
        raise Refused.of("mail-relay", message, "correct notices.mail.relay and port") from None


@contextlib.contextmanager
def connection(mail: Json, password: str) -> Iterator[smtplib.SMTP]:
    """A password goes only to a relay whose certificate verifies."""
    verify = is_verified(mail)
    context, is_tls = _tls_context(verify, mail.get("ca_file")), mail["port"] == _TLS_PORT
    where = (mail["relay"], mail["port"], os.uname().nodename)
    relay = (
        smtplib.SMTP_SSL(*where, timeout=_SECONDS, context=context)
        if is_tls
        else smtplib.SMTP(*where, _SECONDS)
    )
    with relay:
        relay.ehlo()
        if not is_tls and (verify or relay.has_extn("starttls")):
            relay.starttls(context=context)
        if mail.get("user"):
            relay.login(mail["user"], password)
        yield relay


def send() -> Json:
    mail, own = settings.read().mail, os.uname().nodename
    if not mail or len(sys.argv) != 4:
        raise Refused.of("bad-usage", "usage: -s SUBJECT RECIPIENTS", "set notices.mail")
    message = compose(mail["sender"] or f"slurm@{own}", *map(_readable, sys.argv[2:]))
    try:
        password = text_of(settings.MAIL_PASSWORD_FILE) if mail.get("user") else None
        with connection(mail, password or "") as relay:
            relay.send_message(message)
    except (OSError, UnicodeError) as problem:
        said = f"{mail['relay']} did not take the mail: {problem}"
        syslog.openlog("clustergen")  # nobody reads what slurmctld's MailProg prints
        syslog.syslog(syslog.LOG_ERR, f"{said}; check notices.mail")
        raise Refused.of("command-failed", said, "check notices.mail") from None
    return {}
