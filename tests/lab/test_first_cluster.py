"""The main job, from bare hosts: the tutorial on both of Debian's releases.

In CI, test_manual.py stands the tutorial up on 24.11.
"""

import base64

import pytest

from tests.support.labs import eventually, lab_for
from tests.support.sites import TUTORIAL

GRES = {"gpu01": "gpu:a100:4", "gpu02": "gpu:a100:4", "gpu03": "gpu:v100:8", "gpu04": "gpu:v100:8"}
# The simulated devices have no driver: one that a job may open gives ENXIO, any other EPERM.
TRY_DEVICES = "sh -c 'echo $CUDA_VISIBLE_DEVICES; cat /dev/nvidia[0-9] 2>&1; true'"


@pytest.fixture(scope="module", params=["22.05", pytest.param("24.11", marks=pytest.mark.slow)])
def lab(request, tmp_path_factory):
    with lab_for(TUTORIAL, tmp_path_factory, "--slurm-version", request.param) as lab:
        lab.release = request.param
        lab.had_slurm = lab.head.exists("sinfo")
        lab.bare = lab.clustergen("validate")
        lab.first = lab.apply()
        yield lab


def test_bare_hosts_validate_with_only_a_warning(lab):
    assert not lab.had_slurm
    assert lab.bare.codes == {"slurm-absent"}


def test_every_node_is_idle_with_its_gres(lab):
    assert lab.first.findings == []
    assert lab.sh("sinfo --version").split()[1].startswith(lab.release)
    assert lab.sh("sinfo -h -N -o '%N %T %G'").splitlines() == [
        f"{node} idle {gres}" for node, gres in GRES.items()
    ]


def test_services_are_enabled_under_fixed_uids(lab):
    for name in lab.hosts:
        host = lab.host(name)
        assert (host.user("slurm").uid, host.user("munge").uid) == (64030, 64031)
        for unit in (
            "munge",
            *(["slurmd"] if name in GRES else ["mariadb", "slurmdbd", "slurmctld"]),
        ):
            assert host.service(unit).is_running and host.service(unit).is_enabled
    conf = lab.head.file("/etc/slurm/slurmdbd.conf")
    assert (conf.mode, conf.user) == (0o600, "slurm")


def test_a_job_gets_its_two_gpus_and_is_denied_the_others(lab):
    visible, *tries = lab.output("user1", f"srun --gres=gpu:a100:2 {TRY_DEVICES}").splitlines()
    assert visible == "0,1"
    assert [line.rpartition(": ")[2] for line in tries] == [
        *["No such device or address"] * 2,
        *["Operation not permitted"] * 2,
    ]


def test_a_two_node_job_runs_and_sacct_shows_its_typed_gpus(lab):
    options = "-J wide -N2 --ntasks-per-node=4 --gres=gpu:a100:4"
    output = lab.output("user1", f"srun {options} sh -c 'echo $(hostname) $CUDA_VISIBLE_DEVICES'")
    assert sorted(output.splitlines()) == [*["gpu01 0,1,2,3"] * 4, *["gpu02 0,1,2,3"] * 4]
    record = "sacct -aXnP --name=wide -o State,AllocTRES"
    eventually(lambda: lab.sh(record).startswith("COMPLETED"))
    assert "gres/gpu:a100=8" in lab.sh(record).split(",")


def test_an_array_runs(lab):
    job = lab.submit(
        "user2", "--array=1-4 --gres=gpu:v100:1 -o array.%a", "echo $SLURM_ARRAY_TASK_ID"
    )
    eventually(lambda: lab.sh(f"sacct -XnP -j {job} -o State").split() == ["COMPLETED"] * 4)
    assert lab.output("user2", "cat array.*").split() == ["1", "2", "3", "4"]


def test_sshare_shows_the_declared_shares(lab):
    rows = lab.sh("sshare -anP -o Account,User,RawShares").replace(" ", "").splitlines()
    assert {"vision||60", "language||40", "vision|user1|1", "language|user3|1"} <= set(rows)


def test_the_account_that_used_less_ranks_higher(lab):
    lab.output("user1", "srun --gres=gpu:v100:8 sleep 2")
    assert lab.sh("sacct -aXnP -A language") == ""
    lab.sh("scontrol update partitionname=gpu state=down")
    try:
        heavy, light = (lab.submit(user, "--gres=gpu:1") for user in ("user1", "user3"))
        # Usage is otherwise folded into priorities only every five minutes.
        lab.sh("systemctl restart slurmctld")

        def priority(job):
            return int(lab.head.run(f"sprio -h -j {job} -o %Y").stdout or 0)

        eventually(lambda: priority(light) > priority(heavy) + 1000 > 1000)
    finally:
        lab.clear_queue()
        lab.sh("scontrol update partitionname=gpu state=up")
        eventually(lambda: lab.sh("sinfo -h -o %T") == "idle")  # their GRES are known again


def test_no_daemon_logs_an_error_or_a_deprecation(lab):
    assert not (complaints := lab.complaints()), complaints


def test_sbatch_accepts_every_script_of_the_guide(lab):
    lab.assert_the_guide_works(scripts=3)


def test_a_user_without_an_account_and_a_job_that_cannot_run_are_refused(lab):
    lab.sh("id stranger || useradd -m stranger")
    assert "Invalid account" in lab.run("stranger", "sbatch --wrap true").stderr
    assert "time limit" in lab.run("user1", "sbatch --time=8-0 --wrap true").stderr


def test_a_second_apply_changes_and_restarts_nothing(lab):
    def starts():
        command = "systemctl show -p InvocationID munge mariadb slurmdbd slurmctld slurmd"
        return [lab.sh(command, host) for host in lab.hosts]

    for node in GRES:  # since its restart above, slurmctld 22.05 has them as unknown
        lab.sh("systemctl restart slurmd", node)
    eventually(lambda: set(lab.sh("sinfo -h -N -o %T").split()) == {"idle"})
    before = starts()
    assert lab.apply().json["changes"] == []
    assert starts() == before


@pytest.mark.parametrize(("fault", "words"), [("gpu-missing", "sees 7"), ("gpu-wrong-model", "T4")])
def test_validate_names_the_node_and_the_device(lab, fault, words):
    with lab.broken("gpu03", fault, gpu=5):
        finding = lab.clustergen("validate", expect=1).only(fault)
    assert (finding["nodes"], finding["device"]) == (["gpu03"], "/dev/nvidia5")
    assert words in finding["message"] and "PCI 0000:26:00.0" in finding["message"]


def test_the_munge_key_is_shared_and_appears_nowhere(lab):
    keys = {lab.host(host).file("/etc/munge/munge.key").content for host in lab.hosts}
    (key,) = keys
    texts = [text.encode() for outcome in lab.outputs for text in outcome[1:]]
    texts += [path.read_bytes() for path in lab.folder.rglob("*") if path.is_file()]
    everything = "journalctl -a; find /var/log /tmp /var/tmp /root -type f -exec cat {} +"
    texts += [lab.host(host).run(everything).stdout_bytes for host in lab.hosts]
    for form in (key, base64.b64encode(key), key.hex().encode()):
        assert not any(form[:24] in text for text in texts)
