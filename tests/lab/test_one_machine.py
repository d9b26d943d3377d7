"""A lone GPU server with no SSH and no mirror: clustergen runs on it, with the site's own packages."""

import importlib.metadata
import json
import re
import shlex
import sys
import tomllib

import pytest
import yaml

from clustergen.lab.access import ssh_command
from tests.support.labs import eventually, lab_for
from tests.support.repositories import publish, shell, stand_in, upload
from tests.support.sites import INVENTORIES, ROOT

pytestmark = pytest.mark.slow

# The host must have this Python, as it is given these libraries.
RELEASE = {11: "22.05", 13: "24.11", 14: "26.05"}.get(sys.version_info.minor)
THEIR_NAMES = {
    "client": "slurm-client",
    **{name: name for name in ("slurmd", "slurmctld", "slurmdbd")},
}
CLUSTERGEN = "cd /root && PYTHONPATH=/opt/clustergen python3 -m clustergen"


def shipped_folders():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    return [*wheel["packages"], *wheel["force-include"]]


def libraries(name, found):
    try:
        distribution = importlib.metadata.distribution(name)
    except importlib.metadata.PackageNotFoundError:  # one for another system
        return found
    tops = {path.parts[0] for path in distribution.files} - {"..", "__pycache__"}
    found |= {top: distribution.locate_file(top) for top in tops if name != "clustergen"}
    for requirement in distribution.requires or ():
        if "extra ==" not in requirement:
            libraries(re.match(r"[\w.-]+", requirement)[0], found)
    return found


def own_repository(lab, folder):
    """Debian's builds, behind stand-ins with SchedMD's names. Debian's mirror is then cut off."""
    wanted = " ".join([*THEIR_NAMES.values(), "munge", "mariadb-server", "logrotate"])
    lab.sh(
        f"apt-get -qq update && apt-get -qqy --no-install-recommends --download-only install {wanted}"
    )
    source = shlex.join(
        [*ssh_command(lab.folder, "gpubox"), "cd /var/cache/apt/archives; tar -c *.deb"]
    )
    shell(f"{source} | tar -x; for f in *%*; do mv $f $(echo $f | tr -d %); done", folder)
    for theirs, debians in THEIR_NAMES.items():
        stand_in(folder, f"slurm-smd-{theirs}", f"{RELEASE}.9-1", debians)
    lab.sh("rm /etc/apt/sources.list /var/cache/apt/archives/*.deb /var/lib/apt/lists/*_*")
    return {**publish(lab, "gpubox", folder), "key": "/srv/packages/key.asc"}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    if not RELEASE:
        pytest.skip("no Debian has this Python")
    with lab_for(
        INVENTORIES / "single-server", tmp_path_factory, "--slurm-version", RELEASE
    ) as lab:
        ours = {name: ROOT / name for name in shipped_folders()}
        upload(lab, "gpubox", libraries("clustergen", ours), "/opt/clustergen")
        lab.sh(f"rm /usr/bin/ssh; {CLUSTERGEN} init --local")
        model = yaml.safe_load(lab.sh("cat /root/cluster.yaml"))
        repository = own_repository(lab, tmp_path_factory.mktemp("packages"))
        model["packages"] = {"slurm": "schedmd", "repositories": {"own": repository}}
        simulated = yaml.safe_load(lab.model.read_text())["slurm"]  # the CPUs are not there
        model["slurm"]["conf"] |= simulated["conf"]
        model["slurm"]["cgroup_conf"] = simulated["cgroup_conf"]
        lab.sh(f"echo {shlex.quote(yaml.safe_dump(model))} > /root/cluster.yaml")
        lab.first = json.loads(lab.sh(f"{CLUSTERGEN} apply --yes --json"))
        yield lab


def test_it_installs_from_the_sites_own_repository_under_schedmds_names(lab):
    assert lab.first["findings"] == []
    assert all(lab.head.package(f"slurm-smd-{name}").is_installed for name in THEIR_NAMES)
    assert lab.sh(f"{CLUSTERGEN} plan --exit-code") == "nothing to change"


def test_each_gpu_takes_one_job_and_a_user_orders_the_rest(lab):
    running = [lab.start(user, "--gres=gpu:1") for user in ("user1", "user2")]
    first, second, third = (lab.submit("user1", "--gres=gpu:1") for _ in range(3))
    lab.output("user1", f"scontrol hold {first} && scontrol top {third}")
    assert lab.run("user2", f"scontrol hold {second}").rc
    lab.sh(f"scancel {running[0]}")
    eventually(lambda: "RUNNING" in (lab.job(second), lab.job(third)))
    assert [lab.job(job) for job in (first, second, third)] == ["PENDING", "PENDING", "RUNNING"]
    lab.output("user1", f"scontrol release {first} && scancel {second} {third}")
    eventually(lambda: lab.job(first) == "RUNNING")


def test_the_report_needs_no_ssh_either_and_takes_no_unsampled_job_for_idle(lab):
    report = json.loads(lab.sh(f"sleep 2; {CLUSTERGEN} report --json"))
    assert report["total"]["used_gpu_hours"] is None and report["idle"] == []
    assert report["total"]["unknown_gpu_hours"] == report["total"]["allocated_gpu_hours"] > 0
