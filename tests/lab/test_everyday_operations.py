"""A morning's work on a running cluster: faults, deep tests, topology, reboots and AMD's cards."""

import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from clustergen import hostlist
from clustergen.host.spec.finding_codes import OPTIONAL_DRAINS
from clustergen.lab.access import ssh_command
from tests.support.fabrics import fabric_text
from tests.support.labs import cli, eventually, lab_for
from tests.support.sites import write_model

pytestmark = pytest.mark.slow

# The tests run the health check themselves, as nine nodes at a short interval would crowd them out.
CHANGE = """
nodes:
  gpu:
    hosts: g[1-8]
    gpus: {a100: 2}
    infiniband: {ports: 2, rate: 400}
    gpudirect: true
    mounts: /scratch
    free_disk: {/scratch: 1G}
  amd: {hosts: a1, sockets: 1, cores_per_socket: 4, memory: 8G, gpus: {mi210: 4}}
partitions: {main: {nodes: [gpu, amd]}}
accounts: {a: {users: [user1]}}
files: {prolog: prolog.sh}
slurm: {conf: {HealthCheckInterval: 30000}}
health: {drain_for: all, stray_processes: true, deep: {schedule: "Sun 03:00", mpi: none}}
"""
GPU_NODES = [f"g{n}" for n in range(1, 9)]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (site / "prolog.sh").write_text('#!/bin/sh\ntouch "/run/prolog-of-$SLURM_JOB_ID"\n')
    options = ("--preinstall", "--max-hosts", 10)
    with lab_for(write_model(site, CHANGE), tmp_path_factory, *options) as lab:
        assert lab.apply().findings == []
        yield lab


def health_check(lab, node):
    return json.loads(
        lab.sh(f"env -i SLURMD_NODENAME={node} /usr/local/sbin/clustergen-health", node)
    )["log"]


def assert_back_in_service(lab, node):
    assert health_check(lab, node) == []
    eventually(lambda: lab.node(node) == "idle")  # it is idle* until Slurm has pinged it


def on_nodes(lab, command, nodes, *options, expect=0):
    return cli(command, nodes, "--cluster", lab.folder, "--json", *options, expect=expect)


def send(lab, host, path, content):
    subprocess.run(
        [*ssh_command(lab.folder, host), f"cat > {path}; chmod +x {path}"],
        input=content,
        check=True,
    )


def test_a_healthy_lab_has_no_finding_and_nothing_left_to_apply(lab):
    assert lab.clustergen("validate", "--jobs").findings == []
    assert [health_check(lab, node) for node in ("g1", "a1")] == [[], []]
    assert lab.clustergen("plan").json["steps"] == []


# ACS is not judged in a virtual machine, which the lab's own machine may be.
ON_REQUEST = [code for code in OPTIONAL_DRAINS if not code.startswith(("deep-", "acs-"))]


@pytest.mark.parametrize("fault", ["xid-fatal", "gpu-stray-process", *ON_REQUEST])
def test_a_fault_drains_its_node_until_it_is_mended(fault, lab):
    health_check(lab, "g3")
    with lab.broken("g3", fault, gpu=1):
        health_check(lab, "g3")
        assert lab.node("g3", "%T %E").startswith(f"drained clustergen health: {fault}: ")
    health_check(lab, "g3")
    assert_back_in_service(lab, "g3")


@pytest.mark.parametrize(
    "fault",
    [
        "xid-job",
        "xid-minor",
        "port-degraded",
        "persistence-off",
        "vbios-skew",
        "kernel-log-unreadable",
        "source-unreadable",
    ],
)
def test_what_never_drains(fault, lab):
    with lab.broken("g3", fault, gpu=1):
        assert f"[{fault}]" in health_check(lab, "g3")[0]
        assert lab.node("g3") == "idle"
    assert health_check(lab, "g3") == []


def test_a_recurring_xid_stays_out_until_an_admin_says_otherwise(lab):
    for _ in range(3):
        with lab.broken("g4", "xid-fatal"):
            health_check(lab, "g4")
        health_check(lab, "g4")
    assert "xid-recurring" in lab.node("g4", "%E")
    assert on_nodes(lab, "resume", "g4", expect=1).codes == {"xid-recurring", "not-resumed"}
    assert on_nodes(lab, "resume", "g4", "--forget-faults").json["nodes"] == ["g4"]
    assert_back_in_service(lab, "g4")


def test_a_stray_process_sends_the_job_to_another_node(lab):
    with lab.broken("g1", "gpu-stray-process"):
        job = lab.submit("user1", "--gres=gpu:a100:1 -x g[3-8]", "gpu-load 3000")
        eventually(lambda: "left-behind" in lab.node("g1", "%E"))
        eventually(lambda: lab.job(job) == "PENDING")
        lab.sh(f"scontrol update job={job} starttime=now")  # Slurm would wait two minutes
        eventually(lambda: lab.job(job, "%T %N") == "RUNNING g2")
    eventually(lambda: lab.sh("ls /run/simulated/load", "g2"))
    assert health_check(lab, "g2") == [] and lab.host("g2").file(f"/run/prolog-of-{job}").exists
    lab.clear_queue()
    health_check(lab, "g1")
    assert_back_in_service(lab, "g1")


