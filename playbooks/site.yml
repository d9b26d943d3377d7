---
# Stands the cluster up, or converges it. Run it in a rendered folder: ansible-playbook site.yml
- name: Check every host before changing any
  hosts: slurm_managed
  gather_facts: false
  any_errors_fatal: true
  roles: [preflight]

- name: Install what every host needs
  hosts: slurm_managed
  gather_facts: false
  any_errors_fatal: true
  # munged looks its own address up once, so /etc/hosts comes first.
  roles: [slurm_base, slurm_config, munge]

- name: Start MariaDB
  hosts: slurm_mariadb
  gather_facts: false
  any_errors_fatal: true
  roles: [mariadb]

- name: Start slurmdbd
  hosts: slurm_database
  gather_facts: false
  any_errors_fatal: true
  roles: [slurmdbd]

# slurmctld stops on a partition whose QOS does not exist yet.
- name: Create the QOS and accounts
  hosts: slurm_primary
  gather_facts: false
  any_errors_fatal: true
  roles:
    - role: slurm_accounts
      slurm_accounts_early: true

# A slurmd that registered its old GPUs with the new controller would be drained.
- name: Stop each slurmd that runs on older files
  hosts: slurm_compute
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Stop slurmd, and leave its jobs running
      ansible.builtin.import_role:
        name: slurmd
        tasks_from: stop
      when: (preflight_guard.stdout_lines[-1] | from_json).changing

- name: Start slurmctld
  hosts: slurm_controllers
  serial: 1  # the primary first
  gather_facts: false
  any_errors_fatal: true
  roles: [slurmctld]

- name: Start the compute nodes
  hosts: slurm_compute
  gather_facts: false
  roles:
    - role: nvidia_driver
      when: inventory_hostname in groups.slurm_gpu
    - role: slurmd

# The database takes a limit on GPUs only once slurmctld has registered them.
- name: Finish on the controller
  hosts: slurm_primary
  gather_facts: false
  roles:
    - role: slurm_accounts
      slurm_accounts_early: false
  tasks:
    - name: Wait for the nodes
      ansible.builtin.import_role:
        name: slurmctld
        tasks_from: nodes

- name: Validate
  ansible.builtin.import_playbook: validate.yml
  tags: [validate]
