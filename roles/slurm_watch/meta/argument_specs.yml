---
argument_specs:
  main:
    short_description: Watches for finished jobs and drained nodes
    description: Run it on the primary controller. It posts notices to a webhook, and writes metrics if
      `slurm_config_services` has a `metrics_dir`.
    options:
      slurm_watch_notifies:
        type: bool
        description: Post notices to the webhook.
      slurm_watch_webhook:
        type: str
        description: The address of a Slack-compatible webhook. It is a secret.
      slurm_watch_proxy:
        type: str
        description: The URL of a proxy for the webhook.
      slurm_watch_daemons:
        type: dict
        description: Write a metric for each daemon. It has a list of controllers, and has_database.
      slurm_watch_shared:
        type: bool
        description: Every controller has a watcher, and that of the one in charge speaks.
      slurm_watch_allow_http:
        type: bool
        description: The webhook may be an http URL of another host.
