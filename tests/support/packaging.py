"""What Ubuntu's and Enterprise Linux's packaging says, and stand-in packages that say the same.

A stand-in driver loads no module. Its `rmmod` has the simulated machine take up what is installed.
"""

import csv
import re

import yaml

from tests.support.labs import eventually
from tests.support.repositories import PORT, stand_in, upload
from tests.support.sites import ROOT

FOLDER = ROOT / "tests/packaging"
_STATE = "/etc/simulated/installed"
_RMMOD = f"""#!/usr/bin/python3
import glob, json, subprocess, sys
print("rmmod", sys.argv[1], file=open("/run/modules.log", "a"))
if sys.argv[1] == "nvidia":
    machine = json.load(open("/etc/simulated/machine.json"))
    machine["driver"], kind = open("{_STATE}").read().split()
    machine["open_modules"] = kind == "open"
    if kind != "open" and "B200" in machine["cards"][0]["name"]:
        machine["failing"] = {{"count": 0}}
    else:
        machine["failing"] = {{}}
    json.dump(machine, open("/etc/simulated/machine.json", "w"))
    (folder,) = glob.glob("/usr/lib/*/libc.so.6")
    subprocess.run(f"cp -a /root/nvml/* {{folder[:-9]}}; simulate mend", shell=True, check=True)
"""
_TOOLS = {
    "rmmod": _RMMOD,
    "modprobe": "#!/bin/sh\necho modprobe $1 >> /run/modules.log\n",
    "modinfo": f"#!/bin/sh\ncut -d' ' -f1 {_STATE}\n",
}
DKMS = f"#!/bin/sh\necho nvidia/$(cut -d' ' -f1 {_STATE}), $(uname -r), x86_64: installed\n"
FABRIC_MANAGER = {
    "usr/lib/systemd/system/nvidia-fabricmanager.service": (
        "[Service]\nExecStartPre=ln -sf /bin/sleep /run/nv-fabricmanager\n"
        "ExecStart=sh -c 'exec /run/nv-fabricmanager infinity'\n[Install]\nWantedBy=multi-user.target\n"
    )
}
_PERSISTENCED = "#!/bin/sh\necho $* > /run/persistenced.options\nsleep infinity &\n"


def facts(system):
    return yaml.safe_load((FOLDER / f"{system}.yaml").read_text())


def table(name):
    lines = (FOLDER / f"{name}.tsv").read_text().splitlines()
    return list(csv.DictReader((x for x in lines if not x.startswith("#")), delimiter="\t"))


def note_modules(version, name):
    """The line of a package's script by which the stand-in tools know what is installed."""
    kind = "open" if "open" in name else "proprietary"
    return f"echo {version.partition('-')[0]} {kind} > {_STATE}\n"


def persistenced(options, more):
    unit = f"[Service]\nType=forking\nExecStart=/usr/bin/nvidia-persistenced {options}\n{more}"
    return {
        "usr/bin/nvidia-persistenced": _PERSISTENCED,
        "usr/lib/systemd/system/nvidia-persistenced.service": unit,
    }


def write_on(lab, host, path, text):
    lab.host(host).check_output("printf %%s %s > %s && chmod 755 %s", text, path, path)


def become(lab, host, system, version, kernel):
    """Has a Debian host pass for another system. If it has GPUs, it has no driver."""
    lab.sh("rm /etc/os-release", host)
    write_on(lab, host, "/etc/os-release", f'ID={system}\nVERSION_ID="{version}"\n')
    uname = f'#!/bin/sh\n[ "$1" = -r ] && echo {kernel} || exec /usr/bin/uname "$@"\n'
    write_on(lab, host, "/usr/local/bin/uname", uname)
    if lab.host(host).file("/etc/simulated").exists:
        for name, text in _TOOLS.items():
            write_on(lab, host, f"/usr/local/sbin/{name}", text)
        lab.sh(
            "mkdir /root/nvml; cp -a /usr/lib/*/libnvidia-ml* /root/nvml; dpkg --remove simulated-nvidia;"
            """sed -i 's/"driver": "[0-9.]*"/"driver": null/; s/"fabric_manager": true/"fabric_manager": false/'"""
            " /etc/simulated/machine.json; simulate mend",
            host,
        )


