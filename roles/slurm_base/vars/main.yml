---
__slurm_base_packages: [munge, slurm-client]
__slurm_base_files: [/usr/local/sbin/clustergen-node, /usr/local/sbin/clustergen-health]
