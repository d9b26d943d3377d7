---
- name: Drain the hosts that are marked down, and wait for the rest to register
  vars:
    __slurmctld_request:
      awaited: "{{ slurmctld_awaited }}"
      down: "{{ slurmctld_down }}"
      dry_run: "{{ ansible_check_mode }}"
  ansible.builtin.command:
    argv: [/usr/local/sbin/clustergen-node, nodes, "-"]
    stdin: "{{ __slurmctld_request | to_json }}"
  register: slurmctld_reply
  changed_when: slurmctld_reply.stdout is search('"changed":.true')
  check_mode: false
