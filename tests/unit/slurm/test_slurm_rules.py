"""What `check`, `render` and `import` make of Slurm's finer points, with no daemon at hand."""

import csv
import re
from pathlib import Path

import pytest

from clustergen import Refused, catalog, check, load, render
from clustergen.host.probes import preflight
from clustergen.importer import handwritten
from clustergen.importer.conversion import convert
from clustergen.model.loader import open_site
from clustergen.planning.slurm_costs import cost_of
from clustergen.slurm import keys, rules
from clustergen.slurm.differences import Difference, differences
from clustergen.slurm.reader import read_config
from tests.differential import sites, verdicts, views
from tests.differential.test_cases import VALID
from tests.support.sites import ROOT, write_model

DEAD = "exceptions: {g1: {reason: RMA, dead_gpus: [{pci: '1a:00.0', minor: 1}]}}\n"
POWER = "suspend_time: 1h, suspend_program: /bin/off, resume_program: /bin/on"


def findings(folder, change):
    return {(f.severity, f.code): f for f in check(write_model(folder, change))}


def lines(folder, change, name="gres.conf"):
    assert [key for key in findings(folder, change) if key[0] == "error"] == []
    return [line for line in render(load(folder))[name].splitlines() if re.match(r"[^#]", line)]


def site(folder, change):
    return verdicts.written(sites.changed({"slurm.conf": VALID}, change), folder / "site")


@pytest.mark.parametrize("section", ["rule", "needs"])
def test_every_rule_is_about_a_key_that_exists(section):
    for release in keys.RELEASES:
        for (kind, key), found in rules.by_key(section, release).items():
            is_known = keys.find(kind, key) or keys.find("slurm.conf", key)
            assert is_known or (kind, key) in {
                *(("node", name) for name in ("maxtime", "defaulttime")),
                *(("partition", name) for name in ("nodeaddr", "nodehostname")),
            }
            assert all(rules.Condition.parse(text) for rule in found for text in rule.when)


