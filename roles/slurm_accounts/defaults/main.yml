---
slurm_accounts_prune: false
