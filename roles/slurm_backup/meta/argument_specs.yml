---
argument_specs:
  main:
    short_description: Backs up Slurm's state and database on a timer
    description: It needs `cluster`, `state_dir`, `backup_dir` and `backups_kept` in `slurm_config_services`,
      and `database` where MariaDB is on the host.
    options:
      slurm_backup_every:
        type: int
        description: The seconds between two backups.
      slurm_backup_required_mount:
        type: str
        description: 'A path that must be mounted before a backup: the folder of the backups.'
      slurm_backup_in_turn:
        type: bool
        description: Every controller has the timer, and the one in charge backs the state up.
