"""inventories/full-service: every service beside Slurm, used as its users would, and taken out."""

import datetime
import json
import os
import re
from pathlib import Path

import pytest

from clustergen.lab import directory
from tests.support.labs import cli, eventually, lab_for
from tests.support.repositories import publish, stand_in, upload
from tests.support.sites import INVENTORIES

pytestmark = [pytest.mark.slow, pytest.mark.debian]
INSTALL = "DEBIAN_FRONTEND=noninteractive apt-get -qq --no-install-recommends install"
RECEIVERS = Path(__file__).parents[1] / "support/receivers.py"
RANKS = """
#include <mpi.h>
#include <stdio.h>
int main() {
    int rank, sum;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    rank += 1;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("%d\\n", sum);
    return MPI_Finalize();
}
"""
TRAIN = """
import torch, torch.distributed as dist
dist.init_process_group("gloo")
total = torch.ones(1)
dist.all_reduce(total)
print("sum", int(total), flush=True)
dist.destroy_process_group()
"""
# The simulated driver answers an open that the job's cgroup allows with "No such device".
OPEN_EACH = "for n in 0 1 2 3; do cat /dev/nvidia$n; done 2>&1; true"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with lab_for(INVENTORIES / "full-service", tmp_path_factory, "--preinstall") as lab:
        lab.change("slurm: {conf: {SlurmctldTimeout: 15, HealthCheckInterval: 15}}")
        assert lab.apply().findings == []
        lab.start("user1", "-w gpu1 --gres=gpu:2 -c1 -J long", "sleep 9000")
        yield lab


def the_long_job_runs(lab):
    return lab.sh("squeue -h -n long -O State:,RestartCnt", "login1").split() == ["RUNNING0"]


def put(lab, path, text, on="login1"):
    lab.sh(f"cat > {path} <<'END'\n{text}\nEND", on)


def refused(lab, change, code, field):
    with lab.changed(change):
        outcome = lab.apply(expect=1)
    finding = next(one for one in outcome.findings if one["code"] == code)
    assert field in finding["message"] + finding["fix"] and finding["line"]
    assert outcome.json.get("changes", []) == []


def edit_directory(lab, ldif):
    lab.sh(f"ldapmodify -Q -Y EXTERNAL -H ldapi:/// <<'END'\n{ldif}\nEND", directory.NAME)


def members(lab, verb, name):
    group = f"dn: cn=researchers,{directory.BASE}\nchangetype: modify"
    edit_directory(lab, f"{group}\n{verb}: memberUid\nmemberUid: {name}")


def slurms_users(lab):
    return set(lab.sh("sacctmgr -nP show user format=user").split()) - {"root"}


def test_a_second_run_changes_nothing(lab):
    assert lab.hosts == ["head", "login1", "gpu1", "gpu2"]
    assert lab.clustergen("plan").json["steps"] == []
    lab.assert_the_playbook_changes_nothing()


def test_a_user_known_only_to_slapd_runs_an_mpi_job_on_two_nodes(lab):
    assert all("user1" not in lab.sh("cat /etc/passwd", host) for host in lab.hosts)
    put(lab, "/home/user1/ranks.c", RANKS)
    job = "mpicc ranks.c -o ranks && srun -N2 --mpi=pmix ./ranks"
    assert lab.output("user1", job, "login1").split() == ["3", "3"]


def test_only_members_log_in_and_only_admins_on_the_controller(lab):
    def logs_in(user, host):
        return cli("lab", "ssh", lab.folder, host, "--user", user, "--", "true").status == 0

    edit_directory(
        lab,
        f"dn: uid=stranger,{directory.BASE}\nchangetype: add\nobjectClass: account\n"
        "objectClass: posixAccount\ncn: s\nuidNumber: 4100\ngidNumber: 4100\nhomeDirectory: /tmp",
    )
    assert logs_in("user1", "login1") and logs_in("researchers_member", "login1")
    assert not logs_in("user1", "head")
    assert lab.sh("id -u stranger", "login1") == "4100" and not logs_in("stranger", "login1")
    with lab.changed("node_login: {admins: stranger}"):
        lab.apply()
        assert logs_in("stranger", "head")
    lab.apply()


