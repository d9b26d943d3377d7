---
# With EPEL. tests/packaging/el-9.yaml has the origin of each name.
__auth_slurm_packages_by_build:
  distribution: []
  schedmd: []
