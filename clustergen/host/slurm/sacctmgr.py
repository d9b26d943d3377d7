"""Reads and changes Slurm's database through sacctmgr."""

from collections.abc import Sequence

from clustergen.host.core.programs import output


def show(entity: str, fields: Sequence[str], *conditions: str) -> list[dict[str, str]]:
    columns = f"format={','.join(fields)}"
    text = output("sacctmgr", "-nP", "show", entity, *conditions, columns, timeout=300)
    return [dict(zip(fields, line.split("|", len(fields) - 1))) for line in text.splitlines()]


def change(*words: str) -> None:
    output("sacctmgr", "-i", *words, timeout=300)
