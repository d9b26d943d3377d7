---
argument_specs:
  main:
    short_description: Runs sackd, which auth/slurm needs on a host with no other daemon of Slurm
    description: Run it on login hosts, after auth_slurm and slurm_config.
    options: {}
