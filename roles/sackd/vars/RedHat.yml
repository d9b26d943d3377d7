---
# With EPEL. tests/packaging/el-9.yaml has the origin of each name.
__sackd_packages_by_build:
  distribution: [slurm-sackd]
  schedmd: [slurm-sackd]
