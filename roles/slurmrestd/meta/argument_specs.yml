---
argument_specs:
  main:
    short_description: Runs Slurm's REST API as a user with no privileges
    description: It holds no key, and passes each request's token on. slurmctld needs auth_jwt, and AuthAltTypes
      in slurm.conf.
    options:
      slurmrestd_listen:
        type: str
        description: The address and port. It speaks plain HTTP.
      slurmrestd_controllers:
        type: list
        elements: str
        description: The controllers. It restarts when they change.
