---
galaxy_info:
  description: Configures a site's own enroot and pyxis
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
