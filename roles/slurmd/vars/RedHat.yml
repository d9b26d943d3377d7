---
# By build. SchedMD's names are those of slurm.spec in its source.
__slurmd_packages_by_build:
  distribution: [slurm-slurmd]
  schedmd: [slurm-slurmd]
__slurmd_nvml_packages_by_build:
  distribution: []
  schedmd: []
