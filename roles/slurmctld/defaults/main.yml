---
slurmctld_user: slurm
slurmctld_unit_sets_user: false
slurmctld_state_dir: /var/lib/slurm/slurmctld
slurmctld_folders:
  - "{{ slurmctld_state_dir }}"
  - /var/log/slurm
slurmctld_required_mount: ''
slurmctld_reads:
  - /etc/slurm/slurm.conf
  - /etc/slurm/gres.conf
  - /etc/slurm/cgroup.conf
  - /etc/slurm/topology.conf
  - /etc/slurm/topology.yaml
slurmctld_is_primary: true
slurmctld_allowed: restart

# `clustergen apply` sets these from its plan.
__slurmctld_forced: false
__slurmctld_keeps_state: false
__slurmctld_declared_states: {}
__slurmctld_risks: []
