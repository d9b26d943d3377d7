---
# tests/packaging/ubuntu.yaml has the origin of each name.
__sackd_packages_by_build:
  distribution: [sackd]
  schedmd: [slurm-smd-sackd]
