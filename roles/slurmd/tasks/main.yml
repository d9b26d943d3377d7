---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Enable the parts of Debian that have Slurm's NVML plugin
  clustergen.slurm.package_sources:
    non_free: true
  when: slurmd_autodetect

- name: Install slurmd
  ansible.builtin.package:
    name: "{{ __slurmd_packages + __slurmd_nvml_packages }}"
  when: (__slurmd_packages + __slurmd_nvml_packages) is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_for_slurm }}"
  environment: "{{ __clustergen_host_install_environment }}"
  register: __slurmd_install

- name: Check that this Slurm can confine jobs and detect GPUs
  clustergen.slurm.slurm_plugin_check:
    cgroups: "{{ slurmd_uses_cgroups }}"
    nvml: "{{ slurmd_autodetect }}"
  when:
    - __slurmd_install is changed or __slurmd_upgraded or 'slurmd' not in __clustergen_host.receipts
    - not ansible_check_mode

- name: Make slurmd's folders, and that of its drop-in
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: "{{ slurmd_folders + ['/etc/systemd/system/slurmd.service.d'] }}"

- name: Write the drop-in for slurmd.service
  ansible.builtin.template:
    src: clustergen.conf.j2
    dest: /etc/systemd/system/slurmd.service.d/clustergen.conf
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"

- name: Start slurmd, and wait for its answer
  clustergen.slurm.slurm_daemon:
    name: slurmd
    files: "{{ __slurmd_files + slurmd_reads }}"
    stamp: "{{ __slurmd_stamp }}"
    may_restart: "{{ slurmd_may_restart }}"

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: slurmd
    digest: "{{ __slurmd_digest | default('') }}"
    files: "{{ __slurmd_files }}"
    packages: "{{ __slurmd_packages }}"
    units: [slurmd]
