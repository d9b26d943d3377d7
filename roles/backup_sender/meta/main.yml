---
galaxy_info:
  description: Sends each new backup, encrypted, to a second host
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
