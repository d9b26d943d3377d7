---
slurm_accounts_cluster: ''
slurm_accounts_entries: []
slurm_accounts_default_accounts: {}
slurm_accounts_prune: false
slurm_accounts_before_slurmctld: false

# `clustergen apply` sets these from its plan.
__slurm_accounts_planned: null
__slurm_accounts_new_database: false
__slurm_accounts_remove_former: false
__slurm_accounts_reset: ''
