"""What `apply` sets up on the hosts beside Slurm. What the model does not ask for is left alone."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from clustergen.model import values as v

ANY_DRIVER = "any"

_Version = Annotated[
    str,
    v.matching(
        rf"{ANY_DRIVER}|[0-9]{{3}}(\.[0-9]{{1,3}}){{0,2}}",
        "a driver's branch or version",
        "write it like 550 or 550.163.01",
        "number",
    ),
]
_Cuda = Annotated[
    str, v.matching(r"[0-9]{2}\.[0-9]{1,2}", "a CUDA release", "write it like 12.4", "number")
]
_Url = Annotated[
    str,
    v.matching(
        r"(https?://[\w.:\[\]-]+|file:)(/[\w./~%+$-]*)?",
        "a URL without a password",
        "write it like https://mirror.example/slurm",
    ),
]
_Suite = Annotated[str, v.matching(r"[\w./+-]{1,100}", "a suite", "write it like trixie, or ./")]
_PublicKey = Annotated[
    str,
    v.matching(
        r"(ssh|ecdsa|sk)-[\w.@-]+ +AAAA[A-Za-z0-9+/]{20,}={0,2}( [^\x00-\x1f\x7f]*)?",
        "a public SSH key",
        "paste the one line of the user's .pub file",
    ),
]
_Keys = BeforeValidator(
    lambda value: value.strip().splitlines() if isinstance(value, str) else value,
    json_schema_input_type=str | list[str],
)
_CopyTarget = Annotated[
    str,
    v.matching(
        r"((\w[\w.-]*@)?\w[\w.-]*:)?/[\w.+@/-]{1,500}",
        "a folder",
        "write it like /mnt/offsite or backup@vault:/srv/slurm",
    ),
]
_Recipient = Annotated[
    str,
    v.matching(
        r"age1[02-9ac-hj-np-z]{58}", "age's public key", "paste what `age-keygen -y` prints"
    ),
]
ModuleName = Annotated[
    str, v.matching(r"\w[\w.+-]*(/\w[\w.+-]*)?", "a module's name", "write it like cuda/12.1")
]


class Driver(v.Section):
    version: _Version | None = v.unset(
        "A branch (550) or version (550.163.01). Default: any that is there."
    )
    modules: Annotated[str, *v.choice("open", "proprietary")] | None = v.unset(
        "Which of NVIDIA's kernel modules to install. "
        "Default: proprietary, or open for cards that have no other."
    )
    cuda: _Cuda | None = v.unset("A CUDA toolkit to install with it, as 12.4.")
    batch: v.Positive | None = v.unset("Nodes that change at a time. Default: 1.")

    @classmethod
    def long_form(cls, value: object) -> object:
        return {"version": value} if isinstance(value, str | int) else value


DriverOrVersion = Annotated[Driver, v.short_form(Driver | str | float)]


class Repository(v.Section):
    url: _Url = Field(description="apt's URI, or dnf's baseurl.")
    suite: _Suite | None = v.unset("For apt. Default: the host's; ./ if flat.")
    components: v.Names = v.optional(list, "The repository's components, for apt. Default: main.")
    key: v.LocalPath | None = v.unset(
        "Its public key, ASCII-armoured. Default: the keys that hosts trust."
    )


class Packages(v.Section):
    slurm: Annotated[str, *v.choice("distribution", "schedmd")] = v.optional(
        "distribution", "schedmd: built from SchedMD's source, and named slurm-smd."
    )
    folder: v.LocalPath | None = v.unset(
        "The output folder of `build-slurm`. `apply` copies it to the hosts."
    )
    repositories: dict[v.Name, Repository] = v.optional(
        dict, "Added to the hosts' own, and preferred to them."
    )


class Backup(v.Switchable):
    enabled: v.Flag | None = v.unset("Whether backups are made on a timer. Default: true.")
    dir: v.HostPath = v.optional(
        "/var/backups/clustergen", "Best on storage that outlives the controller."
    )
    every: v.Time = v.optional(v.Duration(86400), "The time between two backups.")
    keep: v.Positive = v.optional(14, "How many backups are kept.")
    copy_to: _CopyTarget | None = v.unset(
        "A folder that gets a copy of each: mounted, or user@host:/path by SSH."
    )
    encrypt_to: Annotated[list[_Recipient], v.or_scalar(list[str])] = v.optional(
        list, "age's public keys. What leaves the host is encrypted."
    )
    second_copy: v.Flag = v.optional(
        True, "Without copy_to, another host keeps the newest backups, encrypted."
    )
    second_host: v.Host | None = v.unset(
        "The host that keeps the second copy. "
        "Default: a backup controller, or else a login host or the first node."
    )


class Offboarding(v.Section):
    """What happens to a user or a host that is taken out of the model."""

    users: v.Flag = v.optional(True, "Her associations are removed, and her local account expires.")
    hosts: v.Flag = v.optional(True, "The host loses the cluster's keys and passwords.")


class User(v.Section):
    uid: Annotated[int, v.whole(1000, 2**31 - 2)] = Field(
        description="The user's UID, which is also the GID of the user's group."
    )
    ssh_keys: Annotated[list[_PublicKey], _Keys] = v.optional(
        list, "Public keys, kept beside those that the user adds."
    )


class NodeLogin(v.Section):
    needs_job: v.Flag | None = v.unset(
        "pam_slurm_adopt: a user reaches a node only with a job there. "
        "Default: true, unless `defaults: slurm` or jobs run without cgroups."
    )
    admins: v.UnixNames = v.optional(list, "Always let in, as are root and the user who applies.")
    admin_groups: v.UnixNames = v.optional(list, "Always let in, as are sudo and wheel.")


class Home(v.Section):
    server: v.Host = Field(description="A host of the cluster, which exports it, or your own.")
    path: v.HostPath = v.optional("/home", "Where every host has it.")
    export: v.HostPath | None = v.unset(
        "The path of the homes on a server of your own. Default: as `path`."
    )


class Time(v.Section):
    chrony: v.Flag = v.optional(False, "Every host follows the primary controller.")
    servers: Annotated[list[v.Host], v.or_scalar(list[str])] = v.optional(
        list, "NTP servers. Default: the controller's own clock."
    )


class Module(v.Section):
    root: v.HostPath | None = v.unset("Its bin, lib and lib64 join the paths.")
    env: dict[v.Variable, v.Line] = v.optional(dict, "The variables that loading the module sets.")
    description: v.Line | None = v.unset("For `module whatis` and the guide.")
