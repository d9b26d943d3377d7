"""A lab in which one container stands for hundreds of nodes.

They share its sshd, systemd, munged and simulated GPUs. Each has its own name, address, /etc,
/var/lib/clustergen and a real slurmd, in namespaces that a login enters.
"""

import contextlib
import ipaddress
import os
import subprocess

from clustergen import hostlist
from clustergen.lab.access import ssh_command
from clustergen.model.cluster import address_table
from tests.support.labs import Lab, cli, eventually, lab_in
from tests.support.sites import write_model

FIRST = "g0001"
_NETWORK = ipaddress.ip_network("10.213.64.0/20")
# Each slurmd listens on its own address. A thousand health checks would keep both cores busy.
# The first node keeps no backups, as its copies would then differ from the model.
_MODEL = """
slurm:
  health_check: "off"
  conf: {CommunicationParameters: NoInAddrAny, ReturnToService: 2, SlurmdPidFile: /var/log/slurm/pid}
nodes: {gpu: {hosts: g0001, gpus: {a100: 8}}}
accounts: {a: {users: [user1]}}
backup: {second_copy: false}
"""
# A login from this machine names its node in a variable, and one from a gateway by its address.
_LOGIN = """AcceptEnv NODE_ADDRESS
ForceCommand set -- $SSH_CONNECTION; node=/run/nodes/${NODE_ADDRESS:-$3}; \
[ -e $node.ns ] || exec sh -c "$SSH_ORIGINAL_COMMAND"; \
exec nsenter --mount=$node.ns/mnt --uts=$node.ns/uts sh -c "$SSH_ORIGINAL_COMMAND"
""".replace("\\\n", "")
_CLONE = r"""
name=$1 own=/run/nodes/$2
hostname $name
for folder in etc var/lib/clustergen; do
  mkdir -p $own/$folder/upper $own/$folder/work
  mount -t overlay -o lowerdir=/$folder,upperdir=$own/$folder/upper,workdir=$own/$folder/work overlay /$folder
done
for folder in /var/lib/slurm/slurmd /var/log/slurm /run/slurm; do mkdir -p $folder; mount -t tmpfs tmpfs $folder; done
setsid slurmd -D -s </dev/null >/dev/null 2>&1 &
ln -s /proc/$$/ns $own.ns
exec sleep infinity
"""


def _put(lab, host, path, text):
    subprocess.run(
        [*ssh_command(lab.folder, host), f"cat > {path}"], input=text, text=True, check=True
    )


class ManyHosts(Lab):
    def grow_to(self, count):
        """To this many hosts, with the controller. `apply` sets the first node up, and the others copy it."""
        names = hostlist.expand(f"g[0001-{count - 1:04d}]")
        others = {name: str(_NETWORK[number]) for number, name in enumerate(names[1:], 2)}
        real = {host: self.address(host) for host in ("head", FIRST)}
        config = self.folder / "ssh_config"
        plain = config.read_text()
        self.change({"nodes": {"gpu": {"hosts": hostlist.fold(names)}}, "addresses": None})
        self.change({"addresses": address_table(real | others)})
        self.sh(f"ip route add {_NETWORK} via {real[FIRST]}")
        self.sh(f"ip route add local {_NETWORK} dev lo", FIRST)
        config.write_text(
            f"Host g* !{FIRST}\n  ProxyCommand false\n  ProxyUseFdpass no\nHost *\n{plain}"
        )
        outcome = self.apply("--nodes", f"head,{FIRST}", expect=1)
        assert outcome.codes == {"host-unreachable"}, outcome.findings  # the others, so far
        _put(self, FIRST, "/etc/ssh/sshd_config.d/nodes.conf", _LOGIN)
        _put(self, FIRST, "/run/clone", _CLONE)
        _put(self, FIRST, "/run/names", "".join(f"{n} {a}\n" for n, a in others.items()))
        self.sh(
            "mkdir -p /run/nodes; systemctl reload ssh; "
            "systemd-run --wait -p KillMode=process -p TasksMax=infinity -p RemainAfterExit=no sh -c "
            "'while read name address; do unshare -mu sh -e /run/clone $name $address & "
            "until [ -e /run/nodes/$address.ns ]; do kill -0 $! || exit 1; sleep 0.01; done; done < /run/names'"
            " || { journalctl -n 20 >&2; exit 1; }",
            FIRST,
        )
        self._route(plain, real[FIRST], others)
        self.hosts = ["head", *names]
        eventually(lambda: self.sh("sinfo -h -o %T") == "idle", 400)

    def _route(self, plain, shared, others):
        proxy = next(line for line in plain.splitlines() if line.startswith("ProxyCommand"))
        own = "".join(f"Host {name}\n  SetEnv NODE_ADDRESS={a}\n" for name, a in others.items())
        way = f"Host g*\n  {proxy.replace('%h', shared)}\nHost *\n"
        (self.folder / "ssh_config").write_text(own + way + plain)

    @contextlib.contextmanager
    def hung(self, hosts, log=os.devnull):
        """They accept a connection, and never answer. Each try leaves a line in the log."""
        config = self.folder / "ssh_config"
        before = config.read_text()
        config.write_text(
            f"Host {' '.join(hosts)}\n  ProxyCommand sh -c 'echo %n >> {log}; exec sleep 30'\n  ProxyUseFdpass no\nHost *\n{before}"
        )
        try:
            yield
        finally:
            config.write_text(before)


@contextlib.contextmanager
def many_hosts(folder, count):
    folder.mkdir(exist_ok=True)
    model = write_model(folder / "site", _MODEL)
    with lab_in(folder / "lab", model, "--preinstall", kind=ManyHosts) as lab:
        lab.grow_to(count)
        cli("render", lab.folder, "-o", folder / "rendered", expect=0)
        yield lab
