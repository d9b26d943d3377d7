---
# By build. SchedMD's names are those of slurm.spec in its source.
__slurmdbd_packages_by_build:
  distribution: [slurm-slurmdbd]
  schedmd: [slurm-slurmdbd]
