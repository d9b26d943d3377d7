"""`validate --capture` on the saved output of the deep tests, and on hand-written MIG."""

import json

import pytest

from clustergen.host.spec.node_spec import is_product
from tests.support.sites import ROOT, write_model

CASES = ROOT / "tests/differential/cases"


def captured(cli, tmp_path, *texts, change="nodes: {gpu: {gpus: {a100: 8}}}", encoding="utf-8"):
    options = []
    for number, text in enumerate(texts, 1):
        (tmp_path / f"out{number}").write_bytes(text.encode(encoding))
        options += ["--capture", f"g{number}={tmp_path}/out{number}"]
    return cli("validate", write_model(tmp_path, change), "--json", *options)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["nccl_allreduce.log", "nvbandwidth.log", "gpu_burn.log"])
def test_real_output_passes_however_it_was_saved(name, encoding, corpus, cli, tmp_path):
    text = (corpus / "burn-in" / name).read_text().replace("\n", "\r\n")
    assert captured(cli, tmp_path, text, text, encoding=encoding).findings == []
    cut = captured(cli, tmp_path, text, text[: len(text) // 2], encoding=encoding)
    assert cut.only("deep-not-run")["file"].endswith("out2") and cut.status == 1


def test_output_that_was_pasted_from_a_web_page_reads_the_same(cli, tmp_path):
    text = (CASES / "dcgm-pass-with-error/output.txt").read_text()
    pasted = captured(cli, tmp_path, text.replace(" ", "\N{NO-BREAK SPACE}"))
    assert pasted.findings == captured(cli, tmp_path, text).findings


def test_nodes_are_compared_only_where_they_ran_alike(corpus, cli, tmp_path):
    text = (corpus / "burn-in/nccl_allreduce.log").read_text()
    slow = "[1700000000.123456] [g2:7:0] UCX WARN odd\n" + text.replace("235.26", "120.00")
    assert captured(cli, tmp_path, text, slow).only("deep-slow")["nodes"] == ["g2"]
    other = slow.replace("maxBytes ", "maxBytes 1")
    assert captured(cli, tmp_path, text, other).codes == {"not-judged"}


def test_a_run_that_left_gpus_out_says_so(corpus, cli, tmp_path):
    text = (corpus / "burn-in/gpu_burn.log").read_text()
    outcome = captured(cli, tmp_path, text, text, change="nodes: {gpu: {gpus: {a100: 16}}}")
    assert "8 of the node's 16" in outcome.only("deep-warning")["message"]


def test_nvbandwidth_in_json(cli, tmp_path):
    def report(*cells):
        title = "memcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)"
        case = {"name": "to_device", "bandwidth_description": title, "bandwidth_matrix": [cells]}
        return json.dumps({"nvbandwidth": {"testcases": [case]}}, indent=1)

    outcome = captured(cli, tmp_path, report("25.1", "25.2"), report("25.1", "12"))
    assert "12 GB/s on GPU 1" in outcome.only("deep-slow")["message"]
    assert captured(cli, tmp_path, report("25.1")[:-9]).codes == {"deep-not-run"}


@pytest.mark.parametrize("text", ["Diagnostic | Result\nMemory | Pass\n", '{"status": "Pass"}'])
def test_unknown_output_is_an_error(text, cli, tmp_path):
    outcome = captured(cli, tmp_path, text)
    assert outcome.codes == {"bad-capture"} and outcome.status == 1


@pytest.mark.parametrize(
    ("gres", "release", "codes"),
    [
        ("gpu:2", "24.11", set()),
        ("gpu:a100:2", "24.11", set()),
        ("gpu:3", "24.11", {"gpu-missing"}),
        ("gpu:1", "24.11", {"gpu-extra"}),
        ("gpu:3g.40gb:2", "24.11", set()),
        ("gpu:nvidia_a100-sxm4-80gb_3g.40gb:2", "24.11", set()),
        ("gpu:a100_3g.40gb:2", "24.11", {"gpu-type-not-detected"}),
        ("gpu:3g.39gb:2", "22.05", set()),
        ("gpu:3g.40gb:2", "22.05", {"gpu-type-not-detected"}),
    ],
)
def test_how_autodetect_counts_and_names_two_instances(gres, release, codes, cli, tmp_path):
    case = CASES / "mig-name-on-2205"
    conf = (case / "slurm.conf").read_text().replace("gpu:3g.40gb:2", gres)
    (tmp_path / "slurm.conf").write_text(conf)
    (tmp_path / "gres.conf").write_text("AutoDetect=nvml\n")
    options = ("--slurm-version", release, "--capture", f"gpu01={case}/gpu01.xml", "--json")
    assert cli("validate", tmp_path / "slurm.conf", *options).codes == codes


@pytest.mark.parametrize(
    ("name", "product", "other"),
    [
        ("GRID A100DX-80C", "A100 80GB", "A10"),
        ("GRID V100X-16Q", "V100", "V100S"),
        ("GRID V100S-32C", "V100S", "V100"),
        ("NVIDIA H100XM-80C", "H100", "H200"),
        ("NVIDIA L40S-48Q", "L40S", "L40"),
    ],
)
def test_a_vgpu_is_its_card(name, product, other):
    assert is_product(product, name) and not is_product(other, name)
