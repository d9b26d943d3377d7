"""A cluster on paper: as `apply` of a model leaves it, and as a plan's actions change it."""

from clustergen.host.slurm.daemons import UNITS
from clustergen.host.spec.account_comparison import Database
from clustergen.host.spec.associations import Associations, Entry, with_whole_qos_lists
from clustergen.host.spec.driver import DriverFacts
from clustergen.host.spec.node_spec import HOLD_REASON
from clustergen.host.spec.observed import ControllerState, HostState, Observation, Receipt
from clustergen.host.spec.settings import JWT_KEY, SLURM_KEY
from clustergen.host.spec.slurm_state import Job, NodeView
from clustergen.host.spec.terms import in_force, terms_of
from clustergen.model.loader import open_site
from clustergen.model.lowering.associations import associations_of
from clustergen.planning.changes import declared_hardware
from clustergen.planning.running import DBD_CONF, HARDWARE
from clustergen.rendering.desired import desired_state
from clustergen.rendering.digests import digest
from clustergen.rendering.roles.table import ROLES
from clustergen.rendering.slurm_files import SLURM_FILES
from clustergen.steps import Action

KEY = "digest of the munge key"
TODAY = "2027-01-01"
SLURMS_OWN = [Entry("qos", "normal", "", {}), Entry("account", "root", "", {})]


def desired_of(model):
    return desired_state(open_site(model))


def job(id, on="", gpus=0, user="user1", partition="main", asks_for="", type="", **more):
    """One that runs `on` nodes, or is pending."""
    resources = "cpu=1" + (f",gres/gpu{f':{type}' if type else ''}={gpus}" if gpus else "")
    state = "RUNNING" if on else "PENDING"
    return Job(str(id), user, state, partition.split(","), on, asks_for, resources, str(id), **more)


def _texts(desired):
    paths = desired.installed_files
    return {
        path: desired.files[name]
        for path, name in paths.items()
        if name in SLURM_FILES or path == HARDWARE
    }


def _own_files(desired, daemon):
    if daemon == "munge":
        return {"key": KEY}
    return {name: digest(desired.files[name]) for name in desired.roles[daemon].files}


def _loaded(desired, daemon):
    more = {
        "slurmctld": desired.controller_reads,
        "slurmd": {"stamp": desired.stamp},
    }
    return _own_files(desired, daemon) | more.get(daemon, {})


def _driver(wanted):
    version = wanted.version or "550"
    version += ".163.01" if "." not in version else ""
    return DriverFacts((version, wanted.modules or wanted.new_modules), None, bool(wanted.version))


def _with_role(state, desired, host, role, action):
    """Like the real roles, it refuses to restart a daemon where the plan has not said so."""
    if action == Action.WITHDRAW:
        receipts = {name: receipt for name, receipt in state.receipts.items() if name != role}
        return state._replace(
            receipts=receipts, keyholders=() if role == "local_users" else state.keyholders
        )
    if action == Action.RETIRE:
        return state._replace(running=[unit for unit in state.running if unit != "slurmd"])
    cluster, receipt = desired.site.cluster, Receipt(desired.digest(role, host))
    state = state._replace(receipts={**state.receipts, role: receipt}, clock=0.0)
    if role in UNITS and action == Action.WRITE:
        assert role in state.running and role not in state.outdated, (host, role)
        assert state.loaded[role] == _loaded(desired, role), (host, role)
    elif role in UNITS:
        if action == Action.RECONFIGURE:
            assert _own_files(desired, role).items() <= state.loaded[role].items(), (host, role)
        state = state._replace(
            loaded={**state.loaded, role: _loaded(desired, role)},
            running=[*{*state.running, role}],
            outdated=[unit for unit in state.outdated if unit != role],
        )
    if role == "slurm_base" and action in (Action.INSTALL, Action.UPGRADE):
        releases = dict.fromkeys(("slurm", "slurmctld"), cluster.slurm.version)
        return state._replace(releases=releases, builds=[cluster.packages.slurm])
    if role == "slurm_config":
        declaration = declared_hardware(desired.site.config).get(host)
        state = state._replace(open_change=False, declaration=declaration)
        if action == Action.RECONFIGURE:
            slurmd = {**state.loaded["slurmd"], "stamp": desired.stamp}
            return state._replace(loaded={**state.loaded, "slurmd": slurmd})
    if role == "nvidia_driver":
        wanted = desired.drivers[host]
        assert action != Action.WRITE or not wanted.needs_install(state.driver), host
        return state if action == Action.WRITE else state._replace(driver=_driver(wanted))
    changes = {
        "munge": {"munge_key": KEY, "loaded_keys": {"munge": KEY}},
        "auth_slurm": {"secrets": {**state.secrets, SLURM_KEY: KEY}},
        "auth_jwt": {"secrets": {**state.secrets, JWT_KEY: KEY}},
        "slurmdbd": {"texts": {DBD_CONF: desired.files.get("slurmdbd.conf")}},
        "local_users": {
            "keyholders": [name for name, user in cluster.users.items() if user.ssh_keys]
        },
    }
    return state._replace(**changes.get(role, {}))


