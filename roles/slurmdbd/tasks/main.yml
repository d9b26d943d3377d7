---
- name: Install slurmdbd
  ansible.builtin.apt:
    name: "{{ __slurmdbd_packages }}"
    install_recommends: false
    policy_rc_d: 101  # nothing starts before it is configured

- name: Make its folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    owner: "{{ slurmdbd_user }}"
    mode: "0755"
  loop: "{{ slurmdbd_folders }}"

- name: Give it access to its database
  vars:
    __slurmdbd_request:
      owner: "{{ slurmdbd_user }}"
      password: >-
        {{ lookup('ansible.builtin.file', slurmdbd_password_file, rstrip=false) if slurmdbd_password_file
        else lookup('ansible.builtin.env', slurmdbd_password_env) if slurmdbd_password_env else none }}
      dry_run: "{{ ansible_check_mode }}"
  ansible.builtin.command:
    argv: [/usr/local/sbin/clustergen-node, database, "-"]
    stdin: "{{ slurmdbd_database | combine(__slurmdbd_request) | to_json }}"
  register: slurmdbd_reply
  changed_when: slurmdbd_reply.stdout is search('"changed":.true')
  failed_when: false  # reported by the next task, which has no secret to hide
  check_mode: false
  no_log: true

- name: Stop if that failed
  ansible.builtin.fail:
    msg: "{{ slurmdbd_reply.stdout | default('the password could not be read') }}"
  when: slurmdbd_reply.rc | default(1) != 0

- name: Write slurmdbd.conf
  ansible.builtin.copy:
    src: "{{ inventory_dir }}/slurmdbd.conf"
    dest: /etc/slurm/slurmdbd.conf
    owner: "{{ slurmdbd_user }}"
    mode: "0600"
    backup: true
  diff: false  # a hand-written one holds a password

- name: Amend its unit
  ansible.builtin.copy:
    src: "{{ inventory_dir }}/units/slurmdbd.service.d/clustergen.conf"
    dest: /etc/systemd/system/slurmdbd.service.d/
    mode: "0644"
    directory_mode: "0755"

- name: Start slurmdbd
  ansible.builtin.import_role:
    name: clustergen_node
    tasks_from: daemon
  vars:
    clustergen_node_daemon:
      unit: slurmdbd
      files: "{{ __slurmdbd_files }}"
      stamp: ""

- name: Leave a receipt
  ansible.builtin.import_role:
    name: clustergen_node
    tasks_from: receipt
  vars:
    clustergen_node_receipt:
      role: slurmdbd
      files: "{{ __slurmdbd_files }}"
      packages: "{{ __slurmdbd_packages }}"
      units: [slurmdbd]
