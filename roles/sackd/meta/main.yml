---
galaxy_info:
  description: Runs sackd, which auth/slurm needs on a host with no other daemon of Slurm
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
