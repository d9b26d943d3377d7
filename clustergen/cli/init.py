from pathlib import Path
from typing import Annotated

import typer

from clustergen.cli.options import AsJson, flag
from clustergen.cli.results import finish
from clustergen.findings import Finding, Place, Refused


def init(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="The folder in which to write cluster.yaml.")
    ] = Path(),
    local: Annotated[
        bool, flag("--local", "Probe this machine, and describe it as a cluster of one host.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write a commented cluster.yaml to start from.

    Example: clustergen init sites/ml
    """
    from clustergen.model import starter
    from clustergen.rendering.saving import save

    path = folder / "cluster.yaml"
    if path.exists():
        message = "this folder already has a cluster.yaml"
        raise Refused.of("would-overwrite", message, "choose another folder", Place(str(path)))
    findings: list[Finding] = []
    if local:
        from clustergen.discovery.add_hosts import discover_this_machine

        host, (model, findings) = discover_this_machine(20)
        if not model:
            raise Refused(*findings)
        text = starter.one_host(host, model)
    else:
        text = starter.example()
    folder.mkdir(parents=True, exist_ok=True)
    save(path, text.encode())
    finish(findings, as_json, f"wrote {path}; edit it, then run `clustergen check`", file=str(path))
