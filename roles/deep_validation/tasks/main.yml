---
- name: Write the list of tests, the service and its timer
  ansible.builtin.template:
    src: "{{ item | basename }}.j2"
    dest: "{{ item }}"
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"
  loop: "{{ __deep_validation_files }}"
  register: __deep_validation_written

- name: Start the timer of the deep tests
  ansible.builtin.systemd_service:
    name: clustergen-deep-validation.timer
    enabled: true
    state: "{{ 'restarted' if __deep_validation_written is changed else 'started' }}"
    daemon_reload: true

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: deep_validation
    digest: "{{ __deep_validation_digest | default('') }}"
    files: "{{ __deep_validation_files }}"
    units: [clustergen-deep-validation.timer]
