---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Install the NFS client
  ansible.builtin.package:
    name: "{{ __shared_mounts_packages }}"
  when: __shared_mounts_packages is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_options }}"
  environment: "{{ __clustergen_host_install_environment }}"

- name: Give up the mounts that are no longer listed
  clustergen.slurm.clustergen_withdraw:
    roles: [shared_mounts]
    kept_mounts: "{{ __shared_mounts_files }}"

- name: Write the mount units
  ansible.builtin.template:
    src: shared.mount.j2
    dest: /etc/systemd/system/{{ item }}
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"
  loop: "{{ shared_mounts_units | list }}"

# A restart would take the files away from running jobs.
- name: Mount the file systems
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: true
    state: started
    daemon_reload: true
  loop: "{{ shared_mounts_units | list }}"

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: shared_mounts
    digest: "{{ __shared_mounts_digest | default('') }}"
    files: "{{ __shared_mounts_files }}"
    packages: "{{ __shared_mounts_packages }}"
    units: "{{ shared_mounts_units | list }}"
