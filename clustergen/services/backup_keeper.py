"""The host that keeps the second copies of the backups."""

import itertools
from collections.abc import Iterator

from clustergen.host.spec import settings
from clustergen.host.spec.observed import HostState
from clustergen.services import backup_sender
from clustergen.services.spec import Inputs, RoleSpec, Situation

_SENDER = backup_sender.SERVICE


def _is_not_let_in(sender: HostState, keeper: HostState) -> bool:
    receipt = sender.receipts.get(_SENDER.name)
    gets_a_new_key = not receipt or any(
        drift.name == settings.BACKUP_SSH_KEY for drift in receipt.drift
    )
    return gets_a_new_key or not set(sender.backup_keys) <= set(keeper.backup_keys)


def _new_senders(situation: Situation) -> Iterator[tuple[str, str]]:
    groups, states = situation.groups, situation.seen.hosts
    for keeper, sender in itertools.product(groups["slurm_backup_keeper"], groups[_SENDER.group]):
        if keeper in states and sender in states and _is_not_let_in(states[sender], states[keeper]):
            yield keeper, f"take the backups of {sender}"


SERVICE = RoleSpec(
    "backup_keeper",
    group="slurm_backup_keeper",
    part="upkeep",
    subject="the second copies of the backups",
    inputs=lambda context: Inputs({"backup_keeper_senders": context.groups[_SENDER.group]}),
    hosts=backup_sender.keeper_of,
    also_due=_new_senders,
)
