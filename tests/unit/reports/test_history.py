"""From the nodes' reports, through the files on the controller, to what `history` shows."""

import json

import pytest

from clustergen.host.core import atomic
from clustergen.host.repair import chronicle
from clustergen.host.repair.keeper import State
from clustergen.host.slurm import history_folder
from clustergen.host.spec.events import Event, Kind
from clustergen.host.spec.node_reports import Fault, PhysicalCard, Report
from clustergen.host.spec.repairs import DAY
from clustergen.reports import history, history_output, vendor_bundle
from tests.support.sites import ROOT, write_model

SLOT, OTHER_SLOT = "0000:17:00.0", "0000:1a:00.0"
OLD = PhysicalCard(SLOT, "GPU-old", "1001", "900-1", "96.00", "A100")
NEW = PhysicalCard(SLOT, "GPU-new", "1002", "900-1", "96.00", "A100")
ECC, LOST = Fault("ecc-errors", "it has errors", SLOT), Fault("gpu-lost", "it is lost", SLOT)


class Controller:
    def __init__(self):
        self.known, self.now = {}, 100 * DAY

    def note(self, step, node, seen, after):
        self.now += after
        self.known[node], events = step(
            node, self.known.get(node, chronicle.Known()), seen, self.now
        )
        history_folder.write({}, [event.to_line() for event in events], history_folder.read_state())

    def hears(self, node, cards, faults=(), after=60, **more):
        self.note(chronicle.after_report, node, Report(cards, faults, **more), after)

    def sees(self, node, reason, after=60):
        self.note(chronicle.after_look, node, reason, after)

    def history(self):
        self.damage = []
        events = history.events_in(history_folder.packed_files(), "head", self.damage, True)
        return history.added_up(events, self.now)


@pytest.fixture
def controller(tmp_path, monkeypatch):
    monkeypatch.setattr(history_folder, "path", lambda: tmp_path / history_folder.NAME)
    with history_folder.locked():
        yield Controller()


def test_a_swapped_card_starts_clean_and_the_old_one_takes_its_history_along(controller):
    controller.hears("g1", [OLD])
    controller.hears("g1", [OLD], [ECC])
    controller.hears("g1", [NEW], after=3600)
    assert controller.history().cards["1001"].place is None
    controller.hears("g2", [OLD._replace(pci=OTHER_SLOT)], [ECC._replace(pci=OTHER_SLOT)])
    old, new = controller.history().cards.values()
    assert (len(old.failures), old.seconds_out, old.place[:2]) == (2, 3600, ("g2", OTHER_SLOT))
    assert (new.failures, new.seconds_out, new.place[:2]) == ([], 0, ("g1", SLOT))


def test_a_new_card_with_the_old_ones_fault_has_a_failure_of_its_own(controller):
    controller.hears("g1", [OLD], [ECC])
    controller.hears("g1", [NEW], [ECC])
    assert [len(card.failures) for card in controller.history().cards.values()] == [1, 1]


@pytest.mark.parametrize(
    ("cards", "fault"),
    [
        ([PhysicalCard(SLOT, "GPU-old")], LOST),
        ([PhysicalCard(SLOT)], LOST),
        ([], LOST),
        ([], Fault("gpu-missing", "4 declared, 3 seen")),
    ],
)
def test_a_card_that_no_longer_answers_is_known_from_when_it_was_well(controller, cards, fault):
    controller.hears("g1", [OLD])
    controller.hears("g1", cards, [fault])
    (card,) = controller.history().cards.values()
    assert (card.card, len(card.failures), card.place.node) == (OLD, 1, "g1")


def test_a_card_without_a_serial_number_goes_by_its_uuid_until_it_gives_one(controller):
    controller.hears("g1", [OLD._replace(serial="")], [ECC])
    assert list(controller.history().cards) == ["GPU-old"]
    controller.hears("g1", [OLD])
    whole = controller.history()
    assert len(whole.cards["1001"].failures) == 1
    assert history.of_card(whole, " gpu-OLD") == history.of_card(whole, "1001")


