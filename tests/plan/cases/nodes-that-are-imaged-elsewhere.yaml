# They do not get the new files.
before: {nodes: {other: {hosts: x1, cpus: 4, memory: 8G, managed: false}}, partitions: {main: {nodes: ALL}}}
after: {slurm: {conf: {KillWait: 5}}}
in_detail: true
plan:
  steps:
    - 'reconfigure | slurm.conf: KillWait unset -> 5'
  actions:
    slurm_config: {reconfigure: 'g[1-2]', write: head}
    slurmctld: {reconfigure: head}
  controller: reconfigure
  warnings: [unmanaged-nodes]
  steps_name:
    - {}
  says:
    - 'x1 | these nodes have managed: false, so `apply` does not give them the new files | put what `render` writes into their image'
