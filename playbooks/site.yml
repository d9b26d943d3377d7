---
# Stands the cluster up, or converges it. Run it in a rendered folder: ansible-playbook site.yml
# There each due_ group has all the hosts that a play can be for. Under `apply`, only those in need.
#
# When a play with the tag `revertible` fails, `apply` runs revert.yml, unless a play with the tag
# `point_of_no_return` has run before. If all due plays have a tag that starts with `routine_`,
# `apply` carries them out over SSH, without Ansible.
- name: Check every host before changing any
  hosts: due_preflight
  gather_facts: false
  any_errors_fatal: true
  vars:
    # A plan has weighed each change against the jobs already.
    preflight_slurm_files: "{{ {} if __clustergen_planned is defined else slurm_config_files }}"
    __clustergen_unrendered: "{{ query('clustergen.slurm.unrendered_files', inventory_dir) }}"
  pre_tasks:
    - name: Check that the folder holds one whole render  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: >-
          These files are not those of the last whole `clustergen render`: {{ __clustergen_unrendered[:8] | join(', ') }}.
          Render again. If you have edited them on purpose, pass -e clustergen_accept_edits=true.
      when: not (clustergen_accept_edits | default(false) | bool) and __clustergen_unrendered is truthy
      run_once: true
      tags: [always]
  roles: [clustergen.slurm.preflight]

- name: Install what every host needs
  hosts: due_slurm_base
  gather_facts: false
  any_errors_fatal: true
  vars:
    # Slurm's parts share libraries, so an upgrade replaces them all at once, further down.
    __slurm_base_awaits_upgrade: "{{ 'due_to_upgrade' in group_names }}"
    # Each run of the package manager takes seconds, so a bare host gets the later roles' packages too.
    __slurm_base_install_with_them: >-
      {{ __clustergen_early_packages[__clustergen_host.distribution] | dict2items
      | selectattr('key', 'in', group_names) | map(attribute='value') | flatten }}
  roles: [clustergen.slurm.slurm_base]

- name: Install the NVIDIA driver
  hosts: due_nvidia_driver
  gather_facts: false
  vars:
    __nvidia_driver_may_install: "{{ 'due_driver_install' in group_names }}"
    # The controller in charge holds the lock of this run.
    __nvidia_driver_may_reboot: "{{ 'slurm_acting' not in group_names }}"
  roles: [clustergen.slurm.nvidia_driver]

- name: Fetch the backups
  hosts: due_to_restore
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Fetch and verify the backups
      ansible.builtin.import_role:
        name: clustergen.slurm.slurm_backup
        tasks_from: fetch

- name: Prepare to undo the change
  hosts: due_to_remember
  gather_facts: false
  any_errors_fatal: true
  tags: [routine_remember]
  tasks:
    - name: Remember slurmdbd.conf, MariaDB's settings and the daemons' units
      clustergen.slurm.slurm_daemon_files:
        state: remembered

- name: Write Slurm's files
  hosts: due_slurm_config
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible, routine_write]
  tasks:
    - name: Write the files, and keep the previous ones until slurmctld runs on the new
      ansible.builtin.import_role:
        name: clustergen.slurm.slurm_config
        tasks_from: write

# A new host has to be let in before it asks any server for anything.
- name: Set up the firewall
  hosts: due_firewall
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible]
  roles: [clustergen.slurm.firewall]

# The next six plays find their servers by name, so they come after /etc/hosts.
- name: Set up the time server
  hosts: due_time_server
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible]
  roles: [clustergen.slurm.chrony]

- name: Synchronise the clocks
  hosts: due_time_client
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible]
  roles: [clustergen.slurm.chrony]

- name: Export the homes
  hosts: due_home_server
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible]
  roles: [clustergen.slurm.home_server]

- name: Mount the homes
  hosts: due_home_client
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible]
  roles: [clustergen.slurm.home_client]

- name: Mount the shared file systems
  hosts: due_shared_mounts
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible]
  roles: [clustergen.slurm.shared_mounts]

