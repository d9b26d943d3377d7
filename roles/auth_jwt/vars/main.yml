---
__auth_jwt_packages: "{{ __auth_jwt_packages_by_build[clustergen_host_slurm_build] }}"
