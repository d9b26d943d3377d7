---
argument_specs:
  main:
    short_description: Keeps the declared reservations in Slurm
    description: Run it on the controller. Reservations that were made by hand are left alone.
    options:
      slurm_reservations_declared:
        type: dict
        description: As the module slurm_reservations takes them.
