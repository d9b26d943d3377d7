---
argument_specs:
  main:
    short_description: Mounts shared file systems that exist
    description: It never remounts one from another source, nor unmounts one on a host that runs a job. Both wait
      for the next boot.
    options:
      shared_mounts_units:
        type: dict
        description: By the name of the mount unit, as `systemd-escape --path --suffix=mount` gives it. Each has
          path, source, type and a list of options.
