import json
import os
import re
import subprocess

import pytest

from clustergen import Refused, load, render
from clustergen.model.loader import open_site
from clustergen.rendering.folder import write_folder
from tests.support.sites import INVENTORIES, TUTORIAL, run_ansible, write_model

HOSTILE = [
    "a\nSlurmUser=root",
    "a # b",
    'a" Nodes="x',
    "{{ 7 * 7 }}",
    "$(id) `id`",
    "a\\",
    "a b=c",
    "{% raw %}",
]


def rendered(folder, change):
    return render(load(write_model(folder, change)))


def lines(text):
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def snapshot(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def ansible(folder, tool, *arguments):
    done = run_ansible(folder, tool, *arguments)
    assert done.returncode == 0 and "[WARNING]" not in done.stderr, done.stderr
    return done.stdout


def test_one_gpu_declaration_reaches_every_file():
    files = render(load(TUTORIAL))
    assert {
        "GresTypes=gpu",
        "AccountingStorageTRES=gres/gpu,gres/gpu:a100,gres/gpu:v100",
        "NodeName=gpu[01-02] Sockets=2 CoresPerSocket=16 ThreadsPerCore=2 RealMemory=498073 Gres=gpu:a100:4",
    } <= set(lines(files["slurm.conf"]))
    assert "GRES/gpu:v100=16" in files["slurm.conf"]
    assert lines(files["gres.conf"])[1].startswith(
        "NodeName=gpu[03-04] Name=gpu Type=v100 File=/dev/nvidia[0-7]"
    )
    assert "ConstrainDevices=yes" in lines(files["cgroup.conf"])


def test_placement_gives_cores_in_pci_order(tmp_path):
    gpus = "[{type: t4, minors: [2, 3], socket: 0}, {type: t4, minors: [0, 1], socket: 1}]"
    records = lines(rendered(tmp_path, f"nodes: {{gpu: {{gpus: {gpus}}}}}")["gres.conf"])
    assert [record.split()[3:5] for record in records] == [
        ["File=/dev/nvidia[2-3]", "Cores=0-7"],
        ["File=/dev/nvidia[0-1]", "Cores=8-15"],
    ]


def test_conf_beats_a_default_adds_to_a_list_and_removes_with_null(tmp_path):
    conf = "{returntoservice: 2, SchedulerParameters: bf_window=99, GresTypes: nic, EnforcePartLimits: null}"
    text = rendered(tmp_path, f"slurm: {{conf: {conf}}}")["slurm.conf"]
    assert {"ReturnToService=2", "GresTypes=gpu,nic"} <= set(lines(text))
    assert (
        "SchedulerParameters=bf_continue,bf_window=99," in text and "EnforcePartLimits" not in text
    )


def test_slurms_own_defaults_write_only_what_is_declared(tmp_path):
    text = rendered(tmp_path, "{slurm: {defaults: slurm}, accounting: false}")["slurm.conf"]
    keys = [line.partition("=")[0] for line in lines(text)]
    assert keys == ["ClusterName", "SlurmctldHost", "GresTypes", "NodeName", "PartitionName"]


def test_a_script_saved_on_windows_still_runs(tmp_path):
    (tmp_path / "p.sh").write_bytes(b"\xef\xbb\xbf#!/bin/sh\r\nexit 0\r\n")
    assert rendered(tmp_path, "files: {prolog: p.sh}")["scripts/prolog"] == "#!/bin/sh\nexit 0\n"


def test_the_same_model_gives_the_same_bytes(tmp_path, cli):
    for run in "12":
        cli(
            "render",
            INVENTORIES / "institute",
            "-o",
            tmp_path / run,
            expect=0,
            env={**os.environ, "PYTHONHASHSEED": run},
        )
    assert snapshot(tmp_path / "1") == snapshot(tmp_path / "2")
    assert (tmp_path / "1/slurmdbd.conf").stat().st_mode & 0o777 == 0o600


def text_fields(text):
    return [
        {"name": text},
        {"controllers": text},
        {"slurm": {"conf": {"MailDomain": text}}},
        {"slurm": {"conf": {text: "1"}}},
        {"slurm": {"state_dir": f"/{text}"}},
        {"slurm": {"conf": {"StateSaveLocation": f"/slurm/{text}"}}},
        {"slurm": {"slurmdbd_conf": {"StorageLoc": text}}},
        {"slurm": {"slurmdbd_conf": {"StorageUser": text}}},
        {"slurm": {"conf": {"SlurmUser": text}}},
        {"nodes": {"gpu": {"features": [text]}}},
        {"nodes": {"gpu": {"conf": {"Reason": text}}}},
        {"partitions": {text: {"nodes": "gpu"}}},
        {"exceptions": {"g1": {"reason": text, "down": True}}},
        {"accounts": {"a": {"description": text, "users": ["u"]}}},
        {"accounts": {"a": {"users": [text]}}},
        {"gpu_types": {"a100": {"product": text}}},
        *({"ssh": {field: text}} for field in ("user", "jump", "key", "config", "known_hosts")),
        {"addresses": {"g1": text}},
    ]


def keys_of(text):
    """Each line's keys, split as Slurm splits them."""

    uncommented = (
        re.sub(r"(?<!\\)#.*", "", line.replace("\\\\", "_")) for line in text.splitlines()
    )
    return [re.findall(r'(\w+)=(?:"[^"]*"|\S*)', line) for line in uncommented if line.strip()]


@pytest.mark.parametrize("text", HOSTILE)
def test_no_value_adds_a_line_or_a_key(text, tmp_path):
    accepted = 0
    for hostile, plain in zip(text_fields(text), text_fields("plain"), strict=True):
        try:
            files = rendered(tmp_path, hostile)
        except Refused:
            continue
        accepted += 1
        for name, clean in rendered(tmp_path, plain).items():
            assert files[name].count("\n") <= clean.count("\n"), (hostile, name)
            assert not name.endswith(".conf") or keys_of(files[name]) == keys_of(clean), hostile
        # These end up in SQL, in units and in sysusers, where no quoting would do.
        assert not {"StorageLoc", "StorageUser", "SlurmUser"} & {*str(hostile).split("'")}
    assert accepted or "\n" in text


def test_ansible_reads_the_admins_text_as_text(tmp_path):
    reason = "{{ 7 * 7 }} {% raw %} $(id) 'q'"
    write_folder(
        open_site(write_model(tmp_path, {"exceptions": {"g1": {"reason": reason, "down": True}}})),
        tmp_path / "out",
    )
    # debug runs on this machine, and contacts no host.
    output = ansible(
        tmp_path / "out", "adhoc", "head", "-m", "debug", "-a", "var=__slurmctld_down.g1"
    )
    assert json.loads(output.partition("=>")[2]) == {"__slurmctld_down.g1": f"clustergen: {reason}"}


def test_ansible_finds_exactly_the_hosts_that_are_ours_to_change(tmp_path):
    change = """
    login: login
    nodes: {gpu: {hosts: 'g[08-11,98-101],h9,x'}, imaged: {hosts: w1, cpus: 1, memory: 1G, managed: false}}
    exceptions: {g10: {reason: out, down: true}}"""
    write_folder(open_site(write_model(tmp_path, change)), tmp_path / "out")
    groups = json.loads(ansible(tmp_path / "out", "inventory", "--list"))
    assert groups["slurm_compute"]["hosts"] == [
        "g08",
        "g09",
        "g11",
        "g98",
        "g99",
        "g100",
        "g101",
        "h9",
        "x",
    ]
    assert groups["slurm_services"]["hosts"] == ["head", "login"]
    assert "site.yml" in ansible(tmp_path / "out", "playbook", "--syntax-check", "site.yml")


def test_ssh_reads_the_models_settings(tmp_path):
    ssh = "{user: admin, port: 2222, key: '/k/my 100% key', jump: 'me@gate:22', config: own}"
    (tmp_path / "own").write_text("User other\nCompression yes\n")
    (tmp_path / "ssh_config").write_text(
        rendered(tmp_path, f"{{ssh: {ssh}, addresses: {{g1: 192.0.2.1}}}}")["ssh_config"]
    )

    def effective(host):  # -G prints the settings and connects to nothing
        command = ["ssh", "-G", "-F", tmp_path / "ssh_config", host]
        return set(
            subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
        )

    assert {
        "hostname 192.0.2.1",
        "user admin",
        "port 2222",
        "proxyjump me@gate:22",
        "compression yes",
        "stricthostkeychecking true",
    } <= effective("g1")
    assert not any(line.startswith("proxyjump") for line in effective("gate"))


def test_a_render_removes_only_files_that_it_wrote(tmp_path, cli):
    cli("render", INVENTORIES / "institute", "-o", tmp_path, expect=0)
    (tmp_path / "notes.txt").write_text("mine")
    cli("render", INVENTORIES / "department", "-o", tmp_path, expect=0)
    assert not (tmp_path / "topology.conf").exists()
    (tmp_path / "scripts/prolog").write_text("edited")
    cli("render", TUTORIAL, "-o", tmp_path, expect=0)
    assert (tmp_path / "notes.txt").exists() and (
        tmp_path / "scripts/prolog"
    ).read_text() == "edited"


def test_a_hand_written_file_is_replaced_only_with_force(tmp_path, cli):
    (tmp_path / "slurm.conf").write_text("mine")
    assert cli("render", TUTORIAL, "-o", tmp_path, "--json", expect=1).codes == {"would-overwrite"}
    assert snapshot(tmp_path) == {"slurm.conf": b"mine"}
    cli("render", TUTORIAL, "-o", tmp_path, "--force", expect=0)
