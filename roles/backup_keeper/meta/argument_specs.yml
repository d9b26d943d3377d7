---
argument_specs:
  main:
    short_description: Keeps the second copies of other hosts' backups
    description: Each sender's key lets it do one thing here, which is to add a backup to /var/backups/clustergen-copies.
      The three newest of each kind are kept.
    options:
      backup_keeper_senders:
        type: list
        elements: str
        required: true
        description: The hosts of the inventory on which backup_sender has run.
