observed:
  jobs: [{id: 1, "on": g1, gpus: 4}, {id: 2, "on": g2}]
  unreachable: [g2]
  hosts: {head: {staged_keys: [munge]}}
in_detail: true
plan:
  steps:
    - 'restart | finish an interrupted rotation: replace the munge key on every host, while slurmctld is stopped; g2 cannot get the new key'
  drains: g[1-2]
  resumes: g1
  jobs_at_risk: ['2']
  refused: [jobs-at-risk]
  steps_name:
    - jobs: ['2']
  risks: [running on g2]
  says:
    - 'g2 | no answer | check the host and the ssh settings; if it is out for repair, give it `down: true` under exceptions'
    - ' | this change would kill jobs 2 (user1, no time limit) | wait for them with --drain, or pass --accept-job-loss'
  orders:
    key_switch:
      name: munge
      hosts: [g1]
