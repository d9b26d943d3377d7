---
# Stands the cluster up, or converges it. Run it in a rendered folder: ansible-playbook site.yml
# There each due_ group has all the hosts that a play can be for. Under `apply`, only those in need.
- name: Check every host before changing any
  hosts: due_preflight
  gather_facts: false
  any_errors_fatal: true
  roles: [preflight]

- name: Install what every host needs
  hosts: due_slurm_base
  gather_facts: false
  any_errors_fatal: true
  roles: [slurm_base]

- name: Install the NVIDIA driver
  hosts: due_nvidia_driver
  gather_facts: false
  roles: [nvidia_driver]

- name: Write Slurm's files
  hosts: due_slurm_config
  gather_facts: false
  any_errors_fatal: true
  roles: [slurm_config]

# munged looks its own address up once, so this comes after /etc/hosts.
- name: Start munge
  hosts: due_munge
  gather_facts: false
  any_errors_fatal: true
  roles: [munge]

- name: Start MariaDB
  hosts: due_mariadb
  gather_facts: false
  any_errors_fatal: true
  roles: [mariadb]

- name: Start slurmdbd
  hosts: due_slurmdbd
  gather_facts: false
  any_errors_fatal: true
  roles: [slurmdbd]

# slurmctld stops on a partition whose QOS does not exist yet.
- name: Create the QOS and accounts
  hosts: due_early_accounts
  gather_facts: false
  any_errors_fatal: true
  roles:
    - role: slurm_accounts
      slurm_accounts_early: true

- name: Stop the nodes that retire
  hosts: due_to_retire
  gather_facts: false
  ignore_unreachable: true
  tasks:
    - name: Stop slurmd
      ansible.builtin.import_role:
        name: slurmd
        tasks_from: retire

# A slurmd that registered its old GPUs with the new controller would be drained.
- name: Stop the nodes that change
  hosts: due_to_stop
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Stop slurmd, and leave its jobs running
      ansible.builtin.import_role:
        name: slurmd
        tasks_from: stop
      when: clustergen_planned is defined or (preflight_guard.stdout_lines[-1] | from_json).changing

# Where a reconfigure is not enough: no job may be sent to a slurmd that is restarting.
- name: Pause the controllers
  hosts: due_to_pause
  gather_facts: false
  any_errors_fatal: true
  order: reverse_inventory  # backups first, so that none takes over
  serial: 1
  tasks:
    - name: Stop slurmctld
      ansible.builtin.import_role:
        name: slurmctld
        tasks_from: stop

- name: Restart the other nodes
  hosts: due_to_restart
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Restart slurmd
      ansible.builtin.import_role:
        name: slurmd
        tasks_from: restart

- name: Start slurmctld
  hosts: due_slurmctld
  gather_facts: false
  any_errors_fatal: true
  serial: 1  # the primary first
  roles: [slurmctld]

- name: Keep the new files
  hosts: due_slurm_config
  gather_facts: false
  tasks:
    - name: Commit them
      ansible.builtin.import_role:
        name: slurm_config
        tasks_from: commit

# The database takes a limit on GPUs only once slurmctld has registered them.
- name: Complete the accounts
  hosts: due_slurm_accounts
  gather_facts: false
  roles:
    - role: slurm_accounts
      slurm_accounts_early: false

- name: Start the compute nodes
  hosts: due_slurmd
  gather_facts: false
  roles: [slurmd]

- name: Wait for the nodes
  hosts: due_nodes
  gather_facts: false
  tasks:
    - name: Settle them
      ansible.builtin.import_role:
        name: slurmctld
        tasks_from: nodes

- name: Validate
  ansible.builtin.import_playbook: validate.yml
  tags: [validate]
