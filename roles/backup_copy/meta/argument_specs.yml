---
argument_specs:
  main:
    short_description: Copies each backup away from its host, encrypted if asked
    description: Run it where slurm_backup runs. A copy that fails is made with the next backup, and none is ever
      removed.
    options:
      backup_copy_to:
        type: str
        description: A mounted folder, or user@host:/path, which root reaches by SSH.
      backup_copy_recipients:
        type: list
        elements: str
        description: The public keys of age to encrypt to.
