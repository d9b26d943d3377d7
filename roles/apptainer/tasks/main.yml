---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Install Apptainer
  ansible.builtin.package:
    name: "{{ __apptainer_packages }}"
  when: __apptainer_packages is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_options }}"
  environment: "{{ __clustergen_host_install_environment }}"

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: apptainer
    digest: "{{ __apptainer_digest | default('') }}"
    packages: "{{ __apptainer_packages }}"
