---
- name: Find out which of the users exist
  ansible.builtin.command:
    argv: "{{ ['getent', 'passwd'] + local_users_uids | list }}"
  register: __local_users_getent
  changed_when: false
  failed_when: __local_users_getent.rc not in [0, 2]
  check_mode: false

- name: Create the groups of the users
  ansible.builtin.group:
    name: "{{ item }}"
    gid: "{{ local_users_uids[item] }}"
  loop: "{{ __local_users_missing }}"

- name: Create the users
  ansible.builtin.user:
    name: "{{ item }}"
    uid: "{{ local_users_uids[item] }}"
    group: "{{ item }}"
    home: "{{ local_users_home }}/{{ item }}"
    shell: /bin/bash
    password: "*"  # with "!", sshd could take the account for a locked one
    create_home: false
  loop: "{{ __local_users_missing }}"

- name: Expire the accounts of the users who have left
  clustergen.slurm.user_expiry:
    ssh_keys: "{{ __local_users_keys }}"
    former: "{{ __local_users_former | default([]) }}"

- name: Make the homes, and install the SSH keys
  clustergen.slurm.user_homes:
    ssh_keys: "{{ __local_users_keys }}"
  when: local_users_make_homes

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: local_users
    digest: "{{ __local_users_digest | default('') }}"