- name: Connect to the directory
  hosts: due_sssd
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible]
  roles: [clustergen.slurm.sssd]

- name: Create the users
  hosts: due_local_users
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible]
  roles: [clustergen.slurm.local_users]

# The daemons read what these two bring when they start.
- name: Install Open MPI
  hosts: due_open_mpi
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible]
  roles: [clustergen.slurm.open_mpi]

- name: Give each job its own /tmp
  hosts: due_private_tmp
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible]
  roles: [clustergen.slurm.private_tmp]

- name: Back up before the upgrade
  hosts: due_to_back_up
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible]
  tasks:
    - name: Back up the database and the controller's state
      clustergen.slurm.slurm_backup:
        state: made
        label: before-upgrade

# For an upgrade or a restore. From here on, the previous files would not do.
- name: Halt the controllers
  hosts: due_to_halt
  gather_facts: false
  any_errors_fatal: true
  order: reverse_inventory  # backups first, so that none takes over
  serial: 1
  tags: [point_of_no_return]
  tasks:
    - name: Stop slurmctld
      ansible.builtin.import_role:
        name: clustergen.slurm.slurmctld
        tasks_from: stop

- name: Restore the controller
  hosts: due_to_restore
  gather_facts: false
  any_errors_fatal: true
  vars:
    __slurm_backup_kind: state
  tasks:
    - name: Restore slurmctld's state and the munge key
      ansible.builtin.import_role:
        name: clustergen.slurm.slurm_backup
        tasks_from: restore

# munged looks its own address up once, so this comes after /etc/hosts.
- name: Start munge
  hosts: due_munge
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible]
  vars:
    munge_may_restart: "{{ 'due_munge_restart' in group_names }}"
  roles: [clustergen.slurm.munge]

- name: Install the key of auth/slurm
  hosts: due_auth_slurm
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible]
  roles: [clustergen.slurm.auth_slurm]

- name: Install the key of the REST API's tokens
  hosts: due_auth_jwt
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible]
  roles: [clustergen.slurm.auth_jwt]

- name: Start MariaDB
  hosts: due_mariadb
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible]
  vars:
    mariadb_may_restart: "{{ 'due_mariadb_restart' in group_names }}"
  roles: [clustergen.slurm.mariadb]

- name: Restore the database
  hosts: due_to_restore
  gather_facts: false
  any_errors_fatal: true
  vars:
    __slurm_backup_kind: database
  tasks:
    - name: Restore the accounting database
      ansible.builtin.import_role:
        name: clustergen.slurm.slurm_backup
        tasks_from: restore

# Slurm's rule for an upgrade: slurmdbd first, then slurmctld, then slurmd, then the commands.
- name: Upgrade Slurm on the database host
  hosts: due_slurmdbd_upgrade
  gather_facts: false
  any_errors_fatal: true
  tasks: &upgrade
    - name: Replace Slurm's packages
      ansible.builtin.import_role:
        name: clustergen.slurm.slurm_base
        tasks_from: upgrade

- name: Start slurmdbd
  hosts: due_slurmdbd
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible]
  vars:
    slurmdbd_may_restart: "{{ 'due_slurmdbd_restart' in group_names }}"
    __slurmdbd_upgraded: "{{ 'due_to_upgrade' in group_names }}"
  roles: [clustergen.slurm.slurmdbd]

# slurmctld stops on a partition whose QOS does not exist yet.
- name: Create the QOS and accounts
  hosts: due_early_accounts
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible, routine_early_accounts]
  vars:
    slurm_accounts_before_slurmctld: true
  roles: [clustergen.slurm.slurm_accounts]

- name: Stop the nodes that retire
  hosts: due_to_retire
  gather_facts: false
  ignore_unreachable: true
  any_errors_fatal: true
  tags: [revertible]
  tasks:
    - name: Check that no job runs on the node
      clustergen.slurm.slurm_job_guard:
        step: retiring this node
        spared: "{{ __slurmd_spared_jobs }}"
        accept_job_loss: "{{ clustergen_accept_job_loss }}"

    - name: Stop slurmd for good
      ansible.builtin.systemd_service:
        name: slurmd
        state: stopped
        enabled: false

