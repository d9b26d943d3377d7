before: {slurm: {conf: {AuthType: auth/slurm, CredType: cred/slurm}}}
options: {rotate_key: munge}
plan:
  steps:
    - restart | replace the munge key on every host, while slurmctld is stopped
  drains: g[1-2]
  resumes: g[1-2]
  refused: [key-not-rotated]
