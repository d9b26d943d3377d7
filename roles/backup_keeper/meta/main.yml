---
galaxy_info:
  description: Keeps the second copies of other hosts' backups
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
