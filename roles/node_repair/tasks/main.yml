---
- name: Write the bounds of the repairs, the service and its timer
  ansible.builtin.template:
    src: "{{ item | basename }}.j2"
    dest: "{{ item }}"
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"
  loop: "{{ __node_repair_files }}"
  register: __node_repair_written

- name: Start the timer of the history and the repairs
  ansible.builtin.systemd_service:
    name: clustergen-repair.timer
    enabled: true
    state: "{{ 'restarted' if __node_repair_written is changed else 'started' }}"
    daemon_reload: true

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: node_repair
    digest: "{{ __node_repair_digest | default('') }}"
    files: "{{ __node_repair_files }}"
    units: [clustergen-repair.timer]
