"""Enterprise Linux's packages as stand-ins, through real dnf and rpm, on hosts that pass for Rocky.

The daemons that then run are Debian 12's, which has the same releases of Slurm and dnf.
"""

import json
import os

import pytest

from clustergen.rendering.roles.packages import packages_of
from clustergen.rendering.roles.table import ROLES
from tests.support import packaging
from tests.support.labs import lab_for
from tests.support.packaging import publish_rpms, rpm_spec
from tests.support.repositories import download
from tests.support.sites import write_model

pytestmark = [pytest.mark.slow, pytest.mark.debian]
MACHINE = os.uname().machine
KERNELS = {"head": "", "v1": "", "b1": "+64k"}
CHANGE = """
slurm: {version: "22.05"}
gpu_types: {label: {}}
nodes:
  gpu: {hosts: v1, gpus: {v100: 2}}
  hgx: {hosts: b1, cpus: 4, memory: 8G, gpus: {b200: 2}, nvswitch: true}
partitions: {main: {nodes: [gpu, hgx]}}
accounts: {a: {users: [user1]}}
node_login: {needs_job: true}
modules: {cuda/12.1: {root: /opt/cuda}}
monitoring: {prometheus: head}
"""
UNIT = (
    "[Service]\nExecStart=sleep infinity\nExecReload=true\n[Install]\nWantedBy=multi-user.target\n"
)


def distribution_specs(base, slurm):
    """Each package that a role names, with the units and folders that its packaging has."""
    known = packaging.facts("el-9")["packages"]
    for name in {
        n for spec in ROLES.values() for n in packages_of(spec.folder, "RedHat", "schedmd")
    }:
        units = {
            f"usr/lib/systemd/system/{unit}.service": UNIT for unit in known[name].get("units", ())
        }
        folders = [
            path for path in known[name].get("paths", ()) if "." not in path.removesuffix(".d")
        ]
        folders = [path for path in folders if path.startswith(("/etc", "/var"))]
        if name == "prometheus":  # our drop-in starts the program itself
            units["usr/bin/prometheus"] = "#!/bin/sh\nexec sleep infinity\n"
        if name.startswith("slurm"):
            requires = "munge" if name == "slurm" else "slurm = 22.05.8-1.el9"
            rpm_spec(slurm, name, "22.05.8-1.el9", requires=requires)
        else:
            rpm_spec(base, name, "1-1.el9", units, folders=folders)
    for variant in ("", "-64k"):
        rpm_spec(base, f"kernel{variant}-devel", "5.14.0-503.el9")
        rpm_spec(base, f"kernel{variant}-devel-matched", "5.14.0-503.el9")
    rpm_spec(base, "dkms", "3.4.3", {"usr/sbin/dkms": packaging.DKMS})
    for name in ("python3-dnf-plugin-versionlock", "infiniband-diags"):
        rpm_spec(base, name, "1-1.el9")
    rpm_spec(base, "rocky-release", "9.6", provides="system-release(releasever) = 9, /bin/sh")


def as_a_build(lab, folder):
    download(lab, "head", "/srv/slurm/out", folder)
    files = {str(path.relative_to(folder)): "" for path in folder.rglob("*") if path.is_file()}
    record = {
        "version": "22.05.8",
        "system": "el-9",
        "machine": MACHINE,
        "recipe": "",
        "files": files,
    }
    (folder / "build.json").write_text(json.dumps(record))
    return str(folder)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    with lab_for(write_model(site, CHANGE), tmp_path_factory, "--preinstall") as lab:
        install = "apt-get -qq --no-install-recommends install dnf dnf-plugins-core rpm nftables"
        for host in lab.hosts:
            lab.sh(install + " createrepo-c gnupg" * (host == "head"), host)
            lab.sh("sed -i 's/^enabled.*/enabled = false/' /etc/dnf/plugins/local.conf", host)
            lab.sh("mkdir -p /etc/rpm; echo %_dbpath /var/lib/rpm > /etc/rpm/macros", host)
        distribution_specs(site / "base", site / "slurm")
        packaging.el_drivers(site / "cuda", ["570.211.01", "580.126.20", "595.58.03"])
        urls = {name: publish_rpms(lab, site / name, name) for name in ("base", "slurm", "cuda")}
        for host, variant in KERNELS.items():
            packaging.become(lab, host, "rocky", "9.6", f"5.14.0-503.el9.{MACHINE}{variant}")
            lab.sh(
                f"mkdir -p /etc/yum.repos.d; printf '[base]\\nname=base\\nbaseurl={urls['base']}\\ngpgkey={urls['base']}key.asc\\n'"
                " > /etc/yum.repos.d/base.repo; dnf -qy --releasever=9 install rocky-release",
                host,
            )
        lab.change("firewall: true")
        lab.sh("ln -s mysql/mariadb.conf.d /etc/my.cnf.d")
        (site / "nvidia.asc").write_text(lab.sh("cat /srv/cuda/out/key.asc"))
        nvidia = {"url": urls["cuda"], "key": str(site / "nvidia.asc")}
        built = as_a_build(lab, site / "built")
        lab.change(
            {"packages": {"slurm": "schedmd", "folder": built, "repositories": {"nvidia": nvidia}}}
        )
        yield lab


