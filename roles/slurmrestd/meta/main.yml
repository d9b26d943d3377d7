---
galaxy_info:
  description: Runs Slurm's REST API as a user with no privileges
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
