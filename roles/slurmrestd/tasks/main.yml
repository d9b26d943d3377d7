---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Create the user of slurmrestd
  ansible.builtin.user:
    name: slurmrestd
    home: /nonexistent
    shell: /usr/sbin/nologin
    system: true
    create_home: false

- name: Make the folder of slurmrestd's drop-in
  ansible.builtin.file:
    path: /etc/systemd/system/slurmrestd.service.d
    state: directory
    mode: "0755"

# It comes before the package, whose own unit may listen on every address.
- name: Write the drop-in for slurmrestd.service
  ansible.builtin.template:
    src: clustergen.conf.j2
    dest: /etc/systemd/system/slurmrestd.service.d/clustergen.conf
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"
  register: __slurmrestd_unit

- name: Install slurmrestd
  ansible.builtin.package:
    name: "{{ __slurmrestd_packages }}"
  when: __slurmrestd_packages is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_for_slurm }}"
  environment: "{{ __clustergen_host_install_environment }}"

- name: Start slurmrestd
  ansible.builtin.systemd_service:
    name: slurmrestd
    enabled: true
    state: "{{ 'restarted' if __slurmrestd_is_stale else 'started' }}"
    daemon_reload: true

- name: Wait until slurmrestd listens
  ansible.builtin.wait_for:
    host: "{{ slurmrestd_listen.rpartition(':')[0].strip('[]') }}"
    port: "{{ slurmrestd_listen.rpartition(':')[2] }}"
    timeout: 60
  when: not ansible_check_mode

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: slurmrestd
    digest: "{{ __slurmrestd_digest | default('') }}"
    files: [/etc/systemd/system/slurmrestd.service.d/clustergen.conf]
    packages: "{{ __slurmrestd_packages }}"
    units: [slurmrestd]
