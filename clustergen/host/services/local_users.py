"""The local users of a host. Their accounts and homes stay when the role is withdrawn."""

from clustergen.host.services import Leaving, Withdrawal
from clustergen.host.system import users


def _shut_out(leaving: Leaving) -> None:
    users.converge_expiry({}, leaving.former_users, leaving.dry_run)
    users.converge_homes({}, leaving.dry_run)


WITHDRAWAL = Withdrawal(before=_shut_out)
