"""Simulated machines without a lab: the real probe, in a mount namespace of its own."""

import dataclasses
import json
import shlex
import sys

from clustergen.lab import image
from clustergen.lab.hardware import machine_for
from clustergen.model.loader import open_site
from tests.support.sites import Runner


def healthy(model, node):
    line = open_site(model).config.line_of[node]
    return machine_for(node, line, line.declared)


def on_machine(machine, folder, *steps):
    """A Runner whose commands see that machine, after steps such as "break gpu-lost 3"."""
    for name in ("etc/simulated", "work"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "etc/simulated/faults.json").unlink(missing_ok=True)
    (folder / "etc/simulated/machine.json").write_text(json.dumps(dataclasses.asdict(machine)))
    python = shlex.quote(sys.executable)
    script = [
        f"export LD_LIBRARY_PATH={image.library()}",
        f"mount -t overlay -o lowerdir=/etc,upperdir={folder}/etc,workdir={folder}/work overlay /etc",
        "mount -t tmpfs tmpfs /run",
        "mount -t tmpfs tmpfs /dev",
        "mount -t tmpfs tmpfs /var/lib",
        "mknod -m 666 /dev/null c 1 3",
        *(
            step[1:] if step[0] == "!" else f"{python} -m clustergen.lab.host.simulate {step}"
            for step in ("boot", *steps)
        ),
        '"$@"',
    ]
    return Runner(
        "unshare", "-mupf", "--kill-child", "--mount-proc", "sh", "-ec", "\n".join(script), "sh"
    )


def as_slurmd_would(model, node):
    """The step that slurmd's unit takes before it starts: device files, MIG and links."""
    code = (
        "from clustergen.host.spec.node_spec import NodeSpec; from clustergen.host.agents.prepare import prepare;"
        f"list(prepare(NodeSpec.from_json({open_site(model).config.line_of[node].declared.to_json()!r})))"
    )
    return "!" + shlex.join([sys.executable, "-c", code])


def as_the_health_check_would(model, node):
    """A step that looks at the machine and keeps the history, so that later changes show."""
    code = (
        "from clustergen.host.spec.node_spec import NodeSpec; from clustergen.host.hardware import history_files, probe;"
        f"history_files.save(probe.probe(5, NodeSpec.from_json({json.loads(json.dumps(open_site(model).config.line_of[node].declared.to_json()))!r})).history)"
    )
    return "!" + shlex.join([sys.executable, "-c", code])
