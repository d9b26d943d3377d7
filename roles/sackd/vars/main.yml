---
__sackd_packages: "{{ __sackd_packages_by_build[clustergen_host_slurm_build] }}"
__sackd_is_stale: >-
  {{ 'due_to_upgrade' in group_names
  or 'sackd' not in __clustergen_host.receipts }}
