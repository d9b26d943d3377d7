---
argument_specs:
  main:
    short_description: Installs and starts slurmctld
    options:
      slurmctld_user:
        type: str
        required: true
        description: SlurmUser.
      slurmctld_folders:
        type: list
        elements: str
        required: true
        description: The folders that it writes in.
      slurmctld_reads:
        type: list
        elements: str
        required: true
        description: The files whose change needs a restart.
      slurmctld_reconfigure:
        type: bool
        default: false
        description: Whether `scontrol reconfigure` is enough for the change.
      slurmctld_keeps_state:
        type: bool
        default: false
        description: Whether Slurm itself keeps closed partitions closed through it.
      slurmctld_declared_states:
        type: dict
        default: {}
        description: The partitions whose declared State changes.
      slurmctld_forced:
        type: bool
        default: false
        description: Whether it reads its files again even if they look unchanged.
