# They fetch the new files.
before: {slurm: {configless: true}, nodes: {other: {hosts: x1, cpus: 4, memory: 8G, managed: false}}, partitions: {main: {nodes: ALL}}}
after: {slurm: {conf: {KillWait: 5}}}
in_detail: true
plan:
  steps:
    - 'reconfigure | slurm.conf: KillWait unset -> 5'
  actions:
    slurm_config: {reconfigure: 'g[1-2]', write: head}
    slurmctld: {reconfigure: head}
  controller: reconfigure
  steps_name:
    - {}