def test_the_deep_tests_pass_on_sound_nodes_and_leave_a_busy_one_alone(lab):
    job = lab.start("user1", "-w g8")
    outcome = lab.clustergen("validate", "--deep", "--nodes", "gpu")
    assert outcome.codes == {"deep-skipped"} and outcome.findings[0]["nodes"] == ["g8"]
    assert len(outcome.json["tests"]) == 7 * 4 + 4 and lab.job(job) == "RUNNING"
    lab.clear_queue()
    assert lab.sh("sacct -nX --name clustergen-deep -o state").split() == ["COMPLETED"] * 32


def test_the_deep_tests_find_one_slow_node_among_eight(lab):
    with lab.broken("g6", "deep-slow", gpu=1):
        outcome = lab.clustergen("validate", "--deep", "--nodes", "gpu", expect=1)
    assert {(f["code"], *f["nodes"]) for f in outcome.findings} == {("deep-slow", "g6")}
    assert "on GPU 1, 40% below" in outcome.out and lab.node("g6") == "idle"


def test_a_slow_network_a_faulty_card_and_a_missing_program(lab):
    hide = ("mv /usr/local/bin/gpu_burn /root", "mv /root/gpu_burn /usr/local/bin")
    with (
        lab.broken("g3", "deep-slow-network"),
        lab.broken("g5", "deep-failed"),
        lab.meddled("g7", *hide),
    ):
        outcome = lab.clustergen("validate", "--deep", "--drain", "--nodes", "gpu", expect=1)
    assert {(f["code"], *f["nodes"]) for f in outcome.findings} == {
        ("deep-slow", "g3"),
        ("deep-failed", "g5"),
        ("deep-not-run", "g7"),
        ("node-drained", "g3", "g5"),
    }
    assert "with g4 and again with" in outcome.only("deep-slow")["message"]
    health_check(lab, "g3")
    assert lab.node("g3") == "drained"
    assert on_nodes(lab, "resume", "gpu").json["nodes"] == ["g3", "g5"]


def test_the_scheduled_run_drains_and_shows_in_status(lab):
    assert "03:00" in lab.sh("systemctl list-timers clustergen-deep-validation.timer")
    with lab.broken("g2", "deep-slow"):
        lab.sh("systemctl start clustergen-deep-validation")
    text = cli("status", lab.folder, expect=0).out
    assert re.search(r"Deep tests on .*deep-slow on g2", text) and "g2 drained since" in text
    on_nodes(lab, "resume", "g2")


def test_a_reboot_waits_for_the_job_and_returns_only_sound_nodes(lab):
    def boots():
        return [lab.sh("cat /proc/sys/kernel/random/boot_id", node) for node in GPU_NODES[:3]]

    before, job = boots(), lab.start("user1", "-w g1", "until test -e ~/go; do sleep 1; done")
    late = on_nodes(lab, "reboot", "g1", "--deadline", "2s", expect=1)
    assert late.codes == {"not-rebooted"} and lab.node("g1") == "mixed"
    cli("lab", "break", lab.folder, "g2", "xid-fatal", expect=0)
    health_check(lab, "g2")
    on_nodes(lab, "drain", "g3", "--reason", "mine")
    lab.sh("systemd-run --on-active=15 touch /home/user1/go")
    outcome = on_nodes(lab, "reboot", "g[1-3]", "--batch", 2)
    assert outcome.json["nodes"][-1] == "g1" and outcome.only("node-drained")["nodes"] == ["g3"]
    assert lab.job(job) == "COMPLETED" and not set(before) & set(boots())
    assert [lab.node(node, "%T %E") for node in GPU_NODES[:3]] == [
        "idle none",
        "idle none",
        "drained mine",
    ]
    on_nodes(lab, "resume", "g3")
    with lab.broken("g1", "remap-failed"):
        stopped = on_nodes(lab, "reboot", "g[1-2]", expect=1)
    assert (
        stopped.codes == {"remap-failed", "not-resumed", "not-rebooted"}
        and lab.node("g2") == "idle"
    )
    on_nodes(lab, "resume", "g1")


def test_a_job_can_open_only_its_own_amd_card(lab):
    script = "echo $ROCR_VISIBLE_DEVICES/$CUDA_VISIBLE_DEVICES; cat /dev/kfd /dev/dri/* 2>&1; true"
    variables, *lines = lab.output(
        "user1", f"srun --gres=gpu:mi210:1 sh -c '{script}'"
    ).splitlines()
    # A device with no driver behind it is one that the job may open.
    assert [line.split(":")[1].strip() for line in lines if "No such device" in line] == [
        "/dev/kfd",
        "/dev/dri/renderD128",
    ]
    assert variables == "0/" and sum("not permitted" in line for line in lines) == 3