def test_validate_names_a_node_whose_jobs_get_no_credentials(lab):
    with lab.meddled("gpu2", "slurmd -G", "systemctl restart slurmd"):
        assert lab.clustergen("validate", expect=1).only("service-down")["nodes"] == ["gpu2"]


def assert_only_its_own_gpu_opens(said):
    assert said.count("not permitted") == 3 and re.search(r"nvidia2.*No such device", said), said


@pytest.fixture(scope="module")
def image(lab):
    lab.sh(
        f"{INSTALL} busybox-static; mkdir -p /data/root/bin; cd /data/root; cp /bin/busybox bin;"
        " for name in sh cat ls; do ln -s busybox bin/$name; done; tar -cf ../root.tar .",
        "login1",
    )
    save = "podman import /data/root.tar tiny && podman save -o tiny.tar tiny"
    lab.output("user1", f"srun -w gpu2 sh -c '{save}'", "login1")
    return "/home/user1/tiny.tar"


def test_a_podman_container_cannot_open_another_jobs_gpu(lab, image):
    inside = f"{OPEN_EACH}; ls /usr/local/nvidia/lib64"
    run = f"srun -w gpu1 --gres=gpu:1 podman run --rm docker-archive:{image} sh -c '{inside}'"
    said = lab.output("user1", run, "login1")
    assert_only_its_own_gpu_opens(said)
    assert "libnvidia-ml.so.1" in said


def test_apptainer_from_the_sites_package_runs_a_sif_image(lab, image, tmp_path):
    if not (prefix := os.environ.get("CLUSTERGEN_APPTAINER")):
        pytest.skip(
            "CLUSTERGEN_APPTAINER names no folder outside /tmp in which Apptainer is installed"
        )
    with lab.changed("containers: {apptainer: true}"):
        assert "apptainer" in lab.apply(expect=1).only("package-source")["message"]
    for host in lab.hosts[1:]:
        upload(lab, host, {".": prefix}, prefix)
    start = f'#!/bin/sh\nPATH={prefix}/bin:$PATH exec {prefix}/bin/apptainer "$@"\n'
    stand_in(tmp_path, "apptainer", "1.4", files={"usr/bin/apptainer": start})
    site = publish(lab, "head", tmp_path)
    lab.change({"containers": {"apptainer": True}, "packages": {"repositories": {"site": site}}})
    assert lab.apply().findings == []
    lab.output("user1", f"apptainer build tiny.sif docker-archive:{image}", "login1")
    # The lab's hosts have no /dev/fuse, so the image is unpacked.
    run = f"srun -w gpu1 --gres=gpu:1 apptainer exec --unsquash --nv tiny.sif sh -c '{OPEN_EACH}'"
    assert_only_its_own_gpu_opens(lab.output("user1", run, "login1"))


def test_each_job_has_its_own_tmp_and_the_shared_mount(lab):
    lab.sh("echo shared > /data/note", "login1")
    job = "touch /tmp/mine /dev/shm/mine; cat /data/note"
    assert lab.output("user1", f"srun -w gpu1 sh -c '{job}'", "login1") == "shared"
    assert "mine" not in lab.output("user1", "srun -w gpu1 ls /tmp /dev/shm", "login1")
    assert "mine" not in lab.sh("ls -R /tmp /dev/shm /var/tmp/slurm-jobs", "gpu1")


def test_systemd_has_the_login_limits_for_users_and_not_for_root(lab):
    show = "systemctl show --value -p CPUQuotaPerSecUSec,MemoryMax user-%d.slice"
    assert lab.sh(show % 2001, "login1").split() == ["2s", str(8 * 2**30)]
    assert lab.sh(show % 0, "login1").split() == ["infinity", "infinity"]


def rest(lab, token, path, body=None):
    script = (
        "import sys, urllib.request as u;"
        f"r = u.Request('http://127.0.0.1:6820/slurm/v0.0.42/{path}', {body and json.dumps(body).encode()!r},"
        f" {{'X-SLURM-USER-TOKEN': '{token}', 'Content-Type': 'application/json'}});"
        "print(u.urlopen(r).read().decode())"
    )
    return lab.head.run("python3 -c %s", script)


