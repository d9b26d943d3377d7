---
auth_slurm_key_host: "{{ ansible_play_hosts_all[0] }}"
auth_slurm_owner: slurm
