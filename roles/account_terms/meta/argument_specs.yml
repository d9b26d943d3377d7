---
argument_specs:
  main:
    short_description: Keeps budgets and last days in force, on a timer
    description: Run it on every controller. It goes by the entries that the role slurm_accounts was last given.
    options: {}
