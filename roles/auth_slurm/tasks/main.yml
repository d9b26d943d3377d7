---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Install the plugin for auth/slurm
  ansible.builtin.package:
    name: "{{ __auth_slurm_packages }}"
  when: __auth_slurm_packages is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_for_slurm }}"
  environment: "{{ __clustergen_host_install_environment }}"

- name: Read the controller's key for auth/slurm  # noqa: run-once[task]
  clustergen.slurm.slurm_key:
    name: slurm
    owner: "{{ auth_slurm_owner }}"
  delegate_to: "{{ auth_slurm_key_host }}"
  run_once: true
  register: __auth_slurm_source
  no_log: true

- name: Install the key for auth/slurm
  clustergen.slurm.slurm_key:
    name: slurm
    owner: "{{ auth_slurm_owner }}"
    key: "{{ __auth_slurm_source.key }}"
  when: inventory_hostname != auth_slurm_key_host

- name: Restart the daemons that run on an earlier key
  clustergen.slurm.slurm_key:
    name: slurm
    state: loaded

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: auth_slurm
    digest: "{{ __auth_slurm_digest | default('') }}"
    files: [/etc/slurm/slurm.key]
    packages: "{{ __auth_slurm_packages }}"
