---
- name: Look for a driver
  ansible.builtin.command:
    argv: [/usr/local/sbin/clustergen-node, driver, '{"must_work": false}']
  register: nvidia_driver_found
  changed_when: false
  check_mode: false

# One that is there stays, however it came: the running jobs depend on its version.
- name: Install Debian's
  ansible.builtin.include_tasks: install.yml
  when: not (nvidia_driver_found.stdout | from_json).present

- name: Leave a receipt
  ansible.builtin.import_role:
    name: clustergen_node
    tasks_from: receipt
  vars:
    clustergen_node_receipt:
      role: nvidia_driver
      files: "{{ __nvidia_driver_files }}"
