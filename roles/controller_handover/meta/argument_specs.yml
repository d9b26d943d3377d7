---
argument_specs:
  main:
    short_description: Restarts each backup slurmctld just before the primary's starts
    description: Run it on all controllers, after the role slurmctld. Without it, the primary's return can hang, and a
      backup may take over only once.
    options:
      controller_handover_primary:
        type: str
        required: true
        description: What `hostname -s` prints on the primary controller.
      controller_handover_state_dir:
        type: str
        required: true
        description: StateSaveLocation, which all controllers mount.
