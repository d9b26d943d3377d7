"""The codec of what crosses SSH."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustergen.findings import Cause, Place, error
from clustergen.host import wire
from clustergen.host.spec.job_risks import Relation, Risk
from clustergen.host.system import secret_files

WORDS = st.text(max_size=4) | st.just("@type")
PLAIN = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | WORDS
VALUES = st.recursive(
    PLAIN | st.sampled_from(Relation) | st.frozensets(WORDS, max_size=1),
    lambda inner: st.one_of(
        st.lists(inner),
        st.tuples(inner, inner),
        st.builds(Risk, st.sampled_from(Relation), inner),
        st.dictionaries(
            WORDS | st.integers() | st.tuples(WORDS) | st.sampled_from(Relation), inner
        ),
    ),
    max_leaves=12,
)


@given(VALUES)
def test_a_value_arrives_with_its_types(value):
    assert repr(wire.loads(wire.dumps(value))) == repr(value)


def test_a_finding_arrives_with_its_place_and_cause():
    finding = error("a", "b \udc80", "c", Place("file", 3))._replace(cause=Cause.NO_PYTHON)
    assert wire.loads(wire.dumps(finding)) == finding


def test_a_call_runs_at_the_other_end():
    assert wire.loads(wire.dumps(wire.call(secret_files.clean, secret="a\n"))).run() == "a"


@pytest.mark.parametrize("name", ["builtins:print", "clustergen.host.system.secret_files:clean"])
def test_reading_an_answer_runs_no_function(name):
    with pytest.raises(ValueError, match=name):
        wire.loads(json.dumps({"@type": name, "items": ["text"]}))
