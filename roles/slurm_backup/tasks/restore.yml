---
- name: Back up what is there, and restore the {{ __slurm_backup_kind }}
  clustergen.slurm.slurm_backup:
    state: "{{ item.kind }}_restored"
    path: "{{ item.path }}"
    keys_in_use: "{{ __slurm_backup_keys_in_use | default(omit) }}"
    jobs_on_nodes: "{{ __slurm_backup_jobs_on_nodes | default(omit) }}"
  loop: "{{ __slurm_backup_own | selectattr('kind', '==', __slurm_backup_kind) }}"