def test_faults_that_overlap_or_hide_are_one_failure_and_two_failures_are_named(controller):
    controller.hears("g1", [OLD], [ECC])
    controller.hears("g1", [OLD], [ECC, LOST])
    controller.hears("g1", [], doubt="nvml-unreadable")
    controller.hears("g1", [OLD], [LOST])
    controller.hears("g1", [OLD])
    controller.hears("g1", [OLD], [ECC], after=29 * DAY)
    whole = controller.history()
    assert (len(whole.nodes["g1"].failures), whole.cards["1001"].seconds_out) == (2, 240)
    assert "failing" not in str(list(history_output.as_text(whole, history.of_the_cluster(whole))))
    controller.hears("g1", [OLD])
    controller.hears("g1", [OLD], [ECC], after=27 * DAY)
    whole = controller.history()
    assert list(history_output.as_text(whole, history.of_the_cluster(whole)))[-2:] == [
        "Nodes that keep failing: g1",
        f"Card 1001 keeps failing: g1 {SLOT}",
    ]


def test_an_admins_drain_is_time_out_of_service_and_no_failure(controller):
    for reason in ("a new fan for ann", "", "Not responding", "Not responding"):
        controller.sees("g1", reason, after=100)
    node = controller.history().nodes["g1"]
    assert (node.seconds_out, len(node.failures)) == (200, 1)


@pytest.mark.parametrize(
    "line",
    [
        b'{"at": 1, "node": "g1", "ki',
        b"\0\0\xff",
        b"[]",
        b'{"at": "1", "node": "g1", "kind": "out"}',
        b'{"at": 1, "node": "g1", "kind": "odd"}',
        b'{"at": 1, "node": ["g1"], "kind": "out"}',
        b'{"at": 1, "node": "g1", "kind": "card", "details": 7}',
    ],
)
def test_a_damaged_record_is_named_and_the_rest_is_read(controller, line):
    controller.hears("g1", [OLD])
    (file,) = history_folder.path().glob("*.jsonl")
    file.write_bytes(file.read_bytes() + line)
    controller.hears("g1", [OLD], [ECC])
    assert len(controller.history().cards["1001"].failures) == 1
    assert [(f.code, str(f.place)) for f in controller.damage] == [
        ("history-damaged", f"head:{file}:2")
    ]


@pytest.mark.parametrize("fatal_write", [2, 3])
def test_a_kill_between_two_writes_neither_loses_an_event_nor_doubles_it(
    controller, monkeypatch, fatal_write
):
    write, count = atomic.write, iter(range(1, 99))

    def dying(*arguments):
        if next(count) == fatal_write:
            raise KeyboardInterrupt
        write(*arguments)

    monkeypatch.setattr(atomic, "write", dying)
    with pytest.raises(KeyboardInterrupt):
        controller.sees("g1", "Not responding")
    controller.sees("g2", "")
    assert len(controller.history().nodes["g1"].events) == 1


def test_a_restore_adds_what_is_missing_and_takes_nothing_back(tmp_path):
    for folder, names in (
        ("now", ["state.json", "2.jsonl"]),
        ("old", ["state.json", "1.jsonl", "2.jsonl"]),
    ):
        (tmp_path / folder / history_folder.NAME).mkdir(parents=True)
        for name in names:
            (tmp_path / folder / history_folder.NAME / name).touch()
    history_folder.keep_the_present(tmp_path / "now", tmp_path / "old")
    assert [path.name for path in tmp_path.glob("old/*/*")] == ["1.jsonl"]


def test_a_cards_bundle_has_no_evidence_from_after_its_fault(controller):
    controller.hears("g1", [OLD], [ECC])
    began = controller.now
    controller.hears("g1", [NEW], [ECC], after=3600)
    whole = controller.history()
    spans = vendor_bundle.spans_of(whole, history.of_card(whole, "1001"))
    assert spans == {"g1": [(began - 600, began + 3600)]}


def test_the_command_names_what_it_cannot_find_and_prints_no_control_character(
    controller, cli, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        "clustergen.fleet.controller.ask_any", lambda _, asked: ("head", asked.run())
    )
    controller.hears("g1", [OLD])
    controller.sees("g1", "\x1b[2Jfan")
    on = ("--cluster", write_model(tmp_path / "site"))
    assert "out of service: ?[2Jfan" in cli("history", "gpu", *on, expect=0).out
    assert "Part number:    900-1" in cli("history", "1001", *on, expect=0).out
    assert "did you mean 1001?" in cli("history", "1011", *on, expect=2).out
    assert cli("history", *on, "--bundle", tmp_path / "b", "--json", expect=2).only("bad-usage")


def test_the_stored_history_of_format_1_opens():
    folder = ROOT / "tests/frozen/format-1/history"
    events = list(map(Event.from_line, (folder / "events.jsonl").read_bytes().splitlines()))
    assert {event.kind for event in events} == set(Kind)
    state = json.loads((folder / "state.json").read_text())
    assert json.loads(json.dumps(State.from_json(state).to_json())) == state
