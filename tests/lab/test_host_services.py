"""The code on the hosts against real Slurm: a configless node, preemption, keys and a restore.

CLUSTERGEN_TEST_RELEASE chooses another release than 24.11.
"""

import json
import os
import shlex

import pytest

from clustergen.host.slurm import rehearsal
from clustergen.host.wire import call
from tests.support.labs import eventually, lab_for
from tests.support.repositories import upload
from tests.support.sites import ROOT, write_model

pytestmark = pytest.mark.slow

RELEASE = os.environ.get("CLUSTERGEN_TEST_RELEASE", "24.11")
MODEL = """
slurm: {configless: true, conf: {PreemptType: preempt/partition_prio, PreemptMode: CANCEL}}
nodes:
  gpu:
    hosts: g1
    gpus:
      - {type: h100, minors: [2]}
      - {type: a100, minors: [0, 1], shards: 4}
partitions:
  main: {conf: {PriorityTier: 1}}
  again: {nodes: ALL, conf: {PriorityTier: 1, PreemptMode: REQUEUE}}
  high: {nodes: ALL, conf: {PriorityTier: 5}}
accounts: {vision: {users: [user1]}}
monitoring: {sampler: true, interval: 1s}
"""
SMALL = "-c1 --mem=100 -o /dev/null"
STATE = "/var/lib/slurm/slurmctld"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    options = ("--preinstall", "--slurm-version", RELEASE)
    with lab_for(write_model(site, MODEL), tmp_path_factory, *options) as lab:
        upload(lab, "head", {"ears.py": ROOT / "tests/support/ears.py"}, "/srv")
        lab.sh("systemd-run --unit=ears python3 /srv/ears.py /srv/heard")
        (site / "webhook").write_text("http://head:8025/hush")
        notices = {"webhook_file": str(site / "webhook"), "allow_http": True}
        lab.change({"notices": notices})
        lab.apply()
        yield lab


def python(lab, host, code, variables=""):
    start = "import sys, glob; sys.path += glob.glob('/usr/local/lib/clustergen/*')"
    return lab.sh(f"{variables} python3 -c {shlex.quote(f'{start}; {code}')}", host)


def test_roots_variables_hide_no_job(lab):
    job = lab.start("user1", SMALL)
    code = "from clustergen.host.slurm import scontrol; print(*(job.id for job in scontrol.jobs()))"
    for variable in ("SQUEUE_USERS=root", "SQUEUE_STATES=PD", "SLURM_CLUSTERS=other"):
        assert python(lab, "head", code, variable) == job
    lab.clear_queue()


def test_a_process_is_traced_to_its_job_without_its_cgroups_name(lab):
    job = lab.start("user1", SMALL, "sleep 3001")
    pid = eventually(lambda: lab.host("g1").run("pgrep -fx 'sleep 3001'").stdout.strip())
    code = f"from clustergen.host.slurm import allocations as a; a.read_file = str; print(a.job_of({pid}))"
    assert python(lab, "g1", code) == job
    lab.clear_queue()


def test_the_sampler_finds_each_jobs_shards_on_a_configless_node(lab):
    jobs = [lab.start("user1", f"{SMALL} --gres=shard:{count}") for count in (2, 3)]

    def parts():
        text = lab.sh("cat /run/clustergen-sampler.json || true", "g1")
        tallies = json.loads(text)["jobs"] if text else ()
        found = {tally["allocation"][0]: tally["allocation"][-1] for tally in tallies}
        return set(jobs) <= set(found) and [found[job] for job in jobs]

    assert eventually(parts, 30) == [[[[0, None], 0.5]], [[[1, None], 0.75]]]
    lab.clear_queue()


def test_a_preempted_job_gets_a_notice(lab):
    lab.clear_queue()
    ended, requeued = (
        lab.start("user1", f"{SMALL} -p {name} --gres=gpu:a100:1") for name in ("main", "again")
    )
    lab.output("user1", "srun -p high --exclusive --gres=gpu:a100:2 true")
    notices = (
        f'job {ended} "wrap" of user1: preempted after',
        f'job {requeued} "wrap" of user1: preempted or otherwise requeued',
    )

    def heard():
        return "".join(map(json.loads, lab.sh("cat /srv/heard/webhook || true").splitlines()))

    eventually(lambda: all(notice in heard() for notice in notices), 30)
    lab.clear_queue()


