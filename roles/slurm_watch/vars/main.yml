---
# It runs clustergen's host code, so new code restarts it too.
# The first part of a digest stands for the settings and the code that the service loads.
__slurm_watch_is_stale: >-
  {{ __slurm_watch_unit is changed or __slurm_watch_address is changed or __slurm_base_code | default({}) is changed
  or __clustergen_host.receipts.get('slurm_watch', 'none').split('-')[0] != (__slurm_watch_digest | default('')).split('-')[0] }}
