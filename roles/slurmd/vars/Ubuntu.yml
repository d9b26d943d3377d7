---
# By build. SchedMD's names are those of debian/control in its source.
__slurmd_packages_by_build:
  distribution: [slurmd]
  schedmd: [slurm-smd-slurmd]
__slurmd_nvml_packages_by_build:
  distribution: [slurm-wlm-nvml-plugin]
  schedmd: []
