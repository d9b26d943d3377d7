---
# tests/packaging/ubuntu.yaml has the origin of each name.
__slurmrestd_packages_by_build:
  distribution: [slurmrestd]
  schedmd: [slurm-smd-slurmrestd]
