# The controller gets the key that its new slurm.conf names, though --nodes leaves it out.
after: {rest_api: true}
observed:
  jobs: [{id: 1, 'on': g1}]
options: {nodes: g1}
in_detail: true
plan:
  steps:
    - 'reconfigure | slurm.conf: AuthAltTypes unset -> auth/jwt'
    - 'reconfigure | slurm.conf: AuthAltParameters unset -> jwt_key=/etc/slurm/jwt_hs256.key'
    - 'install | head: set up the key of the REST API''s tokens'
  actions:
    auth_jwt: {install: head}
    slurm_config: {reconfigure: 'g[1-2]', write: head}
    slurmctld: {reconfigure: head}
  controller: reconfigure
  preflight: head
  steps_name:
    - {}
    - {}
    - nodes: [head]
