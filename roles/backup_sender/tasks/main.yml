---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Install age and ssh
  ansible.builtin.package:
    name: "{{ __backup_sender_packages }}"
  when: __backup_sender_packages is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_options }}"
  environment: "{{ __clustergen_host_install_environment }}"

- name: Make the key by which this host hands its backups in
  ansible.builtin.command:
    argv: [ssh-keygen, -q, -t, ed25519, -N, "", -C, "clustergen-backup-of-{{ inventory_hostname }}", -f, "{{ __backup_sender_key }}"]
    creates: "{{ __backup_sender_key }}"

- name: Make the folder of the backup service's drop-in
  ansible.builtin.file:
    path: "{{ __backup_sender_drop_in | dirname }}"
    state: directory
    mode: "0755"

- name: Have the backup service send what it makes
  ansible.builtin.template:
    src: second-copy.conf.j2
    dest: "{{ __backup_sender_drop_in }}"
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"

- name: Have systemd read the drop-in
  ansible.builtin.systemd_service:
    daemon_reload: true

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: backup_sender
    digest: "{{ __backup_sender_digest | default('') }}"
    files: ["{{ __backup_sender_drop_in }}", "{{ __backup_sender_key }}", "{{ __backup_sender_key }}.pub"]
    packages: "{{ __backup_sender_packages }}"
