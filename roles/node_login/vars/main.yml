---
__node_login_packages: "{{ __node_login_packages_by_build[clustergen_host_slurm_build] }}"
__node_login_selinux_module: /etc/clustergen/clustergen_slurm_adopt.cil
