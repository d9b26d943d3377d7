---
# By build. SchedMD's names are those of debian/control in its source.
__node_login_packages_by_build:
  distribution: [libpam-slurm-adopt]
  schedmd: [slurm-smd-libpam-slurm-adopt]
