---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Install the code of the health check and the other services
  clustergen.slurm.clustergen_host_code:
  register: __slurm_base_code

# The users come before the packages, which would pick UIDs host by host.
- name: Find out which of the service users exist
  ansible.builtin.command:
    argv: "{{ ['getent', 'passwd'] + slurm_base_users | list }}"
  register: __slurm_base_getent
  changed_when: false
  failed_when: __slurm_base_getent.rc not in [0, 2]
  check_mode: false

- name: Create the groups of the service users
  ansible.builtin.group:
    name: "{{ item }}"
    gid: "{{ slurm_base_users[item] }}"
  loop: "{{ __slurm_base_missing }}"

- name: Create the service users
  ansible.builtin.user:
    name: "{{ item }}"
    uid: "{{ slurm_base_users[item] }}"
    group: "{{ item }}"
    home: /nonexistent
    shell: /usr/sbin/nologin
    system: true
    create_home: false
  loop: "{{ __slurm_base_missing }}"

- name: Copy the packages that `clustergen build-slurm` built
  ansible.builtin.copy:
    src: "{{ slurm_base_package_folder }}/"
    dest: /usr/local/share/clustergen/slurm-packages/
    mode: "0644"
    directory_mode: "0755"
  when: slurm_base_package_folder | length > 0

- name: Add the site's repositories
  clustergen.slurm.package_sources:
    repositories: "{{ slurm_base_repositories }}"

- name: Install Slurm's commands
  ansible.builtin.package:
    name: "{{ __slurm_base_packages + __slurm_base_install_with_them }}"
  when:
    - __slurm_base_packages is not subset(__clustergen_host_packages)
    - not __slurm_base_awaits_upgrade
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_for_slurm }}"
  environment: "{{ __clustergen_host_install_environment }}"
  register: __slurm_base_install

- name: See which packages came with them, so that later roles skip those  # noqa: no-handler
  ansible.builtin.include_role:
    name: clustergen.slurm.clustergen_host
    tasks_from: read
  when: __slurm_base_install is changed

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: slurm_base
    digest: "{{ __slurm_base_digest | default('') }}"
    files:
      - /usr/local/bin/clustergen-why
      - /usr/local/sbin/clustergen-health
      - /usr/local/sbin/clustergen-kill-failed
      - /usr/local/sbin/clustergen-node
      - /usr/local/sbin/clustergen-prolog
    packages: "{{ __slurm_base_packages }}"
