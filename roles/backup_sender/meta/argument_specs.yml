---
argument_specs:
  main:
    short_description: Sends each new backup, encrypted, to a second host
    description: Run it where slurm_backup runs, and then backup_keeper on the second host.
    options:
      backup_sender_address:
        type: str
        required: true
        description: The second host's name or address.
      backup_sender_port:
        type: int
        description: Its SSH port.
      backup_sender_recipients:
        type: list
        elements: str
        description: The public keys of age to encrypt to. Without any, the admins' SSH keys on this host are used.
      backup_sender_admins:
        type: list
        elements: str
        description: Admins beside root and the members of sudo and wheel.
