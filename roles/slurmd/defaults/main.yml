---
slurmd_folders: [/var/lib/slurm/slurmd, /var/log/slurm]
slurmd_reads:
  - /etc/slurm/slurm.conf
  - /etc/slurm/gres.conf
  - /etc/slurm/cgroup.conf
  - /etc/slurm/topology.conf
  - /etc/slurm/topology.yaml
slurmd_autodetect: false
slurmd_uses_cgroups: true
slurmd_conf_server: ''
slurmd_foreground: --systemd
slurmd_required_mount: ''
slurmd_may_restart: true

# `clustergen apply` sets these from its plan.
__slurmd_stamp: ''
__slurmd_upgraded: false
__slurmd_is_drained: false
__slurmd_spared_jobs: []
