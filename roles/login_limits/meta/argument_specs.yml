---
argument_specs:
  main:
    short_description: Limits each user's CPUs and memory on a login host
    description: It sets them on systemd's user slices, and leaves root out. Sessions that are open get them at
      once.
    options:
      login_limits_cpus:
        type: int
        description: How many CPUs. 0 is no limit.
      login_limits_mebibytes:
        type: int
        description: How much memory. 0 is no limit.
