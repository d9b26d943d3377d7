# Each name that the roles use on Ubuntu, and where it was read. The evidence is one of:
#   own     the packaging's own source
#   parent  the packaging from which this system's is made
#   use     the vendor's own script that installs it
#   none    not confirmed
origins:
  canonical: {source: github.com/canonical/nvidia-graphics-drivers, at: the commits in ubuntu-drivers.tsv, evidence: own}
  ubuntu-drivers: {source: github.com/canonical/ubuntu-drivers-common, at: d3d7856, evidence: use}
  nvidia: {source: github.com/NVIDIA/ubuntu-packaging-nvidia-driver, at: df92087, evidence: own}
  fabric-manager: {source: github.com/NVIDIA/apt-packaging-fabric-manager, at: 0f01ce7, evidence: own}
  driver-container: {source: github.com/NVIDIA/gpu-driver-container, at: 06a208c, evidence: use}
  slurm-wlm: {source: github.com/jedel1043/slurm-wlm, at: debian/23.11.4-1.2, evidence: parent}
  schedmd: {source: debian/control in SchedMD's tarball, at: 24.11.5, evidence: own}
  debian: {source: Debian's packages as installed in the lab, at: Debian 13, evidence: parent}
  unconfirmed: {source: NVIDIA's installation guide and scripts that follow it, evidence: none}
packages:
  nvidia-headless-{branch}-server: {origin: canonical}
  nvidia-headless-{branch}-server-open: {origin: canonical}
  nvidia-headless-no-dkms-{branch}-server{open}: {origin: canonical}
  nvidia-dkms-{branch}-server: {origin: canonical}
  nvidia-dkms-{branch}-server-open: {origin: canonical}
  nvidia-utils-{branch}-server: {origin: canonical}
  linux-modules-nvidia-{branch}-server{open}-{kernel}: {origin: ubuntu-drivers}
  linux-modules-nvidia-{branch}-server{open}-{flavour}: {origin: ubuntu-drivers}
  nvidia-dkms-{branch}: {origin: nvidia}
  libnvidia-compute-{branch}: {origin: nvidia}
  nvidia-utils-{branch}: {origin: nvidia}
  nvidia-compute-utils-{branch}: {origin: nvidia}
  nvidia-dkms-{branch}-open: {origin: unconfirmed}
  nvidia-dkms: {origin: unconfirmed, note: NVIDIA's newest packages have no branch in their names.}
  nvidia-dkms-open: {origin: unconfirmed}
  libnvidia-compute: {origin: unconfirmed}
  nvidia-persistenced: {origin: unconfirmed}
  cuda-toolkit-{cuda}: {origin: unconfirmed}
  nvidia-fabricmanager-{branch}: {origin: fabric-manager, units: [nvidia-fabricmanager]}
  nvidia-fabricmanager: {origin: driver-container}
  nvlsm: {origin: driver-container}
  infiniband-diags: {origin: debian}
  nvidia-cuda-toolkit: {origin: debian}
  linux-headers-{kernel}: {origin: debian}
  linux-headers-{flavour}: {origin: debian}
  slurm-client: {origin: slurm-wlm, users: [slurm], note: slurm-wlm-basic-plugins makes the user with the id 64030.}
  slurmctld: {origin: slurm-wlm, units: [slurmctld]}
  slurmd: {origin: slurm-wlm, units: [slurmd]}
  slurmdbd: {origin: slurm-wlm, units: [slurmdbd]}
  libpam-slurm-adopt: {origin: slurm-wlm}
  slurm-wlm-nvml-plugin: {origin: debian, note: "It is built from another source package, and was not found for 24.04."}
  slurm-smd-client: {origin: schedmd}
  slurm-smd-slurmctld: {origin: schedmd, units: [slurmctld]}
  slurm-smd-slurmd: {origin: schedmd, units: [slurmd]}
  slurm-smd-slurmdbd: {origin: schedmd, units: [slurmdbd]}
  slurm-smd-libpam-slurm-adopt: {origin: schedmd}
  munge: {origin: debian, units: [munge], paths: [/etc/munge], users: [munge]}
  mariadb-server: {origin: debian, units: [mariadb], paths: [/etc/mysql/mariadb.conf.d]}
  chrony: {origin: debian, units: [chrony], paths: [/etc/chrony/chrony.conf]}
  nfs-common: {origin: debian}
  nfs-kernel-server: {origin: debian, units: [nfs-server]}
  logrotate: {origin: debian, paths: [/etc/logrotate.d]}
  lmod: {origin: debian}
  nftables: {origin: debian, units: [nftables]}
  prometheus: {origin: debian, units: [prometheus], paths: [/etc/prometheus]}
  prometheus-node-exporter: {origin: debian, units: [prometheus-node-exporter], paths: [/var/lib/prometheus/node-exporter]}
  sssd-ldap: {origin: debian}
  sssd-tools: {origin: debian}
  libnss-sss: {origin: debian}
  libldap-common: {origin: debian}
  libpam-sss: {origin: debian}
  ca-certificates: {origin: debian}
  libpam-systemd: {origin: debian}
  podman: {origin: debian}
  crun: {origin: debian}
  uidmap: {origin: debian}
  openmpi-bin: {origin: debian}
  libpmix-dev: {origin: debian}
  libopenmpi-dev: {origin: debian}
  gcc: {origin: debian}
  libc6-dev: {origin: debian}
  age: {origin: debian}
  rsync: {origin: debian}
  openssh-client: {origin: debian}
  prometheus-alertmanager: {origin: debian}
  apptainer: {origin: unconfirmed, note: It comes from the site's own repository.}
  slurm-wlm-jwt-plugin: {origin: slurm-wlm}
  slurmrestd: {origin: slurm-wlm, units: [slurmrestd]}
  sackd: {origin: slurm-wlm, units: [sackd]}
  slurm-smd-slurmrestd: {origin: schedmd, units: [slurmrestd]}
  slurm-smd-sackd: {origin: schedmd, units: [sackd]}
