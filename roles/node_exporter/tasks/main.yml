---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Look up the scrapers' addresses
  clustergen.slurm.address_info:
    names: "{{ node_exporter_scrapers | reject('==', 'any') }}"
  register: __node_exporter_addresses

- name: Make the folder of the exporter's drop-in
  ansible.builtin.file:
    path: "{{ __node_exporter_drop_in | dirname }}"
    state: directory
    mode: "0755"

# It comes before the package, which starts the exporter.
- name: Have the exporter answer only its scrapers
  ansible.builtin.template:
    src: clustergen.conf.j2
    dest: "{{ __node_exporter_drop_in }}"
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"
  vars:
    __node_exporter_info: {scrapers: "{{ __node_exporter_addresses.addresses }}"}
  register: __node_exporter_written

- name: Install the node exporter
  ansible.builtin.package:
    name: "{{ __node_exporter_packages }}"
  when: __node_exporter_packages is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_options }}"
  environment: "{{ __clustergen_host_install_environment }}"

- name: Start the node exporter
  ansible.builtin.systemd_service:
    name: "{{ node_exporter_unit }}"
    enabled: true
    state: "{{ 'restarted' if __node_exporter_is_stale else 'started' }}"
    daemon_reload: true

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: node_exporter
    digest: "{{ __node_exporter_digest | default('') }}"
    files: ["{{ __node_exporter_drop_in }}"]
    packages: "{{ __node_exporter_packages }}"
    units: ["{{ node_exporter_unit }}"]
