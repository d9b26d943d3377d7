import os
from pathlib import Path
from typing import Annotated

import typer

from clustergen import hostlist
from clustergen.cli.options import SYSTEM_NAMES, AsJson, flag, option
from clustergen.cli.results import exiting, finish, say
from clustergen.findings import BadUsage

app = typer.Typer(
    help="Rehearse on this machine: bare hosts for a model, with simulated GPUs.\n\n"
    "Example: clustergen lab up sites/ml -o /tmp/lab",
    no_args_is_help=True,
    rich_markup_mode=None,
)
_Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The lab's folder.")]
_Host = Annotated[str, typer.Argument(metavar="HOST", help="A host of the lab.")]
_Force = Annotated[bool, flag("--force", "Stop no service first, as in a crash or a power cut.")]


@app.command()
@exiting
def up(
    cluster: Annotated[
        Path, typer.Argument(metavar="CLUSTER", help="A cluster.yaml, or its folder.")
    ],
    output: Annotated[Path, option("DIR", "The lab's folder.", "--output", "-o")],
    max_hosts: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=250,
            help="The most hosts to boot. Default: as many as this machine has room for.",
        ),
    ] = None,
    slurm_version: Annotated[
        str | None, option("RELEASE", "Use this Slurm release in place of the one in cluster.yaml.")
    ] = None,
    system: Annotated[
        str | None, option("NAME", f"{SYSTEM_NAMES} Default: a Debian with that Slurm.")
    ] = None,
    packages: Annotated[
        Path | None, option("DIR", "Install Slurm from this output folder of `build-slurm`.")
    ] = None,
    preinstall: Annotated[
        bool,
        flag("--preinstall", "Boot hosts that already have Slurm's packages, which is faster."),
    ] = False,
    until_exit_of: Annotated[int, option("PID", "End the lab when this process ends.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Boot bare hosts for a model, and write DIR/cluster.yaml for them.

    In a lab that is already up, it boots the hosts that are new or powered off.

    Example: clustergen lab up sites/ml -o /tmp/lab && clustergen apply /tmp/lab
    """
    from clustergen.lab import control
    from clustergen.model.loader import load
    from clustergen.slurm.keys import RELEASES
    from clustergen.sysroot import systems

    if slurm_version not in (None, *RELEASES):
        raise BadUsage.of(
            "unknown-release",
            f"{slurm_version} is not a supported release",
            f"use one of {', '.join(RELEASES)}",
        )
    chosen = systems.named(system) if system else None
    options = control.Options(max_hosts, slurm_version, preinstall, until_exit_of, chosen, packages)
    lab = control.up(load(cluster), output, options, say)
    lines = [f"{hostlist.fold(lab.hosts)} up, for Slurm {lab.site.config.release}"]
    lines[0] += f" on {lab.system.title}"
    lines += [f"  {note}" for note in lab.notes]
    lines.append(f"next: clustergen apply {output}")
    finish([], as_json, "\n".join(lines), hosts=lab.hosts, notes=lab.notes, system=lab.system.name)


@app.command()
@exiting
def ssh(
    folder: _Folder,
    host: _Host,
    command: Annotated[
        list[str] | None,
        typer.Argument(metavar="[-- CMD]", help="The command, which is quoted as for ssh."),
    ] = None,
    user: Annotated[str, typer.Option(help="Log in as this user of cluster.yaml.")] = "root",
) -> None:
    """Run a command, or a shell, on a lab host.

    Example: clustergen lab ssh /tmp/lab head01 --user user1 -- srun --gpus=1 hostname
    """
    from clustergen.lab.access import ssh_command

    os.execvp("ssh", [*ssh_command(folder, host, user), "--", *(command or ())])


@app.command("break")
@exiting
def break_(
    folder: _Folder,
    host: _Host,
    fault: Annotated[
        str, typer.Argument(metavar="[FAULT]", help="The code that validate should report.")
    ] = "gpu-lost",
    gpu: Annotated[int, option("MINOR", "Which GPU gets the fault: the N of /dev/nvidiaN.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Give a host's simulated hardware a fault.

    Example: clustergen lab break /tmp/lab gpu01 gpu-missing --gpu 3
    """
    from clustergen.lab import control

    control.simulate(folder, host, fault, gpu)
    finish([], as_json, f"{host} now has {fault}")


@app.command()
@exiting
def mend(
    folder: _Folder,
    host: _Host,
    new_card: Annotated[
        int | None, option("MINOR", "Also put a new card in the slot of this GPU.", min=0)
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Remove all the faults that `lab break` gave a host.

    Example: clustergen lab mend /tmp/lab gpu01
    """
    from clustergen.lab import control

    if new_card is None:
        control.simulate(folder, host, None)
    else:
        control.swap_card(folder, host, new_card)
    finish([], as_json, f"{host} has no fault now")


@app.command()
@exiting
def stop(folder: _Folder, host: _Host, force: _Force = False, as_json: AsJson = False) -> None:
    """Power a lab host off. Its disk is kept.

    Example: clustergen lab stop /tmp/lab gpu01
    """
    from clustergen.lab import control

    control.stop(folder, host, force)
    finish([], as_json, f"{host} is powered off")


@app.command()
@exiting
def start(folder: _Folder, host: _Host, as_json: AsJson = False) -> None:
    """Power a lab host on again.

    Example: clustergen lab start /tmp/lab gpu01
    """
    from clustergen.lab import control

    control.start(folder, host)
    finish([], as_json, f"{host} is up")


@app.command()
@exiting
def reboot(folder: _Folder, host: _Host, force: _Force = False, as_json: AsJson = False) -> None:
    """Power a lab host off and on, without telling Slurm.

    Example: clustergen lab reboot /tmp/lab gpu01 --force
    """
    from clustergen.lab import control

    control.stop(folder, host, force)
    control.start(folder, host)
    finish([], as_json, f"{host} has rebooted")


@app.command()
@exiting
def wipe(folder: _Folder, host: _Host, as_json: AsJson = False) -> None:
    """Put a bare host in the place of one, to rehearse its loss. /home stays.

    Example: clustergen lab wipe /tmp/lab head01 && clustergen restore /tmp/lab
    """
    from clustergen.lab import control

    control.wipe(folder, host)
    finish([], as_json, f"{host} is bare again")


@app.command()
@exiting
def down(folder: _Folder, as_json: AsJson = False) -> None:
    """End a lab. Its hosts and their disks are gone; DIR and the cached images stay.

    Example: clustergen lab down /tmp/lab
    """
    from clustergen.lab import control

    finish([], as_json, "the lab is down" if control.down(folder) else "no lab was up")