def new_token(lab):
    return lab.output("user1", "scontrol token", "login1").partition("=")[2]


def test_a_job_is_submitted_through_slurmrestd(lab):
    job = {"script": "#!/bin/sh\nid -un > by-rest", "environment": ["PATH=/usr/bin"]}
    job["current_working_directory"] = "/home/user1"
    assert rest(lab, new_token(lab), "job/submit", {"job": job}).rc == 0
    eventually(lambda: lab.run("user1", "cat by-rest").stdout == "user1\n")
    assert lab.sh("ps -o user:20= -C slurmrestd") == "slurmrestd"
    assert lab.sh("ss -Hltn sport = 6820").split()[3] == "127.0.0.1:6820"


@pytest.mark.parametrize(
    ("title", "program", "expected"),
    [
        ("MPI", "./ranks", "3"),
        ("A container, with Podman", "ls /bin", "busybox"),
        ("PyTorch on several nodes", "", "sum 2"),
    ],
)
def test_the_guides_script_runs(title, program, expected, lab, image):
    prefix = os.environ.get("CLUSTERGEN_PYTORCH", "")
    if not program:  # Debian's PyTorch is built without libuv, which its torchrun needs
        if not prefix:
            pytest.skip("CLUSTERGEN_PYTORCH names no folder with a Python that has PyTorch")
        upload(lab, "login1", {".": prefix}, "/home/pytorch")
        put(lab, "/home/user1/train.py", TRAIN)
    with lab.changed({"containers": {"image": image, "apptainer": False}}):
        page = cli("guide", lab.folder, expect=0).out
    script = re.search(rf"(?s)### {title}\n\n```bash\n(.*?)```", page)[1]
    script = script.replace("python3 train.py", program).replace("./program", program)
    put(lab, "/home/user1/job", script.replace("python3 -m", "/home/pytorch/bin/python3 -m"))
    done = lab.run("user1", "sbatch --wait -Q -o out job; cat out", "login1")
    assert expected in done.stdout.splitlines(), done.stdout[-1500:]


def test_wrong_values_name_their_field_and_change_nothing(lab, tmp_path, monkeypatch):
    other = tmp_path / "other"
    other.mkdir()
    reader = {"bind_dn": f"cn=reader,{directory.BASE}", "password_env": "LDAP_PASSWORD"}
    monkeypatch.setenv("LDAP_PASSWORD", "wrong")
    past = {"start": "2020-01-01 08:00", "duration": "1h", "maintenance": True}
    for change, code, field in (
        ({"url": f"ldaps://{directory.ADDRESS}:1"}, "directory-unreachable", "directory.url"),
        ({"ca_file": directory.section(other)["ca_file"]}, "directory-certificate", "ca_file"),
        ({"base": "dc=wrong"}, "directory-base", "directory.base"),
        (reader, "directory-password", "password_env"),
    ):
        refused(lab, {"directory": change}, code, field)
    image = {"containers": {"image": "/data/absent.tar"}, "login_limits": {"cpus": 1}}
    refused(lab, image, "container-image", "containers.image")
    refused(lab, {"reservations": {"old": past}}, "reservation-time", "reservations.old")
    refused(lab, {"mounts": {"/more": "login1:/nothing"}}, "mount-source", "mounts")
    monkeypatch.setenv("LDAP_PASSWORD", (lab.folder / "keys/directory-password").read_text())
    with lab.changed({"directory": {**reader, "url": f"ldap://{directory.ADDRESS}"}}):
        assert lab.apply().findings == []
        assert "user1" in lab.sh(
            "sss_cache -E; rm /var/lib/sss/db/*; systemctl restart sssd; id user1", "gpu2"
        )
    assert lab.apply().findings == []


