---
__slurmrestd_packages_by_build:
  distribution: [slurm-slurmrestd]
  schedmd: [slurm-slurmrestd]
