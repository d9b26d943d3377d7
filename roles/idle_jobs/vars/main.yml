---
# It runs clustergen's host code, so new code restarts it too.
# The first part of a digest stands for the settings and the code that the service loads.
__idle_jobs_is_stale: >-
  {{ __idle_jobs_unit is changed or __slurm_base_code | default({}) is changed
  or __clustergen_host.receipts.get('idle_jobs', 'none').split('-')[0] != (__idle_jobs_digest | default('')).split('-')[0] }}
