"""The one Jinja environment. Templates lay text out; they decide nothing."""

import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from clustergen.model.lowering.settings import OUR_HEALTH_CHECK, OUR_KILL_FAILED, OUR_PROLOG
from clustergen.slurm import writer
from clustergen.slurm.config import Setting

if TYPE_CHECKING:
    import jinja2

BANNER = "Written by clustergen. Change cluster.yaml, not this file."

_WHY = {
    "ReturnToService=1": "A node that was merely unreachable returns by itself.",
    "PropagateResourceLimitsExcept=MEMLOCK": "A login host's limit would starve InfiniBand.",
    "EnforcePartLimits=ALL": "A job that can never run is refused, not queued.",
    "ReconfigFlags=KeepPartState": "A partition that an admin closed stays closed.",
    "PriorityFlags=MAX_TRES": "A job pays for its largest share of a node: CPUs, memory or GPUs.",
    f"HealthCheckProgram={OUR_HEALTH_CHECK}": "Compares a node with its declaration.",
    f"UnkillableStepProgram={OUR_KILL_FAILED}": 'Tells whether a "Kill task failed" is false.',
    f"Prolog={OUR_PROLOG}": "Runs the site's prolog, then looks for stray processes on the GPUs.",
    "PrologFlags=Alloc,Contain": "A job is on each of its nodes from the start, even with no step.",
}


def _why(setting: Setting) -> str:
    return _WHY.get(str(setting), "")


@cache
def _environment() -> "jinja2.Environment":
    import jinja2  # `validate` and `status` render nothing

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        optimized=False,  # each template is rendered once
    )
    environment.filters |= {"pair": writer.pair, "line": writer.line, "why": _why}
    environment.filters["comment"] = lambda text: " ".join(text.split())
    environment.filters["lua"] = lambda text: json.dumps(text, ensure_ascii=False)
    return environment


def fill(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.j2").render(banner=BANNER, **values)
