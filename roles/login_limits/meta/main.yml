---
galaxy_info:
  description: Limits each user's CPUs and memory on a login host
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