def ubuntu_drivers(folder, suite, kernel):
    """Ubuntu's own, with signed modules of the two branches that are not transitional."""
    for row in (row for row in table("ubuntu-drivers") if row["suite"] == suite):
        name, files, is_real = row["name"], {}, row["conflicts"]
        if is_real and name.startswith("nvidia-kernel-source"):
            files["DEBIAN/postinst"] = f"#!/bin/sh\n{note_modules(row['version'], name)}"
        if is_real and name.startswith("nvidia-compute-utils"):
            options = "--user nvidia-persistenced --no-persistence-mode --verbose"
            files = persistenced(options, "[Unit]\nStopWhenUnneeded=true\n")
        relations = {key.title(): row[key] for key in ("provides", "conflicts") if row[key]}
        stand_in(folder, name, row["version"], row["depends"], files, relations)
        if signed := re.fullmatch(r"nvidia-headless-no-dkms-((580|595)-server.*)", name):
            version, modules = row["version"].partition("-")[0], f"linux-modules-nvidia-{signed[1]}"
            common = f"nvidia-kernel-common-{signed[2]}-server (>= {version})"
            stand_in(folder, f"{modules}-{kernel}", "6.8.0-1", common)
            stand_in(folder, f"{modules}-generic-hwe-22.04", "6.8.0-1", f"{modules}-{kernel}")
            stand_in(
                folder, f"nvidia-fabricmanager-{signed[2]}", f"{version}-0", "", FABRIC_MANAGER
            )
    stand_in(folder, "dkms", "9", files={"usr/sbin/dkms": DKMS})
    for name in (f"headers-{kernel}", "headers-generic-hwe-22.04", "image-generic-hwe-22.04"):
        stand_in(folder, f"linux-{name}", "6.8.0-1")
    for name in ("nvlsm", "infiniband-diags"):
        stand_in(folder, name, "2025.06.5-1")


def rpm_spec(folder, name, version, files=None, script="", folders=(), **tags):
    """`files` that the host has already, as Debian's units, are left as they are."""
    number, _, release = version.partition("-")
    lines = [f"Name: {name}", f"Version: {number}", f"Release: {release or 1}"]
    lines += ["Summary: A stand-in", "License: none", "AutoReqProv: no"]
    lines += [f"{tag.title()}: {value}" for tag, value in tags.items() if value]
    lines += ["%description", "A stand-in.", "%files", "%post", script]
    lines += [f"mkdir -p {path}" for path in folders]
    for path, text in (files or {}).items():
        lines.append(
            f"test -e /{path} || {{ cat > /{path} <<'END'\n{text}END\nchmod 755 /{path}; }}"
        )
    folder.mkdir(exist_ok=True)
    (folder / f"{name}-{version}.spec").write_text("\n".join(lines) + "\n")


def el_drivers(folder, versions):
    for version, row in ((v, row) for v in versions for row in table("el-9-drivers")):
        name, is_manager = row["name"], "fabric" in row["name"]
        tags = {
            key: row[key].replace("VERSION", version)
            for key in ("requires", "provides", "conflicts")
        }
        files = FABRIC_MANAGER if is_manager else None
        if name == "nvidia-persistenced":
            files = persistenced("", "[Install]\nWantedBy=multi-user.target\n")
        if is_manager and version >= "580":
            name = "nvidia-fabricmanager"
        script = note_modules(version, name) if name.startswith("kmod") else ""
        rpm_spec(
            folder, name, f"{version}-1.el9", files, script, epoch=3 * (not is_manager), **tags
        )
    rpm_spec(folder, "nvlsm", "2025.06.5")


def publish_rpms(lab, specs, name):
    """Builds them on the head, and signs and indexes them as `build-slurm` does."""
    members = {"specs": specs, "rpm.sh": ROOT / "clustergen/build/rpm.sh"}
    upload(lab, "head", members, f"/srv/{name}")
    options = '--define "_rpmdir $PWD/out" --define "_rpmfilename %%{NVRA}.rpm"'
    lab.sh(
        f"cd /srv/{name}; mkdir out; rpmbuild --quiet -bb {options} specs/*"
        " && GNUPGHOME=$(mktemp -d) sh rpm.sh publish"
    )
    if not lab.answer("head", f"ss -Hltn sport = {PORT}"):
        lab.sh(f"systemd-run python3 -m http.server -d /srv {PORT}")
        eventually(lambda: lab.answer("head", f"ss -Hltn sport = {PORT}"))
    return f"http://{lab.address('head')}:{PORT}/{name}/out/"
