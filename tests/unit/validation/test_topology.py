"""`discover` and `validate` on InfiniBand fabrics and NVLink domains."""

import random
import re

import pytest
import yaml

from clustergen import check, hostlist
from clustergen.discovery import topology
from clustergen.host.spec.hardware_facts import Gpu, HardwareFacts, Nvml
from clustergen.model.loader import open_site
from clustergen.validation import cabling_checks, capture, fabric
from tests.support.fabrics import fabric_text, rail_cables
from tests.support.sites import write_model

UNITS = [["g1", "g2", "g3", "g4"], ["g5", "g6", "g7", "g8"]]
EIGHT = {"nodes": {"gpu": {"hosts": "g[1-8]"}}}


def cabling(cables):
    parsed = fabric.parse(fabric_text(cables))
    return fabric.cabling(parsed, fabric.hosts_of(parsed, {}, {}))


def test_the_real_fabric_gives_a_leaf_for_each_set_of_rails(corpus, cli, tmp_path):
    path = corpus / "fabric/ndr-122-hosts.txt"
    outcome = cli("discover", "--fabric", path, cwd=tmp_path, expect=0)
    switches = yaml.safe_load(outcome.out)["topology"]["switches"]
    # The site names its leaves RACK-P1-IBLEAF-RAIL-UNIT, which says which belong together.
    due = {}
    for record in re.findall(r"(?s)\nSwitch[^\n]*IBLEAF-\d+-(\d+)(.*?)\n\n", path.read_text()):
        due.setdefault(record[0], set()).update(
            re.findall(r'# "(?!localhost)(\S+) (?:mlx5_|HCA-)\d+"', record[1])
        )
    leaves = [set(hostlist.expand(one["nodes"])) for one in switches.values() if "nodes" in one]
    assert sorted(map(sorted, leaves)) == sorted(map(sorted, filter(None, due.values())))
    # The 122nd name is "localhost", which a host has until it is given one.
    assert sum(map(len, leaves)) == 121 and len(switches) == len(leaves) + 1
    hosts = hostlist.fold(sorted(set().union(*leaves)))
    model = write_model(tmp_path, {"nodes": {"gpu": {"hosts": hosts}}})
    cli("discover", "--fabric", path, "--add", cwd=tmp_path, expect=0)
    assert check(model) == [] == cli("validate", model, "--fabric", path, "--json").findings
    assert "already" in cli("discover", "--fabric", path, "--add", cwd=tmp_path, expect=2).out


@pytest.mark.parametrize("seed", range(40))
def test_the_leaves_hold_whatever_the_order_and_with_cables_missing(seed):
    chance = random.Random(seed)
    units = [
        [f"u{u}n{n}" for n in range(chance.randint(6, 9))] for u in range(chance.randint(2, 5))
    ]
    cables = rail_cables(units, chance.choice([2, 4, 8]), chance.randint(2, 3))
    cables.remove(chance.choice([cable for cable in cables if " " in cable[1]]))
    cables.remove(chance.choice([cable for cable in cables if "spine" in cable[1]]))
    chance.shuffle(cables)
    *leaves, top = (seen := cabling(cables)).groups
    assert [leaf.hosts for leaf in leaves] == units and seen.strays == {}
    assert top.below == [leaf.names[0] for leaf in leaves]


def test_three_levels_one_switch_and_switches_with_no_spine():
    def shape(cables):
        return {g.names[0]: g.hosts or g.below for g in cabling(cables).groups}

    four = rail_cables([["a"], ["b"], ["c"], ["d"]], 1, 0)
    pods = [(f"leaf{n}-0", f"pod{(n + 1) // 2}") for n in range(1, 5)]
    tree = shape([*four, *pods, ("pod1", "core"), ("pod2", "core"), ("pod1", "empty")])
    assert (tree["core"], tree["pod2"], len(tree)) == (["pod1", "pod2"], ["leaf3-0", "leaf4-0"], 7)
    assert shape(four[:1]) == {"leaf1-0": ["a"]}
    assert shape([*four[:2], ("leaf1-0", "leaf2-0")])["fabric"] == ["leaf1-0", "leaf2-0"]


