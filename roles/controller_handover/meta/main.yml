---
galaxy_info:
  description: Restarts each backup slurmctld just before the primary's starts
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
