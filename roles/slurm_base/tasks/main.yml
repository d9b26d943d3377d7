---
- name: Install the node bundle
  ansible.builtin.script:
    cmd: "{{ (inventory_dir ~ '/node.zip') | quote }} install"
    executable: "{{ ansible_python_interpreter }}"
  register: slurm_base_bundle
  changed_when: slurm_base_bundle.stdout is search('"changed":.true')

# Before the packages, which would pick UIDs host by host. A user that exists is left as it is.
- name: Create the service users
  ansible.builtin.command:
    argv: [systemd-sysusers, "-"]
    stdin: |
      {% for name, uid in slurm_base_users.items() %}
      u {{ name }} {{ uid }} - /nonexistent
      {% endfor %}
  register: slurm_base_sysusers
  changed_when: "'Creating' in slurm_base_sysusers.stderr"

- name: Install munge and Slurm's commands
  ansible.builtin.apt:
    name: "{{ __slurm_base_packages }}"
    install_recommends: false
    policy_rc_d: 101  # nothing starts before it is configured

- name: Leave a receipt
  ansible.builtin.import_role:
    name: clustergen_node
    tasks_from: receipt
  vars:
    clustergen_node_receipt:
      role: slurm_base
      files: "{{ __slurm_base_files }}"
      packages: "{{ __slurm_base_packages }}"
