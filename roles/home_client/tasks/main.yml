---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Install the NFS client
  ansible.builtin.package:
    name: "{{ __home_client_packages }}"
  when: __home_client_packages is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_options }}"
  environment: "{{ __clustergen_host_install_environment }}"

- name: Ask SELinux whether sshd may read keys in NFS homes
  ansible.builtin.command: getsebool use_nfs_home_dirs
  when: __clustergen_host.selinux
  register: __home_client_boolean
  changed_when: false
  check_mode: false

- name: Let sshd read keys in NFS homes under SELinux
  ansible.builtin.command: setsebool -P use_nfs_home_dirs on
  when: __clustergen_host.selinux and __home_client_boolean.stdout.endswith('off')
  changed_when: true

- name: Write the mount unit of the homes
  ansible.builtin.template:
    src: home.mount.j2
    dest: /etc/systemd/system/{{ __home_client_unit }}
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"
  register: __home_client_mount

# A restart would take the homes away from running jobs.
- name: Mount the homes
  ansible.builtin.systemd_service:
    name: "{{ __home_client_unit }}"
    enabled: true
    state: "{{ 'reloaded' if __home_client_mount is changed or 'home_client' not in __clustergen_host.receipts else 'started' }}"
    daemon_reload: true

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: home_client
    digest: "{{ __home_client_digest | default('') }}"
    files: ["/etc/systemd/system/{{ __home_client_unit }}"]
    packages: "{{ __home_client_packages }}"
    units: ["{{ __home_client_unit }}"]
