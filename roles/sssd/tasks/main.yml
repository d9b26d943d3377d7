---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Install SSSD
  ansible.builtin.package:
    name: "{{ __sssd_packages }}"
  when: __sssd_packages is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_options }}"
  environment: "{{ __clustergen_host_install_environment }}"

- name: Ask SSSD for its version
  ansible.builtin.command: /usr/sbin/sssd --version
  register: __sssd_version
  changed_when: false
  failed_when: false  # in check mode, it may not be installed yet
  check_mode: false

- name: Write the directory's settings, who can log in, and its authority
  ansible.builtin.template:
    src: "{{ item.key }}.j2"
    dest: "{{ item.value }}"
    mode: "{{ '0644' if item.key.endswith('.pem') else '0640' if __sssd_group_reads else '0600' }}"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"
  loop: "{{ __sssd_files | dict2items }}"
  register: __sssd_written

- name: Store the directory's password
  clustergen.slurm.clustergen_secret_file:
    path: /etc/sssd/conf.d/clustergen-password.conf
    text: "[domain/clustergen]\n{{ 'ldap_default_authtok = @directory_password@' if sssd_bind_dn else '' }}\n"
    secrets: {directory_password: "{{ sssd_directory_password }}"}
    group_reads: "{{ __sssd_group_reads }}"
  register: __sssd_password

# On Debian and Ubuntu, the packages enter themselves into nsswitch.conf and PAM.
- name: Ask authselect for its profile
  ansible.builtin.command: authselect current --raw
  when: __sssd_uses_authselect
  register: __sssd_profile
  changed_when: false
  failed_when: false  # as it does when no profile is selected
  check_mode: false

- name: Have nsswitch.conf and PAM ask SSSD
  ansible.builtin.command: authselect select sssd --force
  when: __sssd_uses_authselect and not __sssd_profile.stdout.startswith('sssd')
  changed_when: true

- name: Start SSSD
  ansible.builtin.systemd_service:
    name: sssd
    enabled: true
    state: "{{ 'restarted' if __sssd_is_stale else 'started' }}"
    daemon_reload: true

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: sssd
    digest: "{{ __sssd_digest | default('') }}"
    files: "{{ __sssd_files.values() | list + ['/etc/sssd/conf.d/clustergen-password.conf'] }}"
    packages: "{{ __sssd_packages }}"
    units: [sssd]
