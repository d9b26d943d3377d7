---
__slurmrestd_packages: "{{ __slurmrestd_packages_by_build[clustergen_host_slurm_build] }}"
__slurmrestd_is_stale: >-
  {{ __slurmrestd_unit is changed or 'due_to_upgrade' in group_names
  or 'slurmrestd' not in __clustergen_host.receipts }}
