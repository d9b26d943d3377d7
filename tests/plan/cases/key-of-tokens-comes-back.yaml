# The hosts still have the record of the key that was withdrawn. That is no rotation.
after: {rest_api: true}
observed: {hosts: {head: {loaded_keys: {jwt: withdrawn}}}}
plan:
  steps:
    - 'reconfigure | slurm.conf: AuthAltTypes unset -> auth/jwt'
    - 'reconfigure | slurm.conf: AuthAltParameters unset -> jwt_key=/etc/slurm/jwt_hs256.key'
    - 'restart | slurmdbd.conf: AuthAltTypes unset -> auth/jwt'
    - 'restart | slurmdbd.conf: AuthAltParameters unset -> jwt_key=/etc/slurm/jwt_hs256.key'
    - 'restart | head: update slurmdbd'
    - 'install | head: set up the key of the REST API''s tokens'
    - 'install | head: set up slurmrestd'
  actions:
    auth_jwt: {install: head}
    slurm_config: {reconfigure: 'g[1-2]', write: head}
    slurmctld: {reconfigure: head}
    slurmdbd: {restart: head}
    slurmrestd: {install: head}
  controller: reconfigure
  preflight: head
