---
slurmdbd_conf: |
  DbdHost=localhost
  SlurmUser={{ slurmdbd_user }}
  LogFile=/var/log/slurm/slurmdbd.log
  PidFile=/run/slurmdbd/slurmdbd.pid
  StorageType=accounting_storage/mysql
  StorageLoc={{ slurmdbd_database_name }}
  StorageUser={{ slurmdbd_database_user }}
  {% if slurmdbd_password is not none %}
  Include /etc/slurm/slurmdbd.password.conf
  {% endif %}
slurmdbd_user: slurm
slurmdbd_unit_sets_user: false
slurmdbd_folders: [/var/log/slurm]
slurmdbd_database_name: slurm_acct_db
slurmdbd_database_user: "{{ slurmdbd_user }}"
slurmdbd_database_is_local: true
slurmdbd_database_minimums: {}
slurmdbd_password: null
slurmdbd_may_restart: true

# `clustergen apply` sets these from its plan.
__slurmdbd_upgraded: false
