---
# By build. SchedMD's names are those of slurm.spec in its source.
__slurm_base_packages_by_build:
  distribution: [slurm]
  schedmd: [slurm]
