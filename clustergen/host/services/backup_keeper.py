"""The keeper of the second copies. The copies stay when the role is withdrawn."""

from pathlib import Path

from clustergen.host.services import Leaving, Withdrawal
from clustergen.host.system import backup_keys, files


def _shut_the_senders_out(leaving: Leaving) -> None:
    if (authorized := Path(backup_keys.AUTHORIZED)).exists():
        text = authorized.read_text(errors="surrogateescape")
        files.edit(authorized, backup_keys.without_ours(text), leaving.dry_run)


WITHDRAWAL = Withdrawal(leaves_with_the_host=True, before=_shut_the_senders_out)
