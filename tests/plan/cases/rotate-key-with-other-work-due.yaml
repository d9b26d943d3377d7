after: {slurm: {conf: {KillWait: 5}}}
options: {rotate_key: munge}
in_detail: true
plan:
  steps:
    - restart | replace the munge key on every host, while slurmctld is stopped
    - 'reconfigure | slurm.conf: KillWait unset -> 5'
    - 'restart | g[1-2]: stop slurmd, and start it once slurmctld runs on the new files'
  actions:
    slurm_config: {write: 'g[1-2],head'}
    slurmctld: {reconfigure: head}
    slurmd: {stop-and-start: 'g[1-2]'}
  controller: reconfigure
  drains: g[1-2]
  resumes: g[1-2]
  preflight: g[1-2]
  refused: [key-not-rotated]
  steps_name:
    - {}
    - {}
    - nodes: [g1, g2]
  says:
    - ' | the cluster differs from the model | run `clustergen apply` first'
  orders:
    key_switch:
      name: munge
      hosts: [g1, g2]
