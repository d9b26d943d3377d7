---
__auth_slurm_packages_by_build:
  distribution: []
  schedmd: []
