---
# Brings back the files that the controller last ran on. `apply` runs it when site.yml fails midway.
- name: Bring the previous files back
  hosts: due_slurm_config
  gather_facts: false
  tasks:
    - name: Put them in place
      ansible.builtin.command:
        argv: [/usr/local/sbin/clustergen-node, revert-files]
      changed_when: true

- name: Restart the controllers
  hosts: slurm_controllers:&due_slurm_config
  gather_facts: false
  serial: 1
  tasks:
    - name: Restart slurmctld
      ansible.builtin.command:
        argv: [/usr/local/sbin/clustergen-node, recover-controller]
      changed_when: true

- name: Restart the nodes
  hosts: due_to_stop:due_to_restart:due_to_retire
  gather_facts: false
  tasks:
    - name: Restart slurmd
      ansible.builtin.command:
        argv: [/usr/local/sbin/clustergen-node, restart, '{"unit": "slurmd"}']
      changed_when: true
