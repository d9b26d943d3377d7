---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Install sackd
  ansible.builtin.package:
    name: "{{ __sackd_packages }}"
  when: __sackd_packages is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_for_slurm }}"
  environment: "{{ __clustergen_host_install_environment }}"

- name: Start sackd
  ansible.builtin.systemd_service:
    name: sackd
    enabled: true
    state: "{{ 'restarted' if __sackd_is_stale else 'started' }}"
    daemon_reload: true

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: sackd
    digest: "{{ __sackd_digest | default('') }}"
    packages: "{{ __sackd_packages }}"
    units: [sackd]
