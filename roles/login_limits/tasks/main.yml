---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Install pam_systemd, which puts a login into its user's slice
  ansible.builtin.package:
    name: "{{ __login_limits_packages }}"
  when: __login_limits_packages is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_options }}"
  environment: "{{ __clustergen_host_install_environment }}"

- name: Make the folders of the slices' drop-ins
  ansible.builtin.file:
    path: /etc/systemd/system/{{ item }}.d
    state: directory
    mode: "0755"
  loop: [user-.slice, user-0.slice]

- name: Write the limits of the users' slices
  ansible.builtin.template:
    src: clustergen.conf.j2
    dest: /etc/systemd/system/{{ item }}.d/clustergen.conf
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"
  loop: [user-0.slice, user-.slice]

- name: Have systemd read the limits
  ansible.builtin.systemd_service:
    daemon_reload: true

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: login_limits
    digest: "{{ __login_limits_digest | default('') }}"
    files: [/etc/systemd/system/user-.slice.d/clustergen.conf, /etc/systemd/system/user-0.slice.d/clustergen.conf]
    packages: "{{ __login_limits_packages }}"
