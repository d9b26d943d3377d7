---
# Not a handler: that would die with an interrupted run, and leave the daemon on its old files.
- name: Run it on its current files, and wait for its answer
  ansible.builtin.command:
    argv: [/usr/local/sbin/clustergen-node, daemon, "-"]
    stdin: "{{ clustergen_node_daemon | combine({'dry_run': ansible_check_mode}) | to_json }}"
  register: clustergen_node_reply
  changed_when: clustergen_node_reply.stdout is search('"changed":.true')
  check_mode: false
