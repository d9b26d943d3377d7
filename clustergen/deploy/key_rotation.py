"""The first half of `rotate-key`. The second is an `apply`, which can also finish it later."""

from clustergen.deploy import history, secrets
from clustergen.deploy.admin import Admin
from clustergen.deploy.live import observed_plan
from clustergen.deploy.lock import locked
from clustergen.findings import Refused, error, has_errors
from clustergen.fleet.remote import Connection, ask_primary
from clustergen.model.loader import Site
from clustergen.planning.plan import RESTART, Options, Plan, Step

_WHAT_HAPPENS = {
    "munge": "replace the munge key, and restart munge on every host",
    "slurm": "replace slurm.key, and restart Slurm's daemons on every host",
    "jwt": "replace the JWT key, which ends every token, and restart slurmctld and slurmdbd",
}


def _require_quiet(plan: Plan) -> None:
    if plan.silent:
        message = "this host does not answer, so it would keep the old key and lose its jobs"
        nodes = [node for finding in plan.silent for node in finding.nodes]
        fix = "bring it back, or mark it down under exceptions"
        raise Refused(*plan.silent, error("key-not-rotated", message, fix, nodes=nodes))
    if plan.steps or has_errors(plan.findings) or not plan.controller.answers:
        message = "the cluster differs from the model"
        raise Refused(error("key-not-rotated", message, "run `clustergen apply` first"))


def replace_on_the_controller(site: Site, name: str, admin: Admin) -> None:
    """No job starts from then until `apply` has validated the nodes on the new key."""
    cluster = site.cluster
    in_use = [cluster.slurm.auth, *(["jwt"] if cluster.rest_api_host else [])]
    if name not in in_use or (name == "munge" and site.config.uses_slurm_key):
        message = f"clustergen keeps no {name} key for {cluster.name}"
        raise Refused(error("key-not-rotated", message, f"name {' or '.join(in_use)}"))
    desired = secrets.desired_with_secrets(site)
    theirs = [group for group in cluster.nodes if not cluster.nodes[group].managed]
    if name != "jwt" and (theirs or cluster.dynamic_nodes):
        message = "nodes that `apply` does not manage would keep the old key, and lose their jobs"
        raise Refused(error("key-not-rotated", message, "replace it by hand, with their image"))
    with locked(Connection.to(cluster), desired.primary, history.who()):
        _require_quiet(observed_plan(desired, Options()))
        step = Step(f"{_WHAT_HAPPENS[name]}; running jobs run on", RESTART)
        if admin.approve(Plan(steps=(step,))):  # the cluster may have changed while it asked
            _require_quiet(observed_plan(desired, Options()))
        if name != "jwt":
            held = {"nodes": desired.groups["slurm_compute"], "partitions": []}
            ask_primary(cluster, "drain", {**held, "why": f"the {name} key is being replaced"})
        ask_primary(cluster, "replace-key", {"name": name})
