---
# tests/packaging/ubuntu.yaml has the origin of each name.
# By build. SchedMD's names are those of debian/control in its source.
__slurmctld_packages_by_build:
  distribution: [slurmctld]
  schedmd: [slurm-smd-slurmctld]
