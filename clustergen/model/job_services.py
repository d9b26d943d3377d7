"""What jobs can use beside Slurm: containers, a private /tmp and shared file systems."""

from typing import Annotated

from pydantic import Field

from clustergen.model import values as v

_PART = r"[a-z0-9]+([._-]+[a-z0-9]+)*"
_Image = Annotated[
    str,
    v.matching(
        rf"/[\w.+@/-]{{1,500}}\.(sif|tar)"
        rf"|[\w-]+((\.[\w-]+)+(:\d+)?|:\d+)(/{_PART})+(:\w[\w.-]*)?(@sha256:[0-9a-f]{{64}})?",
        "an image",
        "name a .sif or .tar file on the hosts, or write it like registry.example/ml/torch:2.6",
    ),
]
_Source = Annotated[
    str,
    v.matching(r"[\w/\[][\w.,:@/=+\[\]-]{0,500}", "a mount's source", "write it like nas:/tank"),
]
_Options = Annotated[
    list[Annotated[str, v.matching(r"[\w.:=/@+-]+", "an option", "write it like vers=4.2")]],
    v.or_scalar(list[str]),
]


class Containers(v.Section):
    podman: v.Flag = v.optional(False, "Rootless Podman, set up for jobs.")
    apptainer: v.Flag = v.optional(
        False, "From `packages.repositories` where the system has no package."
    )
    pyxis: v.HostPath | None = v.unset(
        "Your spank_pyxis.so on the hosts. It and your enroot are configured."
    )
    image: _Image | None = v.unset(
        "For the guide: a .sif or .tar file on the nodes, or a registry's image."
    )

    @property
    def is_on(self) -> bool:
        return bool(self.podman or self.apptainer or self.pyxis)


class PrivateTmp(v.Switchable):
    enabled: v.Flag = v.optional(True, "`private_tmp: false` says the same.")
    dir: v.HostPath = v.optional(
        "/var/tmp/slurm-jobs", "On each node's own disk. The jobs' /tmp are kept there."
    )


class Mount(v.Section):
    source: _Source = Field(description="What is mounted, as in fstab: nas:/tank/data.")
    type: v.Name = v.optional("nfs", "For any but nfs, install its client yourself.")
    options: _Options = v.optional(list, "Options as in fstab, which follow nosuid,nodev,nofail.")

    @classmethod
    def long_form(cls, value: object) -> object:
        return {"source": value} if isinstance(value, str) else value


MountOrSource = Annotated[Mount, v.short_form(Mount | str)]
