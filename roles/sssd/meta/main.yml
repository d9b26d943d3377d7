---
galaxy_info:
  description: Takes users and groups from an LDAP directory, over TLS
  standalone: false
dependencies:
  - role: clustergen.slurm.clustergen_host
