before: {node_login: {needs_job: false}}
after: {node_login: DROP}
observed: {history: {applied: [{origin: {who: ann}}]}}
in_detail: true
plan:
  steps:
    - 'reconfigure | slurm.conf: PrologFlags unset -> Alloc,Contain'
    - 'write | g[1-2]: only admins, and users with a job on the node, can log in (node_login.needs_job)'
    - 'install | g[1-2]: set up pam_slurm_adopt'
  actions:
    node_login: {install: 'g[1-2]'}
    slurm_config: {reconfigure: 'g[1-2]', write: head}
    slurmctld: {reconfigure: head}
  controller: reconfigure
  preflight: g[1-2]
  refused: [access-at-risk]
  steps_name:
    - {}
    - nodes: [g1, g2]
      loses: access
    - nodes: [g1, g2]
  says:
    - ' | this takes access or a setting away: g[1-2]: only admins, and users with a job on the node, can log in (node_login.needs_job) | correct the model, or pass --accept-access-loss'
