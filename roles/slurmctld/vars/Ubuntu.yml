---
# By build. SchedMD's names are those of debian/control in its source.
__slurmctld_packages_by_build:
  distribution: [slurmctld]
  schedmd: [slurm-smd-slurmctld]
