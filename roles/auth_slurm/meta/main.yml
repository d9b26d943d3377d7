---
galaxy_info:
  description: Gives the hosts one key for auth/slurm
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
