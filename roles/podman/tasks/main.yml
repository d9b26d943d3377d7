---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Install Podman
  ansible.builtin.package:
    name: "{{ __podman_packages }}"
  when: __podman_packages is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_options }}"
  environment: "{{ __clustergen_host_install_environment }}"

- name: Write the `podman` that jobs find first
  ansible.builtin.template:
    src: podman.j2
    dest: /usr/local/bin/podman
    mode: "0755"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: podman
    digest: "{{ __podman_digest | default('') }}"
    files: [/usr/local/bin/podman]
    packages: "{{ __podman_packages }}"
