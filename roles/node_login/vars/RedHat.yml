---
# By build. SchedMD's names are those of slurm.spec in its source.
__node_login_packages_by_build:
  distribution: [slurm-pam_slurm]
  schedmd: [slurm-pam_slurm]
