# A node that reboots now would miss the new slurm.conf.
after: {slurm: {conf: {KillWait: 5}}}
observed: {reasons: {g2: "clustergen repair: reboot 17: attempt 1; gpu-lost: it is lost"}}
plan:
  steps: ['reconfigure | slurm.conf: KillWait unset -> 5']
  actions:
    slurm_config: {reconfigure: 'g[1-2]', write: head}
    slurmctld: {reconfigure: head}
  controller: reconfigure
  refused: [repair-under-way]
