"""What a node must be fit for beyond its GPUs, and which of its faults take it out of service."""

from typing import Annotated

from pydantic import Field

from clustergen.host.spec import deep_plan
from clustergen.host.spec.finding_codes import DEFAULT_DRAINS, OPTIONAL_DRAINS
from clustergen.model import values as v

ALL = "all"
_Test = Annotated[str, *v.choice(*deep_plan.PROGRAMS)]
MeasuredTest = Annotated[
    str, *v.choice(deep_plan.NCCL, deep_plan.NCCL_PAIRS, deep_plan.COPY, deep_plan.BURN)
]
_DAY = "(Mon|Tue|Wed|Thu|Fri|Sat|Sun)"
_Schedule = Annotated[
    str,
    v.matching(
        f"({_DAY}(,{_DAY})* )?([01][0-9]|2[0-3]):[0-5][0-9]",
        "a time of day, with or without days of the week",
        'write it like "03:00" or "Sat,Sun 03:00"',
    ),
]


class Ports(v.Section):
    """The ports of one kind that must be active. Further ones, as for management, are no fault."""

    ports: Annotated[int, v.whole(1, 256)] = Field(description="How many ports must be active.")
    rate: Annotated[int, v.whole(1, 100_000)] | None = v.unset(
        "The least that each runs at, in Gb/s, as `ibstat` prints it."
    )
    adapters: v.Names = v.optional(list, "Count only these, such as mlx5_0. Default: any.")


class Deep(v.Section):
    """The tests of `validate --deep`."""

    schedule: _Schedule | None = v.unset(
        'Also run them at this time, by the controller\'s clock: "Sun 03:00".'
    )
    tests: Annotated[list[_Test], v.or_scalar(list[str])] = v.optional(
        list, "Of dcgm, nccl, copy, burn and nccl_pairs. Default: all."
    )
    programs: dict[_Test, v.HostPath] = v.optional(
        dict, "By test, the path of a program that is not on the PATH."
    )
    tolerance: Annotated[int, v.whole(1, 99)] = v.optional(
        10, "How many percent below its group's median a node may be."
    )
    dcgm_level: Annotated[int, v.whole(1, 4)] = v.optional(
        2, "The level that is passed to `dcgmi diag -r`."
    )
    burn_time: v.Time = v.optional(v.Duration(60), "How long gpu_burn runs.")
    mpi: v.Name = v.optional("pmix", "For `srun --mpi`, in the test of pairs.")
    partition: v.Name | None = v.unset(
        "For the nodes that are in it. Default: the first that is open to all."
    )

    @property
    def chosen_tests(self) -> list[str]:
        return self.tests or list(deep_plan.PROGRAMS)

    @property
    def is_set_up(self) -> bool:
        return self != Deep()


class Health(v.Section):
    drain_for: Annotated[
        list[Annotated[str, *v.choice(*OPTIONAL_DRAINS, *DEFAULT_DRAINS, ALL)]],
        v.or_scalar(list[str]),
    ] = v.optional(list, "Codes of findings that drain on request, or all.")
    report_only: Annotated[
        list[Annotated[str, *v.choice(*DEFAULT_DRAINS)]], v.or_scalar(list[str])
    ] = v.optional(list, "Codes of findings that would drain, and must not.")
    stray_processes: v.Flag = v.optional(
        False, "Keep jobs off a node where a process of no job holds a GPU."
    )
    deep: Deep = v.optional(Deep, "The tests that put a node under load.")

    @property
    def drained_codes(self) -> tuple[str, ...]:
        return tuple(c for c in OPTIONAL_DRAINS if c in self.drain_for or ALL in self.drain_for)


class Repair(v.Switchable):
    enabled: v.Flag = v.optional(True, "Whether repairs start by themselves.")
    attempts: v.Positive = v.optional(2, "How often one node may be repaired in 7 days.")
    at_once: v.Positive = v.optional(1, "How many nodes may be in repair together.")
    deadline: v.Time = v.optional(
        v.Duration(3600), "How long a reset or a reboot may take, with the checks after it."
    )