def test_an_adapter_is_known_by_its_guid_where_it_has_no_name():
    cables = rail_cables(UNITS, 1)
    parsed = fabric.parse(
        fabric_text(
            cables,
            {"g1": "MT4129 ConnectX7   Mellanox Technologies", "g2": "vm-17.example.org HCA-1"},
        )
    )
    assert "g1" not in fabric.hosts_of(parsed, {}, {}).values()
    hosts = fabric.hosts_of(parsed, {cables[0][1][-16:]: "g1"}, {"vm-17": "g2"})
    assert sorted(hosts.values()) == [*UNITS[0], *UNITS[1]]


@pytest.mark.parametrize(
    ("moved", "words"), [("g2 mlx5_1", "also has a cable to leaf2-1"), ("g2 ", "declared on left")]
)
def test_a_node_that_is_cabled_otherwise_is_named(moved, words, cli, tmp_path):
    switches = {
        "left": {"nodes": "g[1-4]"},
        "right": {"nodes": "g[5-8]"},
        "top": {"switches": "left,right"},
    }
    model = write_model(tmp_path, EIGHT | {"topology": {"switches": switches}})
    cables = [
        (a.replace("leaf1", "leaf2") if b.startswith(moved) else a, b)
        for a, b in rail_cables(UNITS, 4)
    ]
    (tmp_path / "saved").write_text(fabric_text(cables))
    outcome = cli("validate", model, "--fabric", tmp_path / "saved", "--json")
    assert outcome.only("cabling-differs")["nodes"] == ["g2"] and words in outcome.out


def test_a_saved_fabric_however_it_was_saved_and_what_is_none(cli, tmp_path):
    text, path = fabric_text(rail_cables(UNITS, 2)), tmp_path / "saved"

    def discover(content, *hosts, expect=0):
        path.write_bytes(content)
        return cli("discover", *hosts, "--fabric", path, "--json", cwd=tmp_path, expect=expect)

    assert (
        discover(text.replace("\n", "\r\n").encode("utf-16")).json == discover(text.encode()).json
    )
    assert discover(text.encode(), "g[1-2],g9", expect=1).only("not-discovered")["nodes"] == ["g9"]
    for content in (
        b"ibwarn: mad_rpc_open_port: can't open UMAD port",
        text[: len(text) // 2].encode(),
    ):
        assert discover(content, expect=1).codes == {"bad-capture"}
    assert "HOSTLIST" in cli("discover", "--topology", cwd=tmp_path, expect=2).out


def in_domains(**hosts):
    return {
        host: HardwareFacts(Nvml([Gpu(0, domain=d) for d in own])) for host, own in hosts.items()
    }


def test_nvlink_domains_become_blocks_and_are_validated(tmp_path):
    seen = in_domains(g1="aa", g2="aa", g3="bb", g4="bb", g5="bb", g6="cc", g7="cc", g8="cc")
    found = topology.blocks_of(seen)
    assert found.model["topology"] == {
        "blocks": {"block01": "g[1-2]", "block02": "g[3-5]", "block03": "g[6-8]"},
        "block_sizes": [2, 4],
    }
    model = write_model(tmp_path, EIGHT | found.model)
    assert check(model) == []
    config = open_site(model).config
    assert list(cabling_checks.blocks(config, seen)) == []
    (finding,) = cabling_checks.blocks(config, seen | in_domains(g4="cc"))
    assert (finding.code, finding.nodes) == ("cabling-differs", ("g4",))
    assert [f.nodes for f in topology.blocks_of(seen | in_domains(g1="ab", g2="")).findings] == [
        ("g1",),
        ("g2",),
    ]


def test_only_a_rack_scale_system_has_a_domain(corpus):
    for card, domains in (("h100", 0), ("gb200", 1)):
        path = corpus / f"nvidia-smi/nvidia-qx-{card}.xml"
        assert len(cabling_checks.domains_of(capture.parse(path.read_text(), path))) == domains
