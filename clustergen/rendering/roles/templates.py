"""Fills a role's own templates as Ansible will, so that a plan knows their text beforehand."""

import json
from collections.abc import Mapping
from functools import cache

import jinja2

from clustergen.rendering import collection
from clustergen.rendering.jinja import BANNER
from clustergen.services.spec import Inputs, Template


@cache
def _compiled(role: str, source: str) -> jinja2.Template:
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        optimized=False,
    )
    environment.filters["to_json"] = json.dumps
    text = collection.files()[f"roles/{role}/templates/{source}.j2"].decode()
    return environment.from_string(text)


def fill(role: str, template: Template, inputs: Inputs, of_host: Mapping[str, object] = {}) -> str:
    """The inputs hold every public variable that the template uses: defaults are not read."""
    values = {**collection.role_variables(role, "main"), **inputs.variables, **inputs.untracked}
    values |= {"clustergen_host_banner": BANNER, "item": template.item, **of_host}
    return _compiled(role, template.source).render(values)


def path_of(role: str, template: Template, distribution: str) -> str:
    names = collection.role_variables(role, "main") | collection.role_variables(role, distribution)
    return template.path.format_map(names)
