---
__slurmrestd_packages_by_build:
  distribution: [slurmrestd]
  schedmd: [slurm-smd-slurmrestd]
