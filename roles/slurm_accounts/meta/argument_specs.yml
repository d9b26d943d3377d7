---
argument_specs:
  main:
    short_description: Adds and corrects QOS, accounts and users, and removes none
    options:
      slurm_accounts_enabled:
        type: bool
        required: true
        description: Whether the cluster has accounting.
      slurm_accounts_early:
        type: bool
        required: true
        description: Whether slurmctld has yet to register the GPU types.
