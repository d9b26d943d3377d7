"""Before anything changes: a scratch slurmctld and `slurmd -G` try the new files."""

import copy
import re
from collections.abc import Collection, Iterator, Mapping

from clustergen.findings import Finding, fold_nodes
from clustergen.fleet.remote import Connection, Reply, ask
from clustergen.host.slurm import rehearsal
from clustergen.host.slurm.rehearsal import SCRATCH
from clustergen.host.wire import call
from clustergen.planning.changes import declared_hardware
from clustergen.planning.plan import Plan
from clustergen.rendering.desired import Desired
from clustergen.rendering.roles.table import ROLES
from clustergen.rendering.slurm_files import SLURM_FILES
from clustergen.slurm import writer
from clustergen.slurm.config import NodeLine, Setting, Settings, SlurmConfig
from clustergen.steps import Action

# Cut off from its network, slurmctld would wait for these; or it would act outside the rehearsal.
_OUTSIDE = re.compile(
    r"SlurmctldHost|SlurmctldAddr|AccountingStor|JobComp|SlurmSchedLog|PriorityWeightTRES|SlurmctldPrimaryO|BurstBuffer"
)
_NEEDS_DATABASE = ("QOS", "AllowQos", "DenyQos", "TRESBillingWeights")


def _numeric(line: NodeLine, first: int) -> NodeLine:
    """slurmctld would stall on looking the names up."""
    part, blocks = NodeLine(line), range(0, len(line.hosts), 250)
    addresses = (
        f"127.{1 + n // 250}.{n % 250}.[1-{min(len(line.hosts) - start, 250)}]"
        for n, start in enumerate(blocks, first)
    )
    part.put(Setting("NodeAddr", ",".join(addresses)))
    part.remove("BcastAddr")
    return part


def _jwt_key(settings: Settings) -> dict[str, str]:
    """By default it lies in StateSaveLocation, of which the rehearsal has an empty one."""
    parameters = settings.text("AuthAltParameters")
    if "jwt" not in settings.text("AuthAltTypes") or re.search("jwt_key=|jwks=", parameters):
        return {}
    key = f"jwt_key={settings.text('StateSaveLocation', '/var/spool')}/jwt_hs256.key"
    return {"AuthAltParameters": ",".join(filter(None, (parameters, key)))}


def _controllers_conf(config: SlurmConfig, left_out: Collection[str] = ()) -> Iterator[str]:
    kept = (s for s in config.settings if s.key not in left_out)
    settings = Settings(s for s in kept if not _OUTSIDE.match(s.key))
    own = {"SlurmctldHost": "rehearsal(127.0.0.1)", "StateSaveLocation": f"{SCRATCH}/state"}
    own |= {"SlurmctldPidFile": f"{SCRATCH}/state/pid", "SlurmctldLogFile": f"{SCRATCH}/state/log"}
    own |= {key: "/bin/true" for key in ("SuspendProgram", "ResumeProgram") if key in settings}
    own |= (
        {"PreemptType": "preempt/partition_prio"} if "qos" in settings.text("PreemptType") else {}
    )
    own |= _jwt_key(settings)
    for key, value in own.items():
        settings.put(Setting(key, value))
    yield from map(writer.pair, settings)
    yield from map(writer.line, config.power_actions)
    block = 0
    for line in config.nodes:
        yield writer.line(_numeric(line, block))
        block += -(-len(line.hosts) // 250)
    yield from map(writer.line, config.node_sets)
    yield from (
        writer.line(Settings(s for s in p if s.key not in _NEEDS_DATABASE))
        for p in config.partitions
    )


def _nodes_files(config: SlurmConfig, files: Mapping[str, str]) -> dict[str, str]:
    """`slurmd -G` writes to its log and spool folder, and would set cgroups up."""
    text = re.sub(r"(?m)^(SlurmdLogFile|SlurmdSpoolDir)=.*\n", "", files["slurm.conf"])
    cgroup = copy.deepcopy(config.cgroup)
    if config.release >= "24.05":
        cgroup.put(Setting("CgroupPlugin", "disabled"))
    return {
        "slurm.conf": f"SlurmdLogFile={SCRATCH}/log\nSlurmdSpoolDir={SCRATCH}\n{text}",
        "gres.conf": files["gres.conf"],
        "cgroup.conf": "".join(f"{writer.pair(setting)}\n" for setting in cgroup),
    }


def rehearse(desired: Desired, plan: Plan, connection: Connection) -> list[Finding]:
    # Before an upgrade, the only Slurm at hand is of the wrong release. Before a change of
    # AuthType, the new kind has no key yet.
    is_upgrade = Action.UPGRADE in plan.actions.values()
    changes_auth = any(
        plan.actions.get((desired.primary, role)) in (Action.INSTALL, Action.WITHDRAW)
        for role, spec in ROLES.items()
        if spec.key == "slurm"
    )
    if is_upgrade or changes_auth or not (plan.controller.exists and plan.controller.activation):
        return []
    config, files = desired.site.config, desired.files
    hardware = declared_hardware(config)
    shared = {
        n.removeprefix("scripts/"): t
        for n, t in files.items()
        if (n in SLURM_FILES and n != "slurm.conf") or re.fullmatch(r"scripts/.*lua", n)
    }
    new = (spec for role, spec in ROLES.items() if plan.hosts(role, [Action.INSTALL]))
    unready = [key for spec in new for key in spec.slurm_keys]
    own = {**shared, "slurm.conf": "\n".join(_controllers_conf(config, unready)) + "\n"}
    user = config.settings.text("SlurmUser", "root")
    on_nodes = {}
    for node in plan.rehearsed_nodes if config.gres else ():
        expected = hardware[node]
        # MIG instances, the links around a dead card and the NVML plugin come only with the change.
        if not (expected.autodetect or expected.dead_gpus or expected.foreign_gpus):
            devices = [expected.device_file(card) for card in expected.cards if expected.by_minor]
            about = (node, len(expected.cards), devices)
            on_nodes[node] = call(rehearsal.on_a_node, _nodes_files(config, files), *about)
    findings = []
    for requests in ({desired.primary: call(rehearsal.on_the_controller, own, user)}, on_nodes):
        for host, outcome in ask(connection, requests, 200).items():
            found = outcome.answer if isinstance(outcome, Reply) else [outcome]
            findings += [finding._replace(nodes=(host,)) for finding in found]
    return fold_nodes(findings)
