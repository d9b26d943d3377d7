---
- name: Create and change the QOS, accounts and users
  clustergen.slurm.slurm_accounts:
    cluster: "{{ slurm_accounts_cluster }}"
    entries: "{{ slurm_accounts_entries }}"
    default_accounts: "{{ slurm_accounts_default_accounts }}"
    prune: "{{ slurm_accounts_prune }}"
    before_slurmctld: "{{ slurm_accounts_before_slurmctld }}"
    planned: "{{ omit if __slurm_accounts_planned is none else __slurm_accounts_planned }}"
    new_database: "{{ __slurm_accounts_new_database }}"
    remove_former: "{{ __slurm_accounts_remove_former }}"
    reset: "{{ __slurm_accounts_reset }}"
    accept_job_loss: "{{ clustergen_accept_job_loss | default(false) }}"
  when: slurm_accounts_cluster | length > 0
