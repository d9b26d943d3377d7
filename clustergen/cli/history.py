import time
from pathlib import Path
from typing import Annotated

import typer

from clustergen import hostlist
from clustergen.cli.options import AsJson, ClusterOption, option
from clustergen.cli.results import finish, say
from clustergen.findings import BadUsage, Finding, did_you_mean

_Subject = Annotated[
    str | None,
    typer.Argument(metavar="[HOSTLIST|SERIAL]", help="Nodes, or a card's serial number or UUID."),
]


def history(
    subject: _Subject = None,
    cluster: ClusterOption = Path(),
    bundle: Annotated[
        Path | None, option("FILE", "Write what a vendor asks for, as a .tar.gz file.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the faults, repairs and time out of service of the cards and the nodes.

    Example: clustergen history gpu02 --bundle gpu02.tar.gz
    """
    from clustergen.fleet.controller import ask_any
    from clustergen.host.slurm import history_folder
    from clustergen.host.wire import call
    from clustergen.model.loader import open_site
    from clustergen.rendering.saving import save
    from clustergen.reports import history as records
    from clustergen.reports import history_output, vendor_bundle

    if bundle and subject is None:
        raise BadUsage.of(
            "bad-usage", "a bundle is of a card or a node", "name one, or several nodes"
        )
    site, findings = open_site(cluster), list[Finding]()
    host, files = ask_any(site.cluster, call(history_folder.packed_files))
    events = records.events_in(files, host, findings, with_kernel_lines=bool(bundle))
    whole = records.added_up(events, int(time.time()))
    chosen = records.of_the_cluster(whole) if subject is None else records.of_card(whole, subject)
    if chosen is None:
        try:
            nodes = site.cluster.hosts_among(hostlist.expand(str(subject))) or [str(subject)]
        except hostlist.HostlistError as problem:
            raise BadUsage.of("bad-hostlist", str(problem), "write it like gpu[01-04]") from None
        known = {*whole.nodes, *site.config.line_of}
        if unknown := [node for node in nodes if node not in known]:
            message = f"{hostlist.fold(unknown)} is neither a node nor a card in the history"
            fix = did_you_mean(unknown[0], [*known, *whole.cards], "name a node to see its cards")
            raise BadUsage.of("unknown-node", message, fix)
        chosen = records.of_nodes(whole, nodes)
    if bundle:
        content, lacking = vendor_bundle.bundle(site, whole, chosen)
        save(bundle, content)
        finish([*findings, *lacking], as_json, f"wrote {bundle}", bundle=str(bundle))
    if as_json:
        finish(findings, True, "", **history_output.as_json(whole, chosen))
    print("\n".join(history_output.as_text(whole, chosen)))
    for finding in findings:
        say(str(finding))
