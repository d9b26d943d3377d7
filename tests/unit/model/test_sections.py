"""A section that the model leaves out is made without validation."""

from clustergen.model.cluster import Cluster
from clustergen.model.field_errors import sections_in


def left_out(section):
    for field in section.model_fields.values():
        for inner in sections_in(field.annotation):
            if field.default_factory == inner.model_construct:
                yield inner
            yield from left_out(inner)


def test_a_section_that_is_left_out_is_like_one_that_is_written_empty():
    sections = set(left_out(Cluster))
    assert len(sections) > 15
    assert [one for one in sections if one.model_construct() != one.model_validate({})] == []
