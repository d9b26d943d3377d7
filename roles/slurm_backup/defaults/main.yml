---
slurm_backup_in_turn: false
slurm_backup_every: 86400
slurm_backup_required_mount: /var/backups/clustergen

# `clustergen apply` sets these from its plan.
__slurm_backup_restored: []