def _views(config, reasons):
    return {
        name: NodeView(
            "IDLE+DRAIN" if reasons.get(name) else "IDLE",
            reasons.get(name, ""),
            line.layout.cpus,
            line.number("RealMemory"),
            line.text("Gres"),
        )
        for name, line in config.line_of.items()
    }


def _database(desired, before=None, only=None, prune=False):
    """`only` are the entries that may change."""
    declared = associations_of(desired.site.cluster)
    entries = {entry.key: entry for entry in (before.stored.entries if before else SLURMS_OWN)}
    named = {entry.key for entry in (*declared.entries, *SLURMS_OWN)}
    chosen = [in_force(e, {}, TODAY) for e in declared.entries if only is None or str(e) in only]
    entries |= {e.key: e for e in with_whole_qos_lists(chosen, entries.values())}
    kept = [e for e in entries.values() if e.key in named or not (prune and str(e) in only)]
    stored = Associations(declared.cluster, kept, declared.default_accounts)
    return Database(stored, declared, terms=terms_of(declared), today=TODAY)


def converged(desired):
    """The cluster as a whole `apply` of this model leaves it, with no jobs."""
    config, hosts = desired.site.config, {}
    for role, kind in ROLES.items():
        for host in desired.groups[kind.group] if role != "slurm_accounts" else ():
            state = hosts.get(host, HostState())
            hosts[host] = _with_role(state, desired, host, role, Action.INSTALL)
    reasons = {name: line.text("Reason") for name, line in config.line_of.items()}
    controller = ControllerState(
        *[_texts(desired)] * 3,
        nodes=_views(config, reasons),
        partitions={partition.name: "UP" for partition in config.partitions},
        database=_database(desired) if config.has_database else None,
    )
    return Observation(hosts, controller)


def carried_out(plan, desired, seen):
    """The cluster after the plan's actions and nothing else, if every node validates."""
    hosts, controller, config = dict(seen.hosts), seen.controller, desired.site.config
    # Slurm's files come before the daemons that read them, as in site.yml.
    for (host, role), action in sorted(
        plan.actions.items(), key=lambda it: [*ROLES].index(it[0][1])
    ):
        if role != "slurm_accounts":
            hosts[host] = _with_role(hosts[host], desired, host, role, action)
    reasons = {name: view.reason for name, view in (controller.nodes or {}).items()}
    reasons |= {node: reasons.get(node) or HOLD_REASON for node in plan.drain.nodes}
    reasons |= {node: config.line_of[node].text("Reason") for node in plan.marked_down}
    reasons |= {n: "" for n in plan.resumed_nodes if reasons.get(n, "").startswith("clustergen")}
    if (desired.primary, "slurm_config") in plan.actions:
        controller = controller._replace(texts=_texts(desired), written_texts=_texts(desired))
    if (desired.primary, "slurmctld") in plan.actions:
        controller = controller._replace(loaded_texts=controller.texts, partitions_to_close=False)
    if plan.controller.activation:
        views, partitions = _views(config, reasons), {p.name: "UP" for p in config.partitions}
        controller = controller._replace(nodes=views, partitions=partitions)
    else:
        views = {n: view._replace(reason=reasons[n]) for n, view in controller.nodes.items()}
        controller = controller._replace(nodes=views)
    if (desired.primary, "slurm_accounts") in plan.actions:
        database = _database(desired, controller.database, *plan.accounts[:2])
        controller = controller._replace(database=database)
    lost = {name for step in plan.steps for name in step.reservations}
    return Observation(
        {host: state for host, state in hosts.items() if host in desired.groups["slurm_managed"]},
        controller._replace(
            jobs=[job for job in controller.jobs if job not in plan.jobs],
            reservations=[one for one in controller.reservations if one.name not in lost],
            held_partitions=[
                n for n in controller.held_partitions if n not in plan.reopened_partitions
            ],
            database=controller.database if config.has_database else None,
        ),
        seen.silent,
    )