# A slurmd that registered its old GPUs with the new controller would be drained.
- name: Stop the nodes that change
  hosts: due_to_stop
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible]
  vars:
    __slurmd_is_drained: "{{ 'due_drained' in group_names }}"
  tasks:
    - name: Stop slurmd, and leave its jobs running
      ansible.builtin.import_role:
        name: clustergen.slurm.slurmd
        tasks_from: stop
      when: __clustergen_planned is defined or __preflight_guard.changing

# Where a reconfigure is not enough: no job may be sent to a slurmd that is restarting.
- name: Pause the controllers
  hosts: due_to_pause
  gather_facts: false
  any_errors_fatal: true
  order: reverse_inventory  # backups first, so that none takes over
  serial: 1
  tags: [revertible]
  tasks:
    - name: Stop slurmctld
      ansible.builtin.import_role:
        name: clustergen.slurm.slurmctld
        tasks_from: stop

- name: Restart the other nodes
  hosts: due_to_restart
  gather_facts: false
  any_errors_fatal: true
  tags: [revertible]
  tasks:
    - name: Restart slurmd
      ansible.builtin.import_role:
        name: clustergen.slurm.slurmd
        tasks_from: restart

- name: Upgrade Slurm on the controllers
  hosts: due_slurmctld_upgrade
  gather_facts: false
  any_errors_fatal: true
  tasks: *upgrade

- name: Start slurmctld
  hosts: due_slurmctld
  gather_facts: false
  any_errors_fatal: true
  serial: 1  # the primary first
  tags: [revertible, routine_controller]
  vars:
    slurmctld_allowed: "{{ __slurmctld_allowed[inventory_hostname] | default('restart') }}"
  roles: [clustergen.slurm.slurmctld]

- name: Keep the new files
  hosts: due_slurm_config
  gather_facts: false
  tags: [point_of_no_return, routine_commit]
  vars:
    __slurm_config_slurmd_stamp: "{{ __slurmd_stamp if 'due_reloaded' in group_names else '' }}"
  tasks:
    - name: Forget the previous files
      ansible.builtin.import_role:
        name: clustergen.slurm.slurm_config
        tasks_from: commit

- name: Set up the handover between the controllers
  hosts: due_controller_handover
  gather_facts: false
  roles: [clustergen.slurm.controller_handover]

# The database takes a limit on GPUs only once slurmctld has registered them.
- name: Complete the accounts
  hosts: due_slurm_accounts
  gather_facts: false
  tags: [routine_accounts]
  roles: [clustergen.slurm.slurm_accounts]

- name: Upgrade Slurm on the compute nodes
  hosts: due_slurmd_upgrade
  gather_facts: false
  tasks: *upgrade

- name: Start the compute nodes
  hosts: due_slurmd
  gather_facts: false
  vars:
    slurmd_may_restart: "{{ 'due_slurmd_restart' in group_names }}"
    __slurmd_upgraded: "{{ 'due_to_upgrade' in group_names }}"
  roles: [clustergen.slurm.slurmd]

- name: Upgrade Slurm's commands
  hosts: due_to_upgrade
  gather_facts: false
  pre_tasks: *upgrade
  roles: [clustergen.slurm.slurm_base]

- name: Start sackd
  hosts: due_sackd
  gather_facts: false
  roles: [clustergen.slurm.sackd]

- name: Withdraw the services that the model no longer has
  hosts: due_to_withdraw
  gather_facts: false
  tasks:
    - name: Stop those services, and remove clustergen's files of them
      clustergen.slurm.clustergen_withdraw:
        roles: >-
          {{ __clustergen_withdrawn_roles[inventory_hostname] if __clustergen_planned is defined
          else __clustergen_optional_roles | dict2items | rejectattr('value', 'in', group_names) | map(attribute='key') }}
        former_users: "{{ __local_users_former | default([]) }}"

