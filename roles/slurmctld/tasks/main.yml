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

- name: Have slurmctld run on the current files, and wait for its answer
  vars:
    __slurmctld_request:
      paths: "{{ __slurmctld_files + slurmctld_reads }}"
      reloadable: "{{ slurmctld_reads if slurmctld_reconfigure else [] }}"
      primary: "{{ inventory_hostname in groups.slurm_primary }}"
      forced: "{{ slurmctld_forced }}"
      keeps_state: "{{ slurmctld_keeps_state }}"
      declared_states: "{{ slurmctld_declared_states }}"
      dry_run: "{{ ansible_check_mode }}"
  ansible.builtin.command:
    argv: [/usr/local/sbin/clustergen-node, controller, "-"]
    stdin: "{{ __slurmctld_request | to_json }}"
  register: slurmctld_reply
  changed_when: slurmctld_reply.stdout is search('"changed":.true')
  check_mode: false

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
