---
argument_specs:
  main:
    short_description: Runs Prometheus's node exporter
    description: It also serves the metrics of the health check, the sampler and the watcher, if `metrics_dir`
      in `slurm_config_services` is its textfile folder.
    options:
      node_exporter_unit:
        type: str
        description: The name of its unit.
      node_exporter_scrapers:
        type: list
        elements: str
        description: The addresses, networks and host names that may read it, beside loopback. `any` opens it to all.