def test_plan_shows_who_joins_and_leaves_and_a_silent_directory_removes_nobody(lab):
    edit_directory(
        lab,
        f"dn: uid=newbie,{directory.BASE}\nchangetype: add\nobjectClass: account\n"
        "objectClass: posixAccount\ncn: n\nuidNumber: 4000\ngidNumber: 4000\nhomeDirectory: /tmp",
    )
    members(lab, "add", "newbie")
    members(lab, "delete", "researchers_member")
    planned = lab.clustergen("plan")
    assert "newbie" in planned.json["steps"][0]["text"]
    assert "remove user researchers_member" in str(planned.json["steps"])
    lab.sh("sacctmgr -i add user of_a_portal account=research")
    assert "researchers_member" in lab.apply(expect=1).only("access-at-risk")["message"]
    left = lab.apply("--accept-access-loss").only("left-group")["message"]
    assert left.endswith(": of_a_portal")
    assert slurms_users(lab) == {"user1", "newbie", "of_a_portal"}
    lab.apply("--prune")
    assert slurms_users(lab) == {"user1", "newbie"}
    members(lab, "delete", "newbie")
    assert "unknown-group" in lab.apply("--prune").codes
    members(lab, "add", "newbie")
    with lab.meddled(directory.NAME, "systemctl stop slapd", "systemctl start slapd"):
        lab.sh("rm /var/lib/sss/db/*; systemctl restart sssd")
        assert {"unknown-group", "directory-unreachable"} <= lab.apply("--prune").codes
    lab.sh("systemctl restart sssd")
    assert slurms_users(lab) == {"user1", "newbie"}


def test_reservations_follow_the_model_and_leave_others_alone(lab):
    def shown():
        return lab.sh("scontrol -o show reservation")

    lab.sh("scontrol create reservation=byhand start=now+9days duration=5 nodes=gpu1 users=root")
    start = datetime.datetime.now() - datetime.timedelta(minutes=30)
    course = {"start": str(start), "duration": "2h", "nodes": "gpu2", "accounts": "research"}
    refused(lab, {"reservations": {"byhand": course}}, "reservation-refused", "byhand")
    lab.change({"reservations": {"course": course}})
    assert lab.apply().findings == []
    job = lab.start("user1", "--reservation=course -t5")
    lab.change(
        {"reservations": {"course": {"duration": "3h", "users": "user1", "accounts": "DROP"}}}
    )
    lab.change("reservations: {patching: {repeat: daily}}")
    assert lab.apply().findings == []
    assert "Users=user1" in shown() and "DAILY" in shown() and "WEEKLY" not in shown()
    lab.sh("scontrol update reservation=course users=root,user1")
    assert "update reservation course" in lab.clustergen("plan").json["steps"][0]["text"]
    lab.change("reservations: DROP")
    assert lab.apply().codes == {"reservation-in-use"} and lab.job(job) == "RUNNING"
    lab.sh(f"scancel {job}")
    eventually(lambda: lab.job(job) == "CANCELLED")
    assert lab.apply().findings == []
    assert re.findall(r"ReservationName=(\w+)", shown()) == ["byhand"]
    lab.sh("scontrol delete reservation=byhand")


def test_the_keys_are_rotated_under_a_running_job(lab):
    token, keys = new_token(lab), "sha256sum /etc/slurm/*.key"
    before = lab.sh(keys).splitlines()
    ending = lab.start("user1", "-w gpu2", "until [ -e rotated ]; do sleep 1; done")
    for key in ("slurm", "jwt"):
        assert cli("rotate-key", key, lab.folder, "--yes", "--json", expect=0).findings == []
    assert not set(before) & set(lab.sh(keys).splitlines())
    assert lab.sh(keys) == lab.sh(keys, "login1") and lab.sh(keys, "gpu1") in lab.sh(keys)
    assert rest(lab, token, "diag").rc != 0 and rest(lab, new_token(lab), "diag").rc == 0
    lab.output("user1", "touch rotated")
    eventually(lambda: lab.job(ending) == "COMPLETED")
    assert the_long_job_runs(lab) and lab.clustergen("plan").json["steps"] == []


