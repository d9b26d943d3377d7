---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Make the folder of Prometheus's drop-in
  ansible.builtin.file:
    path: "{{ __prometheus_drop_in | dirname }}"
    state: directory
    mode: "0755"

# It comes before the package, whose own unit listens on every address.
- name: Write the drop-in for prometheus.service
  ansible.builtin.template:
    src: clustergen.conf.j2
    dest: "{{ __prometheus_drop_in }}"
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"
  register: __prometheus_unit

- name: Install Prometheus
  ansible.builtin.package:
    name: "{{ __prometheus_packages }}"
  when: __prometheus_packages is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_options }}"
  environment: "{{ __clustergen_host_install_environment }}"

- name: Write Prometheus's settings, targets and alerts
  ansible.builtin.template:
    src: "{{ item }}.j2"
    dest: /etc/prometheus/{{ item }}
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"
  loop: "{{ __prometheus_files }}"
  register: __prometheus_written

- name: Start Prometheus
  ansible.builtin.systemd_service:
    name: prometheus
    enabled: true
    state: "{{ 'restarted' if __prometheus_is_stale else 'reloaded' if __prometheus_written is changed else 'started' }}"
    daemon_reload: true

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: prometheus
    digest: "{{ __prometheus_digest | default('') }}"
    files: "{{ ['/etc/prometheus/'] | product(__prometheus_files) | map('join') + [__prometheus_drop_in] }}"
    packages: "{{ __prometheus_packages }}"
    units: [prometheus]
