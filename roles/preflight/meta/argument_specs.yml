---
argument_specs:
  main:
    short_description: Checks a host, and the controller's jobs, before anything is changed
    options:
      preflight_release:
        type: str
        required: true
        description: The Slurm release that apt must offer.
      preflight_users:
        type: dict
        required: true
        description: The service users and their UIDs.
      preflight_hostnames:
        type: dict
        required: true
        description: Each host's own name, where it is not Slurm's.
      preflight_digests:
        type: dict
        required: true
        description: The SHA-256 of each of Slurm's files that is to be installed.
