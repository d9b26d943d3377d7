---
- name: Leave a receipt for {{ clustergen_node_receipt.role }}
  vars:
    __clustergen_node_defaults:
      digest: "{{ clustergen_node_digests[clustergen_node_receipt.role] }}"
      files: []
      packages: []
      units: []
  ansible.builtin.command:
    argv: [/usr/local/sbin/clustergen-node, receipt, "-"]
    stdin: "{{ __clustergen_node_defaults | combine(clustergen_node_receipt) | to_json }}"
  register: clustergen_node_reply
  changed_when: clustergen_node_reply.stdout is search('"changed":.true')
