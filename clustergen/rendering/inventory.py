"""inventory.yml. Ansible evaluates {{ }} in values, so all text from the model is !unsafe."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import yaml

from clustergen import hostlist
from clustergen.host.slurm.daemons import UNITS
from clustergen.host.spec.driver import DriverSpec
from clustergen.model.cluster import Cluster, paired
from clustergen.model.loader import Site
from clustergen.rendering.desired import Desired
from clustergen.rendering.jinja import BANNER
from clustergen.rendering.roles import preflight
from clustergen.rendering.roles.packages import early_packages
from clustergen.rendering.roles.table import ROLES
from clustergen.services.spec import Expression, RoleSpec
from clustergen.slurm.expectations import expectations

# The hosts of each due_ group when there is no plan. With a plan, it has those that the plan names.
_WITHOUT_A_PLAN = {
    **{name: spec.group for name, spec in ROLES.items()},
    **{f"{unit}_restart": ROLES[unit].group for unit in UNITS},
    "preflight": "slurm_managed",
    "package_lists": "slurm_managed",
    "early_accounts": "slurm_primary",
    "nodes": "slurm_primary",
    "to_stop": "slurm_compute",
    "driver_install": "slurm_gpu",
    "to_withdraw": "slurm_managed",
    **dict.fromkeys(("to_upgrade", "slurmdbd_upgrade", "slurmctld_upgrade", "slurmd_upgrade")),
    **dict.fromkeys(("to_back_up", "to_halt", "to_restore", "to_remember")),
    **dict.fromkeys(("to_retire", "to_pause", "to_restart", "reloaded", "drained")),
}
# Once a role has seen that the host code is installed, that code runs the modules, which is faster.
_PYTHON = Expression(
    "__slurm_base_code.python | default(__clustergen_host.python)"
    " | default('/usr/bin/python3', true)"
)


class PlaybookInputs(NamedTuple):
    """What a plan passes to the playbook."""

    due: Mapping[str, Sequence[str]]
    variables: Mapping[str, object]
    addresses: Mapping[str, str]  # of hosts that the model no longer has


class _Unsafe(str):
    __slots__ = ()


def _as_text(value: object) -> object:
    if isinstance(value, Expression):
        return f"{{{{ {value} }}}}"
    if isinstance(value, str):
        return _Unsafe(value)
    if hasattr(value, "_asdict"):
        return _as_text(value._asdict())
    if isinstance(value, Mapping):
        return {str(key): _as_text(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_text(item) for item in value]
    return value


def _represent_unsafe(dumper: yaml.CSafeDumper, text: _Unsafe) -> yaml.Node:
    # Ansible reads `!unsafe "22.05"` as a number, so what cannot be a template goes untagged.
    is_plain = re.fullmatch(r"[\w./:,\[\]-]*", text)
    return dumper.represent_scalar("tag:yaml.org,2002:str" if is_plain else "!unsafe", str(text))


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(_Unsafe, _represent_unsafe)


def _patterns(hosts: Iterable[str]) -> Iterator[str]:
    """Ansible's ranges. One that is padded must have bounds of one width."""
    for prefix, first, last in hostlist.runs(hosts):
        if len(first) > 1 and first.startswith("0") and len(last) > len(first):
            yield f"{prefix}[{first}:{'9' * len(first)}]"
            first = "1" + "0" * len(first)
        yield f"{prefix}{first}" if first == last else f"{prefix}[{first}:{last}]"


def _group(hosts: Iterable[str], variables: Mapping[str, object] = {}) -> dict[str, object]:
    members: dict[str, object] = {"hosts": {pattern: {} for pattern in _patterns(hosts)}}
    return members | ({"vars": _as_text(variables)} if variables else {})


def _secret_variables(spec: RoleSpec, cluster: Cluster) -> Iterator[tuple[str, object]]:
    """Ansible reads each secret on the admin's machine when the role runs."""
    for secret, source in spec.secret_sources(cluster).items():
        name = f"{spec.name}_{secret.name}"
        lookup = "clustergen.slurm.secret_file" if source.file else "ansible.builtin.env"
        yield f"__{name}_source", str(source.file or source.variable)
        yield name, Expression(f"lookup('{lookup}', __{name}_source)")