def register(lab, state):
    lab.sh("systemctl restart slurmctld")
    eventually(lambda: lab.head.run("sinfo").rc == 0)
    lab.sh("systemctl restart slurmd", "g1")
    eventually(lambda: lab.node("g1").startswith(state))


@pytest.mark.parametrize("admins", [False, True])
def test_after_an_invalid_registration_only_the_checks_own_drain_is_lifted(lab, admins):
    lab.clear_queue()
    lose = "cp /etc/slurm/gres.conf /tmp; sed -i /h100/d /etc/slurm/gres.conf"
    with lab.broken("g1", "gpu-lost"), lab.meddled("head", lose, "cp /tmp/gres.conf /etc/slurm"):
        lab.sh("clustergen-health", "g1")
        assert lab.node("g1", "%E").startswith("clustergen health")
        if admins:
            lab.sh("scontrol update nodename=g1 state=drain reason=fan")
        register(lab, "inval")
    register(lab, ("drain", "idle"))
    lab.sh("clustergen-health", "g1")
    state = lab.node("g1")
    lab.head.run("scontrol update nodename=g1 state=resume")
    assert state.startswith("drain" if admins else "idle")


def rehearsed(lab, settings):
    """The findings of the rehearsal that `apply` would run for these settings."""
    from clustergen.deploy.rehearsal import _controllers_conf
    from clustergen.model.loader import open_site

    with lab.changed({"slurm": {"conf": settings}}):
        text = "\n".join(_controllers_conf(open_site(lab.model).config)) + "\n"
    return lab.call(call(rehearsal.on_the_controller, {"slurm.conf": text}, "slurm"))


def make_key(lab, path):
    lab.sh(f"head -c 1024 /dev/urandom | install -o slurm -m 600 /dev/stdin {path}")


@pytest.mark.parametrize("key", [f"{STATE}/jwt_hs256.key", "/etc/slurm/jwt.key"])
def test_a_rehearsal_has_the_jwt_key_and_misses_an_absent_one(lab, key):
    if not lab.head.package("slurm-wlm-jwt-plugin").is_installed:
        lab.sh("apt-get -qq update; apt-get -qqy install slurm-wlm-jwt-plugin")
    settings = {"AuthAltTypes": "auth/jwt"}
    settings |= {} if STATE in key else {"AuthAltParameters": f"jwt_key={key}"}
    (finding,) = rehearsed(lab, settings)
    assert key in finding.message
    make_key(lab, key)
    assert rehearsed(lab, settings) == []


@pytest.mark.skipif(RELEASE < "23.11", reason="auth/slurm came with 23.11")
def test_a_rehearsal_with_auth_slurm_leaves_the_live_controllers_socket(lab):
    make_key(lab, "/etc/slurm/slurm.key")
    lab.sh("install -d -o slurm /run/slurmctld; echo live > /run/slurmctld/sack.socket")
    assert rehearsed(lab, {"AuthType": "auth/slurm", "CredType": "cred/slurm"}) == []
    assert lab.sh("cat /run/slurmctld/sack.socket") == "live"


def test_slurmctld_does_not_start_on_a_half_restored_state(lab):
    (archive,) = json.loads(lab.sh("""clustergen-node backup '{"kinds": ["state"]}'"""))["files"]
    job = lab.submit("user1", f"{SMALL} --hold")
    lab.sh("systemctl stop slurmctld")
    code = "from clustergen.host.agents import restores; from clustergen.host.slurm import saved_state as s; import os; "
    python(
        lab,
        "head",
        f"{code}s._move_into = lambda *_: os._exit(0); restores.restore_state({archive!r})",
    )
    assert "CLUSTER NAME MISMATCH" in lab.sh("timeout 10 slurmctld -D 2>&1; true")
    python(lab, "head", f"{code}restores.restore_state({archive!r})")
    lab.sh("systemctl start slurmctld")
    assert job not in lab.sh("squeue -h -o %i").split()
