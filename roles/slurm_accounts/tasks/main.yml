---
- name: Bring the QOS, accounts and users to the model
  vars:
    __slurm_accounts_request:
      ledger: "{{ lookup('ansible.builtin.file', inventory_dir ~ '/accounts.json') }}"
      early: "{{ slurm_accounts_early }}"
      dry_run: "{{ ansible_check_mode }}"
  ansible.builtin.command:
    argv: [/usr/local/sbin/clustergen-node, accounts, "-"]
    stdin: "{{ __slurm_accounts_request | to_json }}"
  register: slurm_accounts_reply
  changed_when: slurm_accounts_reply.stdout is search('"changed":.true')
  check_mode: false
  when: slurm_accounts_enabled

- name: Leave a receipt
  ansible.builtin.import_role:
    name: clustergen_node
    tasks_from: receipt
  vars:
    clustergen_node_receipt:
      role: slurm_accounts
  when: not slurm_accounts_early
