---
argument_specs:
  main:
    short_description: Warns of jobs whose GPUs sit idle, and can cancel them
    description: Run it on every controller, and give `gpu_sampler_idle_warning` the same `warn_after`.
    options:
      idle_jobs_rules:
        type: dict
        description: The fields of `idle_jobs` in cluster.yaml, with each time in seconds.
