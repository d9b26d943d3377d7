"""`history` of 1,000 nodes, from a real controller."""

import random
import subprocess
import time

from benchmarks.in_the_lab import lab_of
from benchmarks.timing import CLUSTERGEN, medians, peak_of, row
from clustergen.host.repair import chronicle
from clustergen.host.spec.node_reports import Fault, PhysicalCard, Report
from clustergen.lab.access import ssh_command

NODES = [f"n{number:04}" for number in range(1000)]
XID = (
    "[{:.6f}] NVRM: Xid (PCI:{}): 119, Timeout after 6s of waiting for RPC response from GPU0 GSP!"
)


def lines_of(count):
    """Each node reports its 8 cards. Then cards fail and recover, with 12 kernel lines each."""
    chance, known, at = random.Random(1), {}, int(time.time()) - 400 * 86400
    reports = {
        node: Report(
            [
                PhysicalCard(
                    f"0000:{slot}7:00.0",
                    f"GPU-{chance.getrandbits(144):x}",
                    f"1{node[1:]}{slot:08}",
                )
                for slot in range(8)
            ]
        )
        for node in NODES
    }
    events = []
    for node, report in reports.items():
        known[node], new = chronicle.after_report(node, chronicle.Known(), report, at)
        events += new
    while len(events) < count:
        node = chance.choice(NODES)
        pci, well = chance.choice(reports[node].cards).pci, reports[node]
        fault = Fault(
            "xid-fatal", f"the GPU at PCI {pci} had Xid 119 (its firmware does not answer)", pci
        )
        log = [XID.format(chance.random() * 1e6, pci) for _ in range(12)]
        for step, seen in (
            (chronicle.after_report, well._replace(faults=[fault], kernel_lines=log)),
            (chronicle.after_look, f"clustergen health: {fault}"),
            (chronicle.after_report, well),
            (chronicle.after_look, ""),
        ):
            at += 80
            known[node], new = step(node, known[node], seen, at)
            events += new
    return "".join(f"{event.to_line()}\n" for event in events[:count])


def long_history(folder):
    costs = []
    with lab_of(folder, 2, "slurm: {state_dir: /srv/state}") as lab:
        store = (
            "mkdir -p /srv/state/clustergen-history; cd $_; rm -f 1*.jsonl; "
            "split -C 256K -d -a 4 --additional-suffix=.jsonl - 1"
        )
        for count in (25_000, 100_000):
            subprocess.run(
                [*ssh_command(lab.folder, "head"), store],
                input=lines_of(count),
                text=True,
                check=True,
            )
            measure = (*CLUSTERGEN, "history", "--cluster", lab.folder)
            costs += medians(lambda command=measure: peak_of(*command), runs=3)
    few, many = costs
    row("`history`, 1,000 nodes and 100,000 events", many.seconds, "25,000 events", few.seconds, 4)
    row("its memory", many.megabytes, "the limit", 200, 1, "MB")
