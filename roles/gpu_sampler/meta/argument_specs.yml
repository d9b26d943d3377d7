---
argument_specs:
  main:
    short_description: Samples each job's use of its GPUs
    description: It needs `spool_dir` in `slurm_config_services`, and the Python package nvidia-ml-py
      on the control machine. Each job's summary goes into its accounting record.
    options:
      gpu_sampler_metrics_dir:
        type: str
        description: The `metrics_dir` of `slurm_config_services`. The sampler's metrics are removed from
          it when it stops.
      gpu_sampler_idle_warning:
        type: int
        description: The seconds after which an idle job is warned. With 0, the sampler tells slurmctld of none.
