---
- name: Install MariaDB
  ansible.builtin.apt:
    name: "{{ __mariadb_packages }}"
    install_recommends: false
    policy_rc_d: 101  # nothing starts before it is configured

- name: Tune it for slurmdbd
  ansible.builtin.copy:
    src: "{{ inventory_dir }}/mariadb.cnf"
    dest: "{{ __mariadb_files[0] }}"
    mode: "0644"
    backup: true

- name: Start mariadb
  ansible.builtin.import_role:
    name: clustergen_node
    tasks_from: daemon
  vars:
    clustergen_node_daemon:
      unit: mariadb
      files: "{{ __mariadb_files }}"
      stamp: ""

- name: Leave a receipt
  ansible.builtin.import_role:
    name: clustergen_node
    tasks_from: receipt
  vars:
    clustergen_node_receipt:
      role: mariadb
      files: "{{ __mariadb_files }}"
      packages: "{{ __mariadb_packages }}"
      units: [mariadb]
