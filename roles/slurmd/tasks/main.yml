---
- name: Enable the part of Debian that has Slurm's NVML plugin
  ansible.builtin.command:
    argv: [/usr/local/sbin/clustergen-node, apt-components, "-"]
    stdin: "{{ {'components': ['contrib', 'non-free'], 'dry_run': ansible_check_mode} | to_json }}"
  register: slurmd_components
  changed_when: slurmd_components.stdout is search('"changed":.true')
  check_mode: false
  when: __slurmd_detects

- name: Install slurmd
  ansible.builtin.apt:
    name: "{{ __slurmd_packages }}"
    install_recommends: false
    policy_rc_d: 101  # nothing starts before it is configured

# Without it, slurmd would only log a line and register no GPU.
- name: Check that Slurm can detect GPUs
  ansible.builtin.command:
    argv: [/usr/local/sbin/clustergen-node, require-plugins, '{"names": ["gpu_nvml"]}']
  changed_when: false
  when: __slurmd_detects

- name: Make its folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: "{{ slurmd_folders }}"

- name: Amend its unit
  ansible.builtin.copy:
    src: "{{ inventory_dir }}/units/slurmd.service.d/clustergen.conf"
    dest: /etc/systemd/system/slurmd.service.d/
    mode: "0644"
    directory_mode: "0755"

- name: Start slurmd
  ansible.builtin.import_role:
    name: clustergen_node
    tasks_from: daemon
  vars:
    clustergen_node_daemon:
      unit: slurmd
      files: "{{ __slurmd_files }}"
      stamp: "{{ slurmd_stamp }}"

- name: Leave a receipt
  ansible.builtin.import_role:
    name: clustergen_node
    tasks_from: receipt
  vars:
    clustergen_node_receipt:
      role: slurmd
      files: "{{ __slurmd_files }}"
      packages: "{{ __slurmd_packages }}"
      units: [slurmd]