@pytest.fixture(scope="module")
def received(lab):
    """What a webhook and a mail relay with a login, both on login1, have been sent."""
    address, folder = lab.address("login1"), "/home/receivers"
    upload(lab, "login1", {"receivers.py": RECEIVERS}, folder)
    lab.sh(
        f"{INSTALL} python3-aiosmtpd; cd {folder}; openssl req -x509 -newkey rsa:2048 -nodes"
        f" -subj /CN=relay -addext subjectAltName=IP:{address} -keyout key.pem -out relay.pem;"
        f" systemd-run --same-dir python3 receivers.py {address}",
        "login1",
    )
    eventually(lambda: lab.sh("ss -Hltn sport = 8080", "login1"))
    mail = {"relay": address, "port": 587, "sender": "slurm@example.org", "user": "slurm"}
    mail |= {"password_env": "SMTP_PASSWORD", "ca_file": f"{folder}/relay.pem"}
    alerts = {"mail_to": "admins@example.org", "webhook_env": "ALERTS", "allow_http": True}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ALERTS", f"http://{address}:8080/alerts")
        patch.setenv("NOTICES", f"http://{address}:8080/notices")
        patch.setenv("SMTP_PASSWORD", "wrong")
        change = {
            "notices": {"mail": mail, "webhook_env": "NOTICES", "allow_http": True},
            "monitoring": {"alerts": alerts},
        }
        refused(lab, change, "mail-relay", "password_env")
        patch.setenv("SMTP_PASSWORD", 'a "long" \\ $wordfish')
        lab.change(change)
        assert lab.apply().findings == []
        yield lambda name: lab.sh(f"cat {folder}/{name}.log 2>&1; true", "login1")


def test_alertmanager_delivers_a_gpu_fault_and_slurm_sends_mail(lab, received):
    lab.submit("user1", "--mail-type=END --mail-user=u@example.org -J mailed", "true")
    with lab.broken("gpu2", "gpu-lost", 3):
        eventually(lambda: "SlurmGpuFault" in received("alerts"), 180)
    assert "gpu2 has a GPU fault: gpu-lost" in received("alerts")
    eventually(lambda: "SlurmGpuFault" in received("mail") and "Name=mailed" in received("mail"))
    assert "wordfish" not in "".join(outcome.out for outcome in lab.outputs)
    eventually(lambda: lab.node("gpu2") == "idle", 90)


def test_backups_are_made_now_encrypted_copied_and_fetched(lab, tmp_path):
    lab.sh("age-keygen -o /root/identity")
    (tmp_path / "identity").write_text(lab.sh("cat /root/identity"))
    lab.change({"backup": {"encrypt_to": lab.sh("age-keygen -y /root/identity")}})
    lab.apply()
    made = lab.clustergen("backup", "-o", tmp_path / "fetched").json["backups"]
    names = sorted(Path(one["fetched"]).name for one in made)
    assert len(names) == 2 and names == lab.sh("ls /srv/shared/offsite", "gpu1").split()[-2:]
    opened = f"age -d -i /root/identity /srv/shared/offsite/{names[1]} | tar -tz"
    assert {"etc/slurm/slurm.key", "etc/slurm/jwt_hs256.key"} <= set(lab.sh(opened).split())
    assert lab.clustergen("restore", "--from", tmp_path / "fetched", expect=2).only(
        "backup-encrypted"
    )


def test_prometheus_answers_each_query_of_the_dashboard(lab, tmp_path):
    cli("render", lab.folder, "-o", tmp_path, expect=0)
    panels = json.loads((tmp_path / "prometheus/grafana-dashboard.json").read_text())["panels"]

    def answer(query):
        return lab.host("login1").check_output(
            "promtool query instant http://localhost:9090 %s", query
        )

    lab.sh("scontrol update node=gpu2 state=drain reason=dashboard")
    for panel in panels:
        eventually(lambda panel=panel: "=>" in answer(panel["targets"][0]["expr"]))
    lab.sh("scontrol update node=gpu2 state=resume")
    assert answer("clustergen_daemon_up").count("=> 1") == 6


