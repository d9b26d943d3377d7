---
- name: Install slurmctld
  ansible.builtin.apt:
    name: "{{ __slurmctld_packages }}"
    install_recommends: false
    policy_rc_d: 101  # nothing starts before it is configured

- name: Make its folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    owner: "{{ slurmctld_user }}"
    mode: "0755"
  loop: "{{ slurmctld_folders }}"

- name: Amend its unit
  ansible.builtin.copy:
    src: "{{ inventory_dir }}/units/slurmctld.service.d/clustergen.conf"
    dest: /etc/systemd/system/slurmctld.service.d/
    mode: "0644"
    directory_mode: "0755"

- name: Start slurmctld
  ansible.builtin.import_role:
    name: clustergen_node
    tasks_from: daemon
  vars:
    clustergen_node_daemon:
      unit: slurmctld
      files: "{{ __slurmctld_files + slurmctld_reads }}"
      stamp: ""

- name: Leave a receipt
  ansible.builtin.import_role:
    name: clustergen_node
    tasks_from: receipt
  vars:
    clustergen_node_receipt:
      role: slurmctld
      files: "{{ __slurmctld_files }}"
      packages: "{{ __slurmctld_packages }}"
      units: [slurmctld]
