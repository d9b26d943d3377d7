---
# By build. SchedMD's names are those of debian/control in its source.
__slurm_base_packages_by_build:
  distribution: [slurm-client]
  schedmd: [slurm-smd-client]