def test_backups_notices_and_apply_go_on_without_the_primary(lab, received):
    lab.head.run("systemctl poweroff")
    try:
        eventually(
            lambda: "(backup) at login1 is UP" in lab.host("login1").run("scontrol ping").stdout
        )
        eventually(
            lambda: lab.run("user1", "sbatch -J meanwhile --wrap true", "login1").rc == 0, 120
        )
        eventually(lambda: '"meanwhile' in received("notices"), 180)
        lab.sh("systemctl start clustergen-backup", "login1")
        assert "state.tar.gz" in lab.sh("ls /var/backups/clustergen", "login1")
        lab.change("{partitions: {gpu: {max_time: 3d}}, login_limits: {cpus: 3}}")
        outcome = lab.apply(expect=1)
        assert {f["code"] for f in outcome.findings if f["severity"] == "error"} == {
            "host-unreachable"
        }
        assert lab.sh("sinfo -h -o %l", "login1") == "3-00:00:00"
        with lab.changed("partitions: {more: {nodes: [a100]}}"):
            assert "controller-unreachable" in lab.clustergen("plan", expect=1).codes
    finally:
        cli("lab", "up", lab.folder, "-o", lab.folder, expect=0)
    eventually(lambda: "(primary) at head is UP" in lab.head.run("scontrol ping").stdout, 120)
    assert lab.apply().findings == []
    assert lab.sh("sinfo -h -o %l") == "3-00:00:00" and the_long_job_runs(lab)


def test_taking_the_services_out_leaves_the_job_running(lab):
    lab.change(
        "{containers: DROP, mpi: DROP, rest_api: DROP, mounts: DROP, login_limits: DROP,"
        " notices: DROP, backup: DROP, monitoring: {alerts: DROP}, slurm: {full_failover: DROP},"
        " reservations: DROP}"
    )
    assert lab.apply().findings == [] and the_long_job_runs(lab)
    assert not re.search("6820|9093", lab.sh("ss -Hltn") + lab.sh("ss -Hltn", "login1"))
    assert [lab.host(node).run("mountpoint /data").rc == 0 for node in ("gpu1", "gpu2")] == [
        True,
        False,
    ]
    assert "jwt" not in lab.sh("ls /etc/slurm") and "podman" not in lab.sh(
        "ls /usr/local/bin", "gpu1"
    )
    lab.change("{directory: DROP, accounts: {research: {groups: DROP}}}")
    assert "user1" in lab.apply(expect=1).only("access-at-risk")["message"]
    lab.apply("--accept-access-loss")
    assert lab.head.run("id newbie").rc != 0
    assert lab.sh("squeue -h -o %T") == "RUNNING" and lab.clustergen("validate").findings == []


def test_the_private_tmp_and_auth_slurm_wait_for_the_jobs(lab):
    lab.change("{private_tmp: DROP, slurm: {auth: DROP}, accounts: DROP}")
    assert "jobs-at-risk" in lab.apply(expect=1).codes
    lab.clear_queue()
    lab.apply("--accept-access-loss")
    assert lab.sh("srun -N2 munge -n | grep -c MUNGE") == "2"
    job = lab.sh("sbatch --parsable --wrap 'sleep 900'")
    eventually(lambda: lab.job(job) == "RUNNING")
    before = lab.sh("sha256sum /etc/munge/munge.key")
    cli("rotate-key", "munge", lab.folder, "--yes", expect=0)
    assert before != lab.sh("sha256sum /etc/munge/munge.key", "gpu1") and lab.job(job) == "RUNNING"


def test_a_live_cluster_moves_to_auth_slurm_with_sackd_on_its_login_host(lab):
    lab.clear_queue()
    lab.change("{controllers: head, slurm: {auth: slurm}, rest_api: {host: login1}, mpi: true}")
    lab.apply()
    lab.sh("systemctl stop slurmctld munge; systemctl is-active sackd", "login1")
    assert lab.sh("srun -N2 hostname | sort", "login1").split() == ["gpu1", "gpu2"]
    # Without private_tmp, as the lab's slurmd loses a job's namespace when it restarts.
    job = lab.sh(
        "sbatch --parsable -N2 --wrap 'until [ -e /home/go ]; do sleep 1; done; srun true'"
    )
    eventually(lambda: lab.job(job) == "RUNNING")
    cli("rotate-key", "slurm", lab.folder, "--yes", expect=0)
    lab.sh("touch /home/go")
    eventually(lambda: lab.job(job) == "COMPLETED")
