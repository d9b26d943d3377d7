---
preflight_needs: {}
preflight_hostname: "{{ inventory_hostname }}"
preflight_controller: "{{ ansible_play_hosts_all[0] }}"
preflight_slurm_files: {}
