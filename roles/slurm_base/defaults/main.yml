---
slurm_base_users:
  munge: 64031
  slurm: 64030
slurm_base_repositories: []
slurm_base_package_folder: ''

# `clustergen apply` sets these from its plan.
__slurm_base_awaits_upgrade: false
__slurm_base_install_with_them: []
