---
# By build. SchedMD's names are those of debian/control in its source.
__slurmdbd_packages_by_build:
  distribution: [slurmdbd]
  schedmd: [slurm-smd-slurmdbd]