- name: Limit SSH on the nodes to users with a job
  hosts: due_node_login
  gather_facts: false
  roles: [clustergen.slurm.node_login]

- name: Install the environment modules
  hosts: due_lmod
  gather_facts: false
  roles: [clustergen.slurm.lmod]

- name: Limit the users on the login hosts
  hosts: due_login_limits
  gather_facts: false
  roles: [clustergen.slurm.login_limits]

- name: Install Podman
  hosts: due_podman
  gather_facts: false
  roles: [clustergen.slurm.podman]

- name: Install Apptainer
  hosts: due_apptainer
  gather_facts: false
  roles: [clustergen.slurm.apptainer]

- name: Configure enroot and pyxis
  hosts: due_pyxis
  gather_facts: false
  roles: [clustergen.slurm.pyxis]

- name: Start the REST API
  hosts: due_slurmrestd
  gather_facts: false
  roles: [clustergen.slurm.slurmrestd]

- name: Store the mail relay's password
  hosts: due_mail_login
  gather_facts: false
  roles: [clustergen.slurm.mail_login]

- name: Rotate Slurm's logs
  hosts: due_slurm_logs
  gather_facts: false
  roles: [clustergen.slurm.slurm_logs]

- name: Schedule the backups
  hosts: due_slurm_backup
  gather_facts: false
  roles: [clustergen.slurm.slurm_backup]

- name: Have the backups copied away
  hosts: due_backup_copy
  gather_facts: false
  roles: [clustergen.slurm.backup_copy]

- name: Have the backups sent to a second host
  hosts: due_backup_sender
  gather_facts: false
  roles: [clustergen.slurm.backup_sender]

- name: Keep the second copies of the backups
  hosts: due_backup_keeper
  gather_facts: false
  roles: [clustergen.slurm.backup_keeper]

- name: Schedule the deep tests
  hosts: due_deep_validation
  gather_facts: false
  roles: [clustergen.slurm.deep_validation]

- name: Keep the history of the nodes, and repair them
  hosts: due_node_repair
  gather_facts: false
  roles: [clustergen.slurm.node_repair]

- name: Start the node exporter
  hosts: due_node_exporter
  gather_facts: false
  roles: [clustergen.slurm.node_exporter]

- name: Start the GPU sampler
  hosts: due_gpu_sampler
  gather_facts: false
  roles: [clustergen.slurm.gpu_sampler]

- name: Keep the budgets and last days in force
  hosts: due_account_terms
  gather_facts: false
  roles: [clustergen.slurm.account_terms]

- name: Watch for jobs whose GPUs sit idle
  hosts: due_idle_jobs
  gather_facts: false
  roles: [clustergen.slurm.idle_jobs]

- name: Start the watcher of jobs and nodes
  hosts: due_slurm_watch
  gather_facts: false
  roles: [clustergen.slurm.slurm_watch]

- name: Start Prometheus
  hosts: due_prometheus
  gather_facts: false
  roles: [clustergen.slurm.prometheus]

- name: Start Alertmanager
  hosts: due_alertmanager
  gather_facts: false
  roles: [clustergen.slurm.alertmanager]

- name: Wait for the nodes
  hosts: due_nodes
  gather_facts: false
  tags: [routine_nodes]
  tasks:
    - name: Drain the nodes that are marked down, and wait for the others to register
      clustergen.slurm.slurm_nodes:
        down: "{{ __slurmctld_down }}"
        resume: "{{ __clustergen_planned is not defined }}"  # apply validates a node before it resumes it
        awaited: "{{ __slurmctld_awaited }}"
        not_awaited: >-
          {{ groups.due_nvidia_driver | map('extract', hostvars) | selectattr('__nvidia_driver', 'defined')
          | rejectattr('__nvidia_driver_receipt', 'defined') | map(attribute='inventory_hostname') }}

- name: Keep the reservations
  hosts: due_slurm_reservations
  gather_facts: false
  roles: [clustergen.slurm.slurm_reservations]

- name: Validate
  ansible.builtin.import_playbook: validate.yml
  tags: [validate]
