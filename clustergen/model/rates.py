"""What a GPU-hour costs in money. Only `report` reads this; Slurm never sees it."""

from typing import Annotated

from clustergen.model import values as v

_Currency = Annotated[str, v.matching("[A-Za-z]{1,12}", "a currency", "write it like EUR")]


class Rates(v.Section):
    currency: _Currency | None = v.unset("The name that stands beside each charge, such as EUR.")
    gpu_hour: dict[v.Name, v.Weight] = v.optional(
        dict, "The price of a whole card for an hour, by GPU type. `any` stands for the others."
    )
    partitions: dict[v.Name, v.Weight] = v.optional(
        dict, "A factor for the price in each partition. Default: 1."
    )
