---
- name: Write the service that keeps budgets and last days
  ansible.builtin.template:
    src: clustergen-terms.service.j2
    dest: /etc/systemd/system/clustergen-terms.service
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"
  register: __account_terms_service

- name: Write its timer
  ansible.builtin.template:
    src: clustergen-terms.timer.j2
    dest: /etc/systemd/system/clustergen-terms.timer
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"
  register: __account_terms_timer

- name: Start the timer
  ansible.builtin.systemd_service:
    name: clustergen-terms.timer
    enabled: true
    state: "{{ 'restarted' if __account_terms_timer is changed else 'started' }}"
    daemon_reload: true

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: account_terms
    digest: "{{ __account_terms_digest | default('') }}"
    files: [/etc/systemd/system/clustergen-terms.service, /etc/systemd/system/clustergen-terms.timer]
    units: [clustergen-terms.timer]
