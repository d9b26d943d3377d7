"""The login to the mail relay, from a controller."""

from collections.abc import Iterator, Mapping

from clustergen.findings import Finding, Json, error
from clustergen.host.services import Withdrawal
from clustergen.host.spec import settings as paths


def needs(relay: Json, secrets: Mapping[str, str]) -> Iterator[Finding]:
    import smtplib  # slow to import, and most commands load this module without sending

    from clustergen.host.agents import mail

    try:
        with mail.connection(relay, secrets.get("mail_password", "")):
            return
    except smtplib.SMTPAuthenticationError:
        message = f"{relay['relay']} refuses the login of {relay['user']}"
        fix = "correct notices.mail.user, and the password in password_file or password_env"
    except (OSError, ValueError) as problem:
        message = (
            f"cannot {'log in' if relay.get('user') else 'send'} to {relay['relay']}: {problem}"
        )
        fix = "correct notices.mail.relay and port, or name its authority in ca_file"
    yield error("mail-relay", message, fix)


WITHDRAWAL = Withdrawal(secret_file=paths.MAIL_PASSWORD_FILE)
