from pathlib import Path
from typing import Annotated

import typer

from clustergen.cli.options import AsJson, Timeout, flag, option
from clustergen.cli.results import finish, progress_bar, say
from clustergen.findings import BadUsage, has_errors


def discover(
    hosts: Annotated[
        str | None, typer.Argument(metavar="[HOSTLIST]", help="Such as 'gpu[01-08]'.")
    ] = None,
    cluster: Annotated[
        Path | None,
        option(
            "CLUSTER",
            "The cluster.yaml whose ssh settings to use. Default: ./cluster.yaml, if it exists.",
        ),
    ] = None,
    topology: Annotated[
        bool,
        flag("--topology", "Print the InfiniBand switches or NVLink domains, not node groups."),
    ] = False,
    fabric: Annotated[
        Path | None,
        option(
            "FILE",
            "Print the switches of a saved `ibnetdiscover`; no host is asked.",
            readable=False,
        ),
    ] = None,
    add: Annotated[bool, flag("--add", "Also add the result to cluster.yaml.")] = False,
    timeout: Timeout = 20,
    as_json: AsJson = False,
) -> None:
    """Probe hosts over SSH, and print the node groups or the topology that describe them.

    Example: clustergen discover 'gpu[01-08]' --add
    """
    from clustergen.discovery import add_hosts
    from clustergen.model.dump import to_yaml
    from clustergen.model.loader import model_file

    path = model_file(cluster or Path())
    if add and not cluster and not path.exists():
        raise BadUsage.of(
            "bad-usage", "there is no cluster.yaml to add to", "name it with --cluster"
        )
    model = add_hosts.read_model(path) if cluster or path.exists() else None
    shapes = topology or fabric is not None
    if shapes and add and model and (model.topology.kinds or model.topologies):
        fix = "remove it first; or leave --add out, and compare the two"
        raise BadUsage.of(
            "bad-usage", "the model has a topology already", fix, model.place("topology")
        )
    with progress_bar("probing") as progress:
        if shapes:
            found = add_hosts.discover_topology(hosts, fabric, model, timeout, progress)
        else:
            found = add_hosts.discover_hosts(hosts, model, add, timeout, progress)
    if add and found.model:
        add_hosts.add_to_file(path, found.model)
    added = "the topology" if shapes and found.model else ", ".join(found.model.get("nodes", ()))
    if add or as_json:
        hint = "; list them in a partition" if "nodes" in found.model else ""
        finish(
            found.findings,
            as_json,
            f"added {added or 'nothing'} to {path}{hint}",
            model=found.model,
        )
    print(to_yaml(found.model), end="")
    for finding in found.findings:  # stdout stays a piece of a model
        say(str(finding))
    raise typer.Exit(int(has_errors(found.findings)))
