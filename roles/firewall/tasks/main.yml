---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Check that the firewall would shut out neither SSH nor this host
  clustergen.slurm.firewall_info:
    ports: "{{ firewall_ports }}"
    networks: "{{ firewall_networks }}"
    peers: "{{ firewall_peers }}"
  register: __firewall_host

- name: Install nftables
  ansible.builtin.package:
    name: "{{ __firewall_packages }}"
  when: __firewall_packages is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_options }}"
  environment: "{{ __clustergen_host_install_environment }}"

- name: Make the folder of the drop-in for nftables.service
  ansible.builtin.file:
    path: /etc/systemd/system/nftables.service.d
    state: directory
    mode: "0755"
  when: __firewall_host.tool == 'nftables'

- name: Write the firewall's rules
  ansible.builtin.template:
    src: "{{ item | basename }}.j2"
    dest: "{{ item }}"
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"
  loop: "{{ __firewall_files[__firewall_host.tool] }}"
  register: __firewall_written

- name: Load the rules into nftables, now and at each boot
  ansible.builtin.systemd_service:
    name: clustergen-firewall
    enabled: true
    state: "{{ 'reloaded' if __firewall_must_load else 'started' }}"
    daemon_reload: true
  when: __firewall_host.tool == 'nftables'

- name: Load the rules into firewalld
  ansible.builtin.command: firewall-cmd --reload
  when: __firewall_host.tool == 'firewalld' and __firewall_must_load
  changed_when: true

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: firewall
    digest: "{{ __firewall_digest | default('') }}"
    files: "{{ __firewall_files[__firewall_host.tool] }}"
    units: ["{{ 'firewalld' if __firewall_host.tool == 'firewalld' else 'clustergen-firewall' }}"]
