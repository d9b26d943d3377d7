---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Install pam_slurm_adopt
  ansible.builtin.package:
    name: "{{ __node_login_packages }}"
  when: __node_login_packages is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_for_slurm }}"
  environment: "{{ __clustergen_host_install_environment }}"

- name: Write the SELinux module that lets sshd reach a job
  ansible.builtin.template:
    src: clustergen_slurm_adopt.cil.j2
    dest: "{{ __node_login_selinux_module }}"
    mode: "0644"
    validate: "{{ __clustergen_host_flush }}"
  when: __clustergen_host.selinux
  register: __node_login_written

- name: Load that SELinux module
  ansible.builtin.command:
    argv: [semodule, --install, "{{ __node_login_selinux_module }}"]
  when: __clustergen_host.selinux and (__node_login_written is changed or 'node_login' not in __clustergen_host.receipts)
  changed_when: true

- name: Put pam_slurm_adopt into sshd's PAM stack, after the admins
  clustergen.slurm.pam_slurm_adopt:
    admins: "{{ node_login_admins }}"
    admin_groups: "{{ node_login_admin_groups }}"

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: node_login
    digest: "{{ __node_login_digest | default('') }}"
    files: [/etc/pam.d/sshd, /etc/pam.d/common-session, /etc/pam.d/password-auth, "{{ __node_login_selinux_module }}"]
    packages: "{{ __node_login_packages }}"
