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