def installed(lab, host):
    return dict(map(str.split, lab.sh("rpm -qa --qf '%{NAME} %{VERSION}\\n'", host).splitlines()))


def test_a_driver_that_sees_no_gpu_is_a_failure_each_time(lab):
    # A type that is only a label hides from `check` that these cards need the open modules.
    with lab.changed("nodes: {hgx: {gpus: [{type: label, count: 2}]}}"):
        for _ in range(2):
            found = lab.apply(expect=1).findings
            assert [f["nodes"] for f in found if f["code"] == "driver-sees-no-gpu"] == [["b1"]], (
                found
            )


def test_each_card_gets_the_newest_driver_that_runs_it(lab):
    lab.change("nodes: {hgx: {driver: {modules: open}}}")
    assert lab.apply("--drain").codes == set()
    old, new = installed(lab, "v1"), installed(lab, "b1")
    assert {old[name] for name in old if "nvidia" in name} == {"580.126.20"}
    assert {new[name] for name in new if "nvidia" in name} == {"595.58.03"}
    assert {"kmod-nvidia-latest-dkms", "kernel-devel"} <= set(old)
    assert {"kmod-nvidia-open-dkms", "kernel-64k-devel", "nvidia-fabricmanager", "nvlsm"} <= set(
        new
    )
    assert "kmod-nvidia-latest-dkms" not in new


def test_the_roles_have_installed_their_packages_and_a_job_runs(lab):
    assert {"slurm-slurmctld", "mariadb-server", "prometheus", "Lmod"} <= set(
        installed(lab, "head")
    )
    assert {"slurm-slurmd", "slurm-pam_slurm", "node-exporter"} <= set(installed(lab, "v1"))
    assert lab.output("user1", "srun -N2 --gres=gpu:1 hostname | sort").split() == ["b1", "v1"]


def test_a_second_run_changes_nothing(lab):
    assert lab.clustergen("plan").json["steps"] == []
    lab.assert_the_playbook_changes_nothing()


def test_the_driver_is_locked_against_upgrades_and_still_changes_for_the_model(lab):
    lab.sh("dnf -qy upgrade", "v1")
    assert installed(lab, "v1")["nvidia-driver-cuda"] == "580.126.20"
    lab.change("nodes: {hgx: {driver: {version: 570}}}")
    assert lab.apply("--drain").codes == set()
    now = installed(lab, "b1")
    assert {now[name] for name in now if "nvidia" in name} == {"570.211.01"}
    assert "nvidia-fabric-manager" in now and lab.clustergen("plan").json["steps"] == []


def test_real_semodule_takes_our_policy_and_gives_it_up(lab):
    """The policy is Debian's, and is only compiled: the kernel is the test machine's."""
    lab.sh("apt-get -qq --no-install-recommends install selinux-policy-default", "v1")
    lab.sh(
        "mkdir -p /run/fs/cgroup /run/fs/selinux; echo 1 > /run/fs/selinux/enforce;"
        " mount --rbind /sys/fs/cgroup /run/fs/cgroup; mount --rbind /run/fs /sys/fs",
        "v1",
    )
    lab.change("node_login: {admins: user1}")
    lab.apply()
    assert "clustergen_slurm_adopt" in lab.sh("semodule --list", "v1")
    lab.change("node_login: {needs_job: false, admins: DROP}")
    lab.apply("--drain")
    assert "clustergen" not in lab.sh("semodule --list", "v1")
