---
galaxy_info:
  description: Stores the password with which the controllers log in to the mail relay
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
