---
munge_key_host: "{{ ansible_play_hosts_all[0] }}"
munge_may_restart: true
