# Writing it is the consent.
before: {node_login: {needs_job: false}}
after: {node_login: {needs_job: true}}
observed: {history: {applied: [{origin: {who: ann}}]}}
in_detail: true
plan:
  steps:
    - 'reconfigure | slurm.conf: PrologFlags unset -> Alloc,Contain'
    - 'install | g[1-2]: set up pam_slurm_adopt'
  actions:
    node_login: {install: 'g[1-2]'}
    slurm_config: {reconfigure: 'g[1-2]', write: head}
    slurmctld: {reconfigure: head}
  controller: reconfigure
  preflight: g[1-2]
  steps_name:
    - {}
    - nodes: [g1, g2]
