---
__slurm_logs_packages: [logrotate]
