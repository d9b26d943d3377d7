---
# Every controller gets both units. Their conditions run one on the primary, and the other on the backups.
- name: Write the units of the handover
  ansible.builtin.template:
    src: "{{ item }}.j2"
    dest: /etc/systemd/system/{{ item }}
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"
  loop: "{{ __controller_handover_units }}"
  register: __controller_handover_written

- name: Have the primary ask the backups before each start of slurmctld
  ansible.builtin.systemd_service:
    name: clustergen-take-over.service
    enabled: true
    daemon_reload: true

- name: Have the backups listen for the primary
  ansible.builtin.systemd_service:
    name: clustergen-hand-over.service
    enabled: true
    state: "{{ 'stopped' if __controller_handover_is_primary else 'restarted' if __controller_handover_is_stale else 'started' }}"

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: controller_handover
    digest: "{{ __controller_handover_digest | default('') }}"
    files: "{{ ['/etc/systemd/system/'] | product(__controller_handover_units) | map('join') }}"
    units: "{{ __controller_handover_units[:1] if __controller_handover_is_primary else __controller_handover_units }}"