def test_slurms_rsmi_plugin_agrees_with_our_gres_conf(lab, tmp_path):
    source = Path(__file__).parents[1] / "support/rocm_smi.c"
    subprocess.run(["cc", "-w", "-shared", "-fPIC", "-o", tmp_path / "library", source], check=True)
    # Unpacked, as its package would bring the real library and a compiler's worth of headers.
    lab.sh(
        "cd /tmp; apt-get -qq download slurm-wlm-rsmi-plugin && dpkg -x slurm-wlm-rsmi*.deb /", "a1"
    )
    send(lab, "a1", "/usr/lib/librocm_smi64.so", (tmp_path / "library").read_bytes())

    def gpus(change):
        copy = f"rm -rf /tmp/etc; cp -r /etc/slurm /tmp/etc; sed -i '{change}' /tmp/etc/gres.conf"
        said = lab.sh(f"{copy}; SLURM_CONF=/tmp/etc/slurm.conf slurmd -G 2>&1", "a1")
        lines = re.findall(r"Gres Name=gpu Type=(\S+) .*File=(\S+).* Flags=(\S+)", said)
        return said, [
            (kind, file, "ENV_RSMI" in flags)
            for kind, files, flags in lines
            for file in hostlist.expand(files)
        ]

    ours = gpus("")[1]
    assert [file for _, file, _ in ours] == [f"/dev/dri/renderD{n}" for n in range(128, 132)]
    beside_our_line, in_its_place = "1i AutoDetect=rsmi", "/a1/c AutoDetect=rsmi"
    for change in (beside_our_line, in_its_place):
        said, detected = gpus(change)
        assert "4 GPU system device(s) detected" in said and detected == ours, said


def start_fabric(lab, cables):
    """Real opensm and ibnetdiscover, on the simulator. No adapter bears its host's name."""
    unnamed = dict.fromkeys(GPU_NODES, "MT4129 ConnectX7   Mellanox Technologies")
    send(lab, "g1", "/tmp/net", fabric_text(cables, unnamed).encode())
    lab.sh(
        "systemctl stop ibsim; systemctl reset-failed; systemd-run -u ibsim ibsim -n -s /tmp/net",
        "g1",
    )
    eventually(lambda: "@sim:ctl" in lab.sh("ss -xa", "g1"))
    assert "SUBNET UP" in lab.sh(
        "cd /tmp; ibsim-run opensm --once -f /tmp/log -e; cat /tmp/log", "g1"
    )


def test_the_topology_is_discovered_and_used_and_a_moved_node_is_named(lab):
    lab.sh("apt-get -qq --no-install-recommends install ibsim-utils opensm infiniband-diags", "g1")
    # The simulator's one adapter has its own name, whichever the host has.
    send(
        lab,
        "g1",
        "/usr/local/sbin/ibnetdiscover",
        b"#!/bin/sh\ncd /tmp; exec ibsim-run /usr/sbin/ibnetdiscover\n",
    )
    guids = {
        node: lab.sh("cat /sys/class/infiniband/*/node_guid", node).replace(":", "").split()
        for node in GPU_NODES
    }

    def cables(side):
        own = [
            (f"{side(node)}{rail}", f"{node} mlx5_{rail} {guid}")
            for node in guids
            for rail, guid in enumerate(guids[node])
        ]
        return own + [(leaf, f"spine{n}") for leaf in dict(own) for n in (1, 2)]

    start_fabric(lab, cables(lambda node: "odd" if int(node[1]) % 2 else "even"))
    found = cli("discover", "g[1-8]", "--topology", "--cluster", lab.folder, expect=0)
    switches = yaml.safe_load(found.out)["topology"]["switches"]
    assert switches == {
        "even0": {"nodes": "g[2,4,6,8]"},
        "odd0": {"nodes": "g[1,3,5,7]"},
        "spine1": {"switches": "even0,odd0"},
    }
    lab.change({"topology": {"switches": switches | {"ethernet": {"nodes": "a1"}}}})
    lab.apply()
    assert lab.clustergen("validate").findings == []
    placed = lab.output("user1", "srun -N4 --gres=gpu:a100:1 printenv SLURMD_NODENAME").split()
    assert len({int(node[1]) % 2 for node in placed}) == 1 and len(placed) == 4
    start_fabric(lab, cables(lambda node: "odd" if int(node[1]) % 2 and node != "g5" else "even"))
    assert lab.clustergen("validate").only("cabling-differs")["nodes"] == ["g5"]


def test_taking_the_schedule_and_the_prolog_out_again(lab):
    lab.change({"health": "DROP"})
    lab.apply()
    assert "deep" not in lab.sh("systemctl list-timers --all")
    assert "clustergen-prolog" not in lab.sh("scontrol show config")
    with lab.broken("g3", "port-down"):  # which drains with no option set
        assert "port-down" in health_check(lab, "g3")[0] and lab.node("g3") == "drained"
