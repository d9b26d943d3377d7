"""Writes a Cluster as a cluster.yaml that loads back equal."""

import io
from typing import Any

import yaml

from clustergen.model.cluster import FORMAT, Cluster


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def as_data(cluster: Cluster) -> dict[str, Any]:
    """The model as JSON values, without what is at its default."""
    return {"format": FORMAT, **cluster.model_dump(mode="json", exclude_defaults=True)}


def to_yaml(data: dict[str, Any]) -> str:
    """Sections are set apart by a blank line; a short leaf goes on one line."""
    sections = []
    for key, value in data.items():
        node = _Dumper(io.StringIO(), sort_keys=False).represent_data({key: value})
        _choose_styles(node, 0)
        # libyaml is many times faster, but it does not indent the items of a list.
        dumper: Any = _Dumper if _has_block_list(node) else yaml.CSafeDumper
        text: str = yaml.serialize(node, Dumper=dumper, allow_unicode=True, width=100)
        sections.append(f"\n{text}" if isinstance(value, dict) else text)
    return "".join(sections).lstrip("\n")


def _choose_styles(node: yaml.Node, depth: int) -> None:
    if isinstance(node, yaml.CollectionNode):
        is_map = isinstance(node, yaml.MappingNode)
        children = [child for pair in node.value for child in pair] if is_map else node.value
        leaf = all(isinstance(child, yaml.ScalarNode) for child in children)
        short = leaf and sum(len(child.value) + 2 for child in children) < 60
        node.flow_style = leaf and (not is_map or (short and depth > 2))
        for child in children:
            _choose_styles(child, depth + 1)


def _has_block_list(node: yaml.Node) -> bool:
    if isinstance(node, yaml.MappingNode):
        return any(_has_block_list(value) for _, value in node.value)
    return isinstance(node, yaml.SequenceNode) and not node.flow_style