def test_each_fatal_has_checks_that_exist_or_a_reason():
    codes = set(re.findall(r"(?m)^\| `([a-z-]+)`", (ROOT / "docs/findings.md").read_text()))
    with (ROOT / "docs/slurm-fatals.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert len(rows) > 200
    assert all(row["checks"] or row["not known offline"] for row in rows)
    assert {code for row in rows for code in row["checks"].split()} <= codes


@pytest.mark.parametrize(
    ("change", "severity", "code"),
    [
        ("priority: {half_life: 0d}", "error", "needs-other-key"),
        ("slurm: {conf: {JobSubmitPlugins: lua}}", "error", "needs-file"),
        ("slurm: {defaults: slurm, conf: {JobSubmitPlugins: lua}}", "warning", "needs-file"),
        ("slurm: {tolerate: needs-file, conf: {JobSubmitPlugins: lua}}", "warning", "needs-file"),
        ("slurm: {conf: {AuthType: auth/slurm}}", "warning", "needs-file"),
        ("nodes: {gpu: {autodetect: true, gpus: {rtx3090: 2}}}", "warning", "gpu-type-undetected"),
        (
            "{accounting: {managed: false}, accounts: {a: {users: Ann}}}",
            "warning",
            "user-name-folded",
        ),
        ("topologies: {flat: {}}", "error", "topology"),
        ("{slurm: {version: '25.05'}, topologies: {t: {rings: {r: gpu}}}}", "error", "topology"),
        ("{slurm: {version: '25.05'}, partitions: {main: {topology: t}}}", "error", "topology"),
        ("dynamic_nodes: {max_nodes: 1}", "error", "too-many-nodes"),
        ("power_saving: {suspend_time: 1h, suspend_program: /bin/off}", "warning", "power-saving"),
        (f"power_saving: {{{POWER}, exclude_nodes: g7}}", "warning", "power-saving"),
        (f"power_saving: {{{POWER}, resume_timeout: 2d}}", "error", "bad-value"),
        ("power_saving: {actions: {'off': {program: /bin/off}}}", "error", "key-too-new"),
    ],
)
def test_a_model_gets_its_finding_at_a_line(change, severity, code, tmp_path):
    found = findings(tmp_path, change)
    assert found[severity, code].place.line > 1
    assert {key for key in found if key[0] == "error"} <= {(severity, code)}


def test_preflight_refuses_auth_slurm_on_a_host_without_the_key():
    assert [finding.code for finding in preflight._slurm_key()] == ["needs-file"]


def test_a_user_with_capitals_keeps_them_under_slurms_defaults(tmp_path):
    for user, expected in (("Ann", True), ("ann", False)):
        change = {"slurm": {"defaults": "slurm"}, "accounts": {"a": {"users": user}}}
        text = render(load(write_model(tmp_path, change)))["slurmdbd.conf"]
        assert ("PreserveCaseUser" in text) == expected


@pytest.mark.parametrize("name", sorted({model.type for model in catalog.MODELS}))
def test_under_autodetect_every_type_has_its_placement_from_slurm_or_from_us(name, tmp_path):
    change = {"nodes": {"gpu": {"autodetect": True, "gpus": [{"type": name, "socket": 1}]}}}
    write_model(tmp_path, change)
    detected = [m.nvml_name.lower().replace(" ", "_") for m in catalog.MODELS if m.type == name]
    is_detected = any(name in one for one in detected)
    assert open_site(tmp_path).config.gres[1].text("Cores") == ("" if is_detected else "8-15")


def test_a_dead_gpu_turns_detection_off_on_its_host_alone(tmp_path):
    change = DEAD + "nodes: {gpu: {autodetect: true, gpus: [{type: a100, count: 4, socket: 0}]}}"
    assert lines(tmp_path, change) == [
        "NodeName=g2 AutoDetect=nvml",
        "NodeName=g2 Name=gpu Type=a100 File=/dev/nvidia[0-3]",
        "NodeName=g1 Name=gpu Type=a100 File=/dev/clustergen/gpu[0,2-3] Cores=0-7 Flags=nvidia_gpu_env",
    ]


def test_a_dead_gpu_among_mig_cards(tmp_path):
    def change(layout, release="24.11"):
        gpus = f"[{{type: a100, count: 4, mig: {layout}}}]"
        return f"{DEAD}nodes: {{gpu: {{gpus: {gpus}}}}}\nslurm: {{version: '{release}'}}"

    assert "NodeName=g1 AutoDetect=nvml" in lines(tmp_path, change("{3g.40gb: 2}"))
    assert "Gres=gpu:3g.40gb:6" in render(load(tmp_path))["slurm.conf"]
    for impossible in (change("{7g.80gb: 1}"), change("{3g.40gb: 2}", "22.05")):
        assert "down: true" in findings(tmp_path, impossible)["error", "dead-gpu"].fix


def test_the_detection_of_dynamic_nodes_leaves_declared_ones_alone(tmp_path):
    change = "dynamic_nodes: {max_nodes: 9, gpus: l4, autodetect: true}"
    assert lines(tmp_path, change)[:2] == ["AutoDetect=nvml", "NodeName=g[1-2] AutoDetect=off"]
    assert "gres/gpu:l4" in render(load(tmp_path))["slurm.conf"]


def test_a_controller_that_is_a_node_is_never_powered_down(tmp_path):
    change = f"{{controllers: g2, power_saving: {{{POWER}}}}}"
    assert "SuspendExcNodes=g2" in lines(tmp_path, change, "slurm.conf")


@pytest.mark.parametrize(
    "change",
    [
        f"power_saving: {{{POWER}, actions: {{a: {{program: /bin/a b}}}}}}",
        "dynamic_nodes: {max_nodes: 9, autodetect: true}",
        "topologies: {a: {}, b: {default: true, rings: {r: 'g2,g1'}}}",
        "topology: {rings: {r: 'g2,g1'}}",
    ],
)
def test_plan_sees_a_new_feature_until_its_files_are_in_place(change, tmp_path):
    base = "slurm: {version: '26.05'}\n"
    plain = open_site(write_model(tmp_path / "plain", base)).config
    model = write_model(tmp_path / "new", base + change)
    texts = {f"/etc/slurm/{name}": text for name, text in render(load(model)).items()}
    written, found = read_config(Path("/etc/slurm/slurm.conf"), "26.05", texts)
    assert differences(plain, open_site(model).config)
    assert (found, differences(written, open_site(model).config)) == ([], [])


@pytest.mark.parametrize(
    "change",
    [
        "+slurm.conf KillWait+=5",
        "+slurm.conf NodeName=n2 Gres=gpu:2080ti:1",
        '+slurm.conf PowerAction=off Location=slurmd Program="/bin/off now" && SuspendProgram=off',
        "TopologyPlugin=topology/ring && =topology.conf RingName=r Nodes=n1",
        "TopologyPlugin=topology/block && =topology.conf BlockSizes=1\\nBlockName=a Nodes=n1\\n BlockName=empty",
    ],
)
def test_what_slurm_runs_passes_and_is_imported_whole(change, tmp_path):
    path = site(tmp_path, change)
    assert verdicts.errors_of_check(path, "26.05") == []
    imported = convert(path, "26.05")
    assert [note for note in imported.notes if note.code.startswith("import-")] == []
    assert change.rpartition(" ")[2].replace("+=", "=") in str(
        views.rendered(imported.text, tmp_path)
    )


def test_a_node_takes_suspend_time_from_its_default_line_and_a_partition_does_not(tmp_path):
    lines = "NodeName=DEFAULT SuspendTime=7\\nNodeName=n2\\nPartitionName=DEFAULT SuspendTime=7"
    config, _ = handwritten.read(site(tmp_path, f"+slurm.conf {lines}\\nPartitionName=p2"), "26.05")
    assert "SuspendTime" in config.nodes[1] and "SuspendTime" not in config.partitions[1]


def test_import_names_each_flaw_at_its_own_line(tmp_path):
    change = (
        "FastSchedule=1 && PriorityCalcPeriod=0 && +slurm.conf NodeName=n2 Gres=gpu:2 && "
        "=gres.conf \\nNodeName=n2 Name=gpu File=/dev/nvidia[0-1] Count=3 && =topology.yaml "
        "- topology: t\\n  flat:\\n    alpha_step_rank: true"
    )
    notes = convert(site(tmp_path, change), "26.05").notes
    assert {(note.place.file.rpartition("/")[2], note.place.line) for note in notes} == {
        *(("slurm.conf", 7), ("slurm.conf", 8), ("gres.conf", 2), ("topology.yaml", 3))
    }
    assert "stops" not in next(note.message for note in notes if "FastSchedule" in note.message)


@pytest.mark.parametrize(
    "text", ["[" * 5000, "- &a {topology: t}\n- *a", "\0", "- topology: {a: b}"]
)
def test_an_odd_topology_yaml_is_an_error_at_its_file_and_is_not_imported(text, tmp_path):
    path = site(tmp_path, "KillWait=5")
    path.with_name("topology.yaml").write_text(text)
    assert verdicts.errors_of_check(path, "26.05")[0].place.file.endswith("topology.yaml")
    with pytest.raises(Refused):
        convert(path, "26.05")


@pytest.mark.parametrize(
    ("old", "new", "loss"),
    [
        ("", "8", "nothing"),
        ("8", "16", "nothing"),
        ("16", "8", "every job"),
        ("8", "", "every job"),
    ],
)
def test_less_room_for_dynamic_nodes_puts_jobs_at_risk(old, new, loss):
    keys = (("slurm.conf", "maxnodecount"),)
    assert (
        cost_of(Difference("setting", "maxnodecount", "", (), keys, old, new), "24.11").loss == loss
    )


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        ("DefMemPerNode=7000\nNodeName=n2 RealMemory=8000 MemSpecLimit=2000\nPartitionName=p2 Nodes=n2", "default-over-limit"),
        ("MaxMemPerCPU=100\nPartitionName=p2 Nodes=n1 DefMemPerCPU=200", "default-over-limit"),
        ("DefMemPerCPU=200\nPartitionName=p2 Nodes=n1 MaxMemPerCPU=100", "default-over-limit"),
        ("SuspendProgram=/bin/off\nPartitionName=p2 Nodes=n1 SuspendTime=60", "power-saving"),
        ("NodeName=m[1-3] Port=7001,7002", "address-count"),
        ("NodeName=m[1-3] Port=7001,7001,7002", None),
        ("DefMemPerNode=7000\nNodeName=n2 RealMemory=4000\nPartitionName=p2 Nodes=n2 DefMemPerCPU=9", None),
    ],
)  # fmt: skip
def test_a_rule_holds_on_whichever_line_the_setting_stands(lines, code, tmp_path):
    (tmp_path / "slurm.conf").write_text(f"{VALID}{lines}\n")
    codes = {finding.code for finding in handwritten.examine(tmp_path / "slurm.conf", "24.11")[1]}
    assert codes & {"default-over-limit", "power-saving", "address-count"} == {code} - {None}
