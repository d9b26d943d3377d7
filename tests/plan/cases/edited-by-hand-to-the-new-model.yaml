# The files already match, and slurmctld still runs on the old ones.
before: {slurm: {version: "22.05"}}
after: {slurm: {conf: {SlurmctldPort: 7000}}}
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}]
  files:
    texts: {slurm: {conf: {SlurmctldPort: 7000}}}
    written_texts: {slurm: {conf: {SlurmctldPort: 7000}}}
in_detail: true
plan:
  steps:
    - 'drain | slurm.conf: SlurmctldPort unset -> 7000 (before 23.11 a running step keeps the controller''s old address, and cannot report its end)'
    - 'restart | g[1-2]: stop slurmd, and start it once slurmctld runs on the new files'
  actions:
    slurm_config: {write: 'g[1-2],head'}
    slurmctld: {restart: head}
    slurmd: {stop-and-start: 'g[1-2]'}
  controller: restart
  drains: g[1-2]
  resumes: g[1-2]
  preflight: g[1-2]
  jobs_at_risk: ['1']
  refused: [jobs-at-risk]
  steps_name:
    - nodes: [g1, g2]
      jobs: ['1']
    - nodes: [g1, g2]
  risks: ['running on g1,g2']
  says:
    - ' | this change would kill jobs 1 (user1, no time limit) | wait for them with --drain, or pass --accept-job-loss'
  orders:
    controller: {keeps_state: false}
