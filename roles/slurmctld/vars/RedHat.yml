---
# With EPEL. tests/packaging/el-9.yaml has the origin of each name.
# By build. SchedMD's names are those of slurm.spec in its source.
__slurmctld_packages_by_build:
  distribution: [slurm-slurmctld]
  schedmd: [slurm-slurmctld]
