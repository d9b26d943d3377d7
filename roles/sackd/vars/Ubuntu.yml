---
__sackd_packages_by_build:
  distribution: [sackd]
  schedmd: [slurm-smd-sackd]
