---
__auth_slurm_packages: "{{ __auth_slurm_packages_by_build[clustergen_host_slurm_build] }}"
