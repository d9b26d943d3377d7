---
# It runs clustergen's host code, so new code restarts it too.
# The first part of a digest stands for the settings and the code that the service loads.
__gpu_sampler_is_stale: >-
  {{ __gpu_sampler_unit is changed or __slurm_base_code | default({}) is changed
  or __clustergen_host.receipts.get('gpu_sampler', 'none').split('-')[0] != (__gpu_sampler_digest | default('')).split('-')[0] }}
