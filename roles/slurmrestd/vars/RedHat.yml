---
# With EPEL. tests/packaging/el-9.yaml has the origin of each name.
__slurmrestd_packages_by_build:
  distribution: [slurm-slurmrestd]
  schedmd: [slurm-slurmrestd]
