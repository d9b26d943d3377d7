---
galaxy_info:
  description: Runs Alertmanager on loopback, and delivers alerts by mail or to a webhook
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
