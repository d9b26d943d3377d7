"""Which drivers `check` lets a card have."""

import json

import pytest

from clustergen import catalog, check, load, render
from tests.support.sites import write_model


def model(tmp_path, products, driver):
    types = {f"card{n}": {"product": product} for n, product in enumerate(products)}
    group = {"gpus": dict.fromkeys(types, 1)}
    return write_model(tmp_path, {"gpu_types": types, "nodes": {"gpu": group}, "driver": driver})


def refusals(tmp_path, products, driver):
    return [f for f in check(model(tmp_path, products, driver)) if f.severity == "error"]


@pytest.mark.parametrize(
    ("product", "driver", "fix"),
    [
        ("V100", "590", "580 or earlier"),
        ("Tesla V100-PCIE-32GB", "595.45.04", "580 or earlier"),
        ("NVIDIA GeForce GTX 1080 Ti", "595", "580 or earlier"),
        ("M40", "595", "580 or earlier"),
        ("K80", "535", "470 or earlier"),
        ("H100", "470", "520 or later"),
        ("RTX 4090", "515", "520 or later"),
        ("GH200", "525", "535 or later"),
        ("B200", "565", "570 or later"),
        ("rtx5080", "550", "570 or later"),
        ("B300", "570", "580 or later"),
        ("GB10", "570", "580 or later"),
        ("B300", {"modules": "proprietary"}, "modules: open"),
        ("GB10", {"modules": "proprietary"}, "modules: open"),
        ("RTX 5080", {"modules": "proprietary"}, "modules: open"),
        ("RTX PRO 4500 Blackwell Server Edition", {"modules": "proprietary"}, "modules: open"),
        ("P40", {"modules": "open"}, "modules: proprietary"),
        ("TITAN V", {"modules": "open"}, "modules: proprietary"),
        ("A100", {"version": "470", "modules": "open"}, "515 or later"),
        ("A card of the future", {"version": "470", "modules": "open"}, "515 or later"),
    ],
    ids=str,
)
def test_a_driver_that_cannot_drive_the_card(product, driver, fix, tmp_path):
    (finding,) = refusals(tmp_path, [product], driver)
    assert finding.code == "driver-choice" and fix in finding.fix


@pytest.mark.parametrize(
    ("products", "driver"),
    [
        (["V100"], "580.105.08"),
        (["K80"], "470"),
        (["B200"], {"version": "570", "modules": "open"}),
        (["T4"], {"version": "595", "modules": "open"}),
        (["GTX 1660"], {"version": "595", "modules": "open"}),
        (["H200"], {"version": "535", "modules": "proprietary"}),
        (["RTX 5000"], {"version": "470", "modules": "proprietary"}),
        (["Tesla"], {"version": "595", "modules": "open"}),
        (["A card of the future"], "470"),
        (["V100", "H100"], "580"),
        (["V100", "B200"], "any"),
    ],
    ids=str,
)
def test_a_driver_that_can_or_may(products, driver, tmp_path):
    assert refusals(tmp_path, products, driver) == []


@pytest.mark.parametrize("products", [["V100", "RTX 5090"], ["K80", "H100"]], ids=str)
@pytest.mark.parametrize("driver", [{}, {"version": "580", "modules": "open"}], ids=str)
def test_cards_of_one_node_that_no_driver_serves_together(products, driver, tmp_path):
    (finding,) = refusals(tmp_path, products, driver)
    assert finding.code == "driver-choice" and all(p in finding.message for p in products)


def test_the_fix_suits_every_card_of_the_node(tmp_path):
    (finding,) = refusals(tmp_path, ["V100", "H100"], "595")
    assert "520 to 580" in finding.fix


def test_a_version_that_a_group_inherits_is_named_where_it_is_written(tmp_path):
    change = "driver: 595\nnodes: {gpu: {gpus: {v100: 1}, driver: {batch: 2}}}"
    path = write_model(tmp_path, change)
    (finding,) = check(path)
    assert "595" in path.read_text().splitlines()[finding.place.line - 1]


@pytest.mark.parametrize(
    ("product", "modules"),
    [
        *((product, "open") for product in ("B300", "GB10", "RTX 5080", "GH200", "GB200")),
        *((product, "proprietary") for product in ("V100", "GTX 1080 Ti", "P4", "K80")),
        *(
            (product, None)
            for product in ("H200", "A100 80GB", "RTX 6000 Ada", "T4", "MI300X", None)
        ),
    ],
)
def test_the_modules_that_a_card_must_have(product, modules):
    assert catalog.only_modules(product) == modules


def test_each_built_in_type_has_its_drivers():
    assert [m.type for m in catalog.MODELS if not catalog.support_for(m.product)] == []


def test_each_card_of_the_public_captures_is_known_or_older_than_maxwell(corpus):
    lines = (corpus / "gpu-names.txt").read_text().splitlines()[1:]
    names = {line.split("\t")[0] for line in lines}
    assert {name for name in names if not catalog.support_for(name)} == {
        "GRID K520",
        "GeForce GT 730",
        "NVIDIA GeForce GTX 680",
        "Graphics Device",
    }


def test_a_type_that_is_only_a_label_stays_one(tmp_path):
    change = "gpu_types: {b300: {}}\ndriver: 535\nnodes: {gpu: {gpus: {b300: 1}}}"
    path = write_model(tmp_path, change)
    assert check(path) == []
    assert "B300" not in json.dumps(dict(render(load(path))))


def test_a_known_card_that_is_no_built_in_type_is_not_taken_for_a_typo(tmp_path):
    (finding,) = check(write_model(tmp_path, "nodes: {gpu: {gpus: {b300: 1}}}"))
    assert finding.fix == "add b300: {product: B300} under gpu_types"
