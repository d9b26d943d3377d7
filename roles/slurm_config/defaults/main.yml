---
slurm_config_files: {}
slurm_config_other_files: {}
slurm_config_configless: false
slurm_config_hosts: ''
slurm_config_services: {}
