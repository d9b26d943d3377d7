---
clustergen_host_slurm_build: distribution
clustergen_host_refresh_packages: true
clustergen_host_banner: Ansible managed. Change the playbook, not this file.
clustergen_accept_job_loss: false  # noqa: var-naming[no-role-prefix]
