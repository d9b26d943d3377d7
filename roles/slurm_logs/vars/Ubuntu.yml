---
# tests/packaging/ubuntu.yaml has the origin of each name.
__slurm_logs_packages: [logrotate]
