---
# Not a handler: that would die with an interrupted run, and leave the daemon on its old files.
- name: Start on the current files, and wait for an answer from {{ clustergen_node_daemon.unit }}
  ansible.builtin.command:
    argv: [/usr/local/sbin/clustergen-node, daemon, "-"]
    stdin: "{{ clustergen_node_daemon | combine({'dry_run': ansible_check_mode}) | to_json }}"
  register: clustergen_node_reply
  changed_when: clustergen_node_reply.stdout is search('"changed":.true')
  check_mode: false
