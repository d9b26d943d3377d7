---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Install age and rsync
  ansible.builtin.package:
    name: "{{ __backup_copy_packages }}"
  when: __backup_copy_packages is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_options }}"
  environment: "{{ __clustergen_host_install_environment }}"

- name: Make the folder of the backup service's drop-in
  ansible.builtin.file:
    path: /etc/systemd/system/clustergen-backup.service.d
    state: directory
    mode: "0755"

- name: Have the backup service copy what it makes
  ansible.builtin.template:
    src: clustergen.conf.j2
    dest: /etc/systemd/system/clustergen-backup.service.d/clustergen.conf
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"

- name: Have systemd read the drop-in
  ansible.builtin.systemd_service:
    daemon_reload: true

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: backup_copy
    digest: "{{ __backup_copy_digest | default('') }}"
    files: [/etc/systemd/system/clustergen-backup.service.d/clustergen.conf]
    packages: "{{ __backup_copy_packages }}"
