import pytest
import yaml

from clustergen import Refused
from clustergen.discovery.discover import discover
from clustergen.host.spec.hardware_facts import Gpu, HardwareFacts, Host, Nvml
from clustergen.model.amend import amended


def node(count=8, name="NVIDIA A100-SXM4-80GB", size=81920, memory=515_000, lost=()):
    gpus = [
        Gpu(
            n,
            f"0000:{n + 16:02x}:00.0",
            n,
            None,
            name,
            size,
            affinity=[n * 2 // count],
            errors={"name": "GpuIsLost"} if n in lost else {},
        )
        for n in range(count)
    ]
    files = {"/dev/nvidiactl": 255, "/dev/nvidia-uvm": 0, **{gpu.file: gpu.minor for gpu in gpus}}
    host = Host(
        "x",
        [[0], [1]],
        2,
        memory,
        files,
        {gpu.pci: "nvidia" for gpu in gpus},
        0,
        {},
        "550",
        True,
        None,
    )
    return HardwareFacts(Nvml(gpus, count, "550"), host)


def hosts(found):
    return {name: group["hosts"] for name, group in found.model["nodes"].items()}


def test_alike_hosts_fold_and_types_are_named():
    seen = {
        "g1": node(),
        "g2": node(memory=514_990),
        "g3": node(4),
        "s1": node(4, size=40960),
        "c1": node(0),
        "t1": node(1, "NVIDIA GeForce RTX 3080 Ti", 12288),
    }
    found = discover(seen)
    assert found.findings == []
    assert hosts(found) == {
        "cpu": "c1",
        "a100_80g": "g[1-2]",
        "a100_80g_2": "g3",
        "a100_40g": "s1",
        "rtx3080ti": "t1",
    }
    assert found.model["gpu_types"]["a100_40g"] == {"product": "A100", "memory": "40G"}


@pytest.mark.parametrize(
    ("odd", "words"),
    [(node(7), "7 GPUs, where g[1,3] have 8"), (node(memory=450_000), "450000 MiB")],
)
def test_a_near_twin_is_flagged_and_does_not_become_the_norm(odd, words):
    found = discover({"g1": node(), "g2": odd, "g3": node()})
    assert hosts(found) == {"a100": "g[1-3]"}
    assert found.model["nodes"]["a100"]["real_memory"] == "487G"
    (finding,) = found.findings
    assert (finding.code, finding.nodes) == ("near-twin", ("g2",)) and words in finding.message


def test_a_node_with_a_lost_gpu_is_left_out():
    found = discover({"g1": node(), "g2": node(lost=[3])})
    assert hosts(found) == {"a100": "g1"}
    assert {finding.code for finding in found.findings} == {"gpu-lost", "not-discovered"}


TEXT = "# top\nname: x  # side\nnodes:\n    old:   # odd indent\n        cpus: 1\n\n# about the rest\npartitions: {}"
ADDED = {"gpu_types": {"t": {"product": "T"}}, "nodes": {"new": {"hosts": "n[1-2]"}}}


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_adding_to_a_file_only_inserts_lines(encoding, end, tmp_path):
    (tmp_path / "c").write_bytes(TEXT.replace("\n", end).encode(encoding))
    lines = amended(tmp_path / "c", ADDED).decode(encoding).split(end)
    rest = iter(lines)
    assert all(line in rest for line in TEXT.split("\n"))
    assert lines[lines.index("# about the rest") + 1] == "partitions: {}"
    data = yaml.safe_load("\n".join(lines))
    assert (
        data["nodes"] == {"old": {"cpus": 1}, **ADDED["nodes"]}
        and data["gpu_types"] == ADDED["gpu_types"]
    )


def test_a_section_in_braces_is_refused(tmp_path):
    (tmp_path / "c").write_text("nodes: {old: {cpus: 1}}\n")
    with pytest.raises(Refused, match="braces"):
        amended(tmp_path / "c", ADDED)
