---
auth_jwt_key_host: "{{ ansible_play_hosts_all[0] }}"
auth_jwt_owner: slurm
