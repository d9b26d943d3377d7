import re

import pytest

from clustergen.textfile import read_text
from clustergen.validation import capture
from tests.support.sites import TUTORIAL, write_model

SAMPLE = (TUTORIAL / "gpu01.xml").read_text()
LAST_GPU = SAMPLE[SAMPLE.rindex("\t<gpu id") : SAMPLE.rindex("</nvidia")]


def validate(cli, tmp_path, content, model=TUTORIAL, node="gpu01"):
    (tmp_path / "node.xml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return cli("validate", model, "--capture", f"{node}={tmp_path}/node.xml", "--json")


def with_tags(tags):
    return SAMPLE.replace("</gpu>", f"{tags}</gpu>", 1)


def recovery(action):
    return with_tags(f"<gpu_recovery_action>{action}</gpu_recovery_action>")


def reset_status(tag, value):
    return with_tags(f"<gpu_reset_status><{tag}>{value}</{tag}></gpu_reset_status>")


@pytest.mark.parametrize(
    "content",
    [
        SAMPLE,
        SAMPLE.replace("\n", "\r\n").encode("utf-16"),  # PowerShell's >
        f"admin@gpu01:~$ nvidia-smi -q -x\n{SAMPLE}admin@gpu01:~$ ",
        SAMPLE + SAMPLE,
        SAMPLE.replace("</gpu>", "<process_name>a & <b></process_name></gpu>"),
    ],
    ids=["clean", "utf-16", "with prompts", "looped", "raw process name"],
)
def test_a_healthy_capture_however_it_was_saved(content, cli, tmp_path):
    outcome = validate(cli, tmp_path, content)
    assert (outcome.status, outcome.findings, outcome.json["nodes"]) == (0, [], ["gpu01"])


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (SAMPLE.replace(LAST_GPU, "").replace(">4</att", ">3</att"), "gpu-missing", "/dev/nvidia3"),
        (SAMPLE.replace("A100-SXM4-80GB", "A10", 1), "gpu-wrong-model", "is a NVIDIA A10"),
        (SAMPLE.replace("81920", "40960", 1), "gpu-wrong-memory", "40960"),
        (SAMPLE.replace(">0</dram", ">2</dram", 1), "ecc-errors", "2 uncorrectable"),
        (SAMPLE.replace("16x</current", "4x</current", 1), "pcie-narrow", "x4"),
        (SAMPLE.replace("Disabled", "Enabled", 1), "mig-no-instances", "no instances"),
        (SAMPLE.replace(">81920 MiB", ">GPU is lost", 1), "gpu-lost", "/dev/nvidia0"),
        (recovery("Reset"), "gpu-needs-reset", "/dev/nvidia0"),
        (recovery("Drain and Reset"), "gpu-needs-reset", "drain and reset"),
        (recovery("Reboot"), "gpu-needs-reset", "reboot"),
        (recovery("Drain P2P"), "gpu-needs-recovery", "drain P2P"),
        (recovery("Unknown Error"), "nvml-unreadable", "recovery"),
        (reset_status("reset_required", "Yes"), "gpu-needs-reset", "/dev/nvidia0"),
        (reset_status("drain_and_reset_recommended", "Yes"), "gpu-needs-reset", "drain and"),
        (SAMPLE.replace("NVIDIA A100-SXM4-80GB", "GPU requires reset", 1), "gpu-needs-reset", "0"),
        (
            with_tags("<fabric><state>Completed</state><status>Unknown Error</status></fabric>"),
            "fabric-not-ready",
            "failed",
        ),
        (
            "Unable to determine the device handle for GPU0000:26:00.0: Unknown Error\n",
            "gpu-lost",
            "PCI 0000:26:00.0",
        ),
        (re.sub(r"(?<=<minor_number>)\d", "N/A", SAMPLE), "not-judged", "no minor numbers"),
        (SAMPLE[: SAMPLE.index(LAST_GPU) + 60], "not-judged", "3 of its 4"),
        ("Failed to initialize NVML: Driver/library version mismatch\n", "driver-mismatch", "NVML"),
        ("==============NVSMI LOG==============\n", "bad-capture", "neither nvidia-smi's XML"),
        (SAMPLE.replace("</uuid>", "</oops>", 1), "bad-capture", "damaged"),
        ('<!DOCTYPE x [<!ENTITY a "b">]>' + SAMPLE.replace("550", "&a;"), "bad-capture", "entity"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_what_a_capture_shows(content, code, words, cli, tmp_path):
    outcome = validate(cli, tmp_path, content)
    assert outcome.codes == {code} and words in outcome.only(code)["message"]


def test_every_public_capture_loads(corpus):
    files = sorted(corpus.glob("nvidia-smi/*.xml"))
    assert len(files) >= 35
    for path in files:
        text = read_text(path)
        gpus = capture.parse(text, path).nvml.gpus
        assert [gpu.name for gpu in gpus] == re.findall(r"<product_name>(.*)</product_name>", text)
        minors = [str(gpu.minor) for gpu in gpus if gpu.minor is not None]
        assert minors == re.findall(r"<minor_number>(\d+)<", text)
        assert all(gpu.recovery in (None, "none") and not gpu.errors for gpu in gpus), path
        assert all(gpu.memory and gpu.answers and not gpu.remap_failed for gpu in gpus), path


@pytest.mark.parametrize(
    ("name", "gpus", "codes"),
    [
        ("nvidia-qx-h100", "{h100: 8}", set()),
        ("nvidia-qx-h100", "{h200: 8}", {"gpu-wrong-model"}),
        ("nvidia-qx-gb200", "{b200: 4}", {"gpu-wrong-model"}),
        ("nvidia-qx-a100", "{a10: 1}", {"gpu-wrong-model"}),
        ("pai-nvidia_smi_out_of_order", "{k80: 4}", {"persistence-off"}),
        (
            "telegraf-a100-sxm4-v12",
            "{a100: {count: 4, mig: {1g.20gb: 4}}}",
            {"not-judged", "persistence-off"},
        ),
        (
            "telegraf-a100-sxm4-v12",
            "{a100: {count: 4, mig: {1g.10gb: 4}}}",
            {"not-judged", "mig-layout", "persistence-off"},
        ),
    ],
)
def test_public_captures_against_a_declaration(name, gpus, codes, corpus, cli, tmp_path):
    model = write_model(tmp_path, f"nodes: {{gpu: {{gpus: {gpus}}}}}")
    content = (corpus / f"nvidia-smi/{name}.xml").read_bytes()
    assert validate(cli, tmp_path, content, model, "g1").codes == codes
