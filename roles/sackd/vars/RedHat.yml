---
__sackd_packages_by_build:
  distribution: [slurm-sackd]
  schedmd: [slurm-sackd]
