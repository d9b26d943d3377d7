---
# The host has left the model, so its copy of the node code may be an old one, or absent.
- name: Stop slurmd for good
  ansible.builtin.systemd_service:
    name: slurmd
    state: stopped
    enabled: false
