---
argument_specs:
  main:
    short_description: Runs Prometheus with alerts for the cluster
    description: The alerts are for a failed health check, a drained node and a job that leaves GPUs idle.
    options:
      prometheus_targets:
        type: list
        elements: dict
        description: What to scrape, in the format of Prometheus's file_sd_configs.
      prometheus_idle_after:
        type: int
        description: After how many seconds an unused GPU counts as idle.
      prometheus_alerting:
        type: bool
        description: Send alerts to an Alertmanager on this host, and add those for GPU faults and dead daemons.
      prometheus_backups:
        type: dict
        description: With alerting, the seconds after which each kind of backup is stale. The kinds are state, database and copy.
      prometheus_listen:
        type: str
        description: Its address and port, unless ARGS in /etc/default/prometheus names them.
