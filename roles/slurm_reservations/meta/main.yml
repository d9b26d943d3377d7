---
galaxy_info:
  description: Keeps the declared reservations in Slurm
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
