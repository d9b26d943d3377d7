---
# By build. SchedMD's names are those of slurm.spec in its source.
__slurmctld_packages_by_build:
  distribution: [slurm-slurmctld]
  schedmd: [slurm-slurmctld]