def _role_groups(desired: Desired, planned: Collection[str]) -> Iterator[tuple[str, object]]:
    """Each group has the variables of the roles that run on it.

    Those that a plan sets are left out, as a group's value would win over the plan's.
    """
    variables: dict[str, dict[str, object]] = {name: {} for name in desired.groups}
    for name, given in desired.roles.items():
        spec = ROLES[name]
        variables[spec.group] |= {**given.variables, **given.untracked}
        variables[spec.group] |= _secret_variables(spec, desired.site.cluster)
        if name != "nvidia_driver" and name in desired.digests:
            variables[spec.group][f"__{spec.folder}_digest"] = desired.digests[name]
    for name, hosts in desired.groups.items():
        own = {key: value for key, value in variables[name].items() if key not in planned}
        yield name, _group(hosts, own if hosts else {})


def _driver_groups(desired: Desired) -> Iterator[tuple[str, object]]:
    by_driver: dict[DriverSpec, list[str]] = {}
    for host, wanted in desired.drivers.items():
        by_driver.setdefault(wanted, []).append(host)
    for index, (wanted, hosts) in enumerate(by_driver.items()):
        asked = {key: value for key, value in wanted._asdict().items() if value is not None}
        variables = {f"nvidia_driver_{key}": value for key, value in asked.items()}
        variables["__nvidia_driver_digest"] = desired.digest("nvidia_driver", hosts[0])
        variables["__preflight_driver"] = wanted._asdict()
        yield f"slurm_driver_{index}", _group(hosts, variables)


def _identical_nodes(site: Site) -> Iterator[tuple[str, object]]:
    for index, same in enumerate(expectations(site.config)):
        if not same.expected.down:
            variables = {"validate_declaration": json.dumps(same.expected.to_json())}
            yield f"slurm_alike_{index}", _group(same.nodes, variables)


def _shared_variables(desired: Desired) -> dict[str, object]:
    cluster, needs = desired.site.cluster, preflight.needs(desired.site)
    hostname = "__preflight_hostnames[inventory_hostname] | default(inventory_hostname)"
    return {
        "clustergen_host_banner": BANNER,
        "clustergen_host_refresh_packages": Expression("'due_package_lists' in group_names"),
        "preflight_needs": needs._asdict(),
        "preflight_controller": desired.primary,
        "preflight_hostname": Expression(hostname),
        "__preflight_hostnames": paired(cluster.hostnames),
        "__slurm_base_release": needs.release,
        "__slurm_base_slurm_packages": Expression("preflight_needs.slurm_packages"),
        "__clustergen_early_packages": early_packages(desired.groups, needs.build),
        "__clustergen_optional_roles": {n: s.group for n, s in ROLES.items() if s.optional},
    }


def _connection(site: Site) -> dict[str, object]:
    return {
        "ansible_ssh_common_args": "-F {{ (inventory_dir ~ '/ssh_config') | quote }}",
        # A lab has the real hosts' names, so connections are shared within one folder only.
        "ansible_control_path": "%(directory)s/{{ (inventory_dir | hash('sha256'))[:10] }}-%%n",
        "ansible_host_key_checking": True,
        "ansible_pipelining": True,
        "ansible_python_interpreter": _as_text(_PYTHON),
        "ansible_become": site.cluster.ssh.uses_sudo,
        **({"ansible_connection": "local"} if site.cluster.ssh.local else {}),
    }


def inventory(desired: Desired, inputs: PlaybookInputs | None = None) -> str:
    children = dict(_role_groups(desired, inputs.variables if inputs else ())) | dict(
        _driver_groups(desired)
    )
    children["slurm_validated"] = {"children": dict(_identical_nodes(desired.site))}
    for name, usual in _WITHOUT_A_PLAN.items():
        whole: object = {"children": {usual: {}} if usual else {}}
        children[f"due_{name}"] = _group(inputs.due.get(name, ())) if inputs else whole
    own = {**_shared_variables(desired), **(inputs.variables if inputs else {})}
    variables = _connection(desired.site) | {key: _as_text(value) for key, value in own.items()}
    data = {"all": {"children": children, "vars": variables}}
    return f"# {BANNER}\n---\n" + yaml.dump(data, Dumper=_Dumper, sort_keys=False, width=10**6)
