---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Install the plugin for auth/jwt
  ansible.builtin.package:
    name: "{{ __auth_jwt_packages }}"
  when: __auth_jwt_packages is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_for_slurm }}"
  environment: "{{ __clustergen_host_install_environment }}"

- name: Read the controller's key for auth/jwt  # noqa: run-once[task]
  clustergen.slurm.slurm_key:
    name: jwt
    owner: "{{ auth_jwt_owner }}"
  delegate_to: "{{ auth_jwt_key_host }}"
  run_once: true
  register: __auth_jwt_source
  no_log: true

- name: Install the key for auth/jwt
  clustergen.slurm.slurm_key:
    name: jwt
    owner: "{{ auth_jwt_owner }}"
    key: "{{ __auth_jwt_source.key }}"
  when: inventory_hostname != auth_jwt_key_host

- name: Restart the daemons that run on an earlier key
  clustergen.slurm.slurm_key:
    name: jwt
    state: loaded

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: auth_jwt
    digest: "{{ __auth_jwt_digest | default('') }}"
    files: [/etc/slurm/jwt_hs256.key]
    packages: "{{ __auth_jwt_packages }}"
