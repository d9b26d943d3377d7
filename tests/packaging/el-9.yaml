# Each name that the roles use on Enterprise Linux 9, and where it was read. ubuntu.yaml explains `evidence`.
origins:
  fedora: {source: github.com/major/fedora-rpm-specs, at: 10e71f1b9, evidence: parent}
  schedmd: {source: slurm.spec in SchedMD's tarball, at: 24.11.5, evidence: own}
  nvidia: {source: github.com/NVIDIA/yum-packaging-*, at: the commits in el-9-drivers.tsv, evidence: own}
  driver-container: {source: github.com/NVIDIA/gpu-driver-container, at: 06a208c, evidence: use}
  dkms: {source: dkms.spec in github.com/major/fedora-rpm-specs, at: 10e71f1b9, evidence: use}
  unconfirmed: {source: NVIDIA's installation guide and scripts that follow it, evidence: none}
packages:
  kmod-nvidia-latest-dkms: {origin: nvidia}
  kmod-nvidia-open-dkms: {origin: nvidia}
  nvidia-driver-cuda: {origin: nvidia}
  nvidia-modprobe: {origin: nvidia}
  nvidia-persistenced: {origin: nvidia, units: [nvidia-persistenced]}
  nvidia-fabric-manager: {origin: nvidia, units: [nvidia-fabricmanager]}
  nvidia-fabricmanager: {origin: driver-container}
  nvlsm: {origin: driver-container}
  cuda-toolkit-{cuda}: {origin: unconfirmed}
  kernel{variant}-devel-{plain_kernel}: {origin: driver-container}
  kernel{variant}-devel-matched: {origin: dkms}
  infiniband-diags: {origin: fedora}
  python3-dnf-plugin-versionlock: {origin: fedora}
  slurm: {origin: schedmd, note: "Fedora's spec has the same names. Neither makes the user slurm, so the role does."}
  slurm-slurmctld: {origin: schedmd, units: [slurmctld]}
  slurm-slurmd: {origin: schedmd, units: [slurmd]}
  slurm-slurmdbd: {origin: schedmd, units: [slurmdbd]}
  slurm-pam_slurm: {origin: schedmd}
  munge: {origin: fedora, units: [munge], paths: [/etc/munge], users: [munge]}
  mariadb-server: {origin: fedora, units: [mariadb], paths: [/etc/my.cnf.d]}
  chrony: {origin: fedora, units: [chronyd], paths: [/etc/chrony.conf]}
  nfs-utils: {origin: fedora, units: [nfs-server], paths: [/etc/exports.d]}
  logrotate: {origin: fedora, paths: [/etc/logrotate.d]}
  Lmod: {origin: fedora}
  nftables: {origin: fedora}
  prometheus: {origin: fedora, units: [prometheus], paths: [/etc/prometheus], users: [prometheus]}
  node-exporter: {origin: fedora, units: [prometheus-node-exporter], paths: [/var/lib/prometheus/node-exporter], users: [prometheus]}
  sssd-ldap: {origin: fedora}
  sssd-tools: {origin: fedora}
  authselect: {origin: fedora}
  systemd-pam: {origin: fedora}
  podman: {origin: fedora}
  crun: {origin: fedora}
  apptainer: {origin: fedora}
  openmpi: {origin: fedora}
  openmpi-devel: {origin: fedora}
  pmix: {origin: fedora}
  gcc: {origin: fedora}
  age: {origin: fedora}
  openssh-clients: {origin: fedora}
  rsync: {origin: fedora}
  alertmanager: {origin: fedora, units: [prometheus-alertmanager], paths: [/var/lib/prometheus/alertmanager]}
  slurm-slurmrestd: {origin: schedmd, units: [slurmrestd]}
  slurm-sackd: {origin: schedmd, units: [sackd]}
