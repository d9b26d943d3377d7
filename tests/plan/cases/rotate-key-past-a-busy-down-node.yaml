# The node would keep the old key.
before: {exceptions: {g2: {reason: fan, down: true}}}
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}, {id: 2, "on": g2}]
options: {rotate_key: munge}
in_detail: true
plan:
  steps:
    - restart | replace the munge key on every host, while slurmctld is stopped; g2 cannot get the new key
  drains: g[1-2]
  resumes: g1
  jobs_at_risk: ['2']
  warnings: [node-busy]
  refused: [jobs-at-risk]
  steps_name:
    - jobs: ['2']
  risks: [running on g2]
  says:
    - 'g2 | the node is marked down, and still runs jobs: 2 (user1, no time limit) | do not power it off yet; `clustergen apply --drain` waits until they have ended'
    - ' | this change would kill jobs 2 (user1, no time limit) | wait for them with --drain, or pass --accept-job-loss'
  orders:
    busy_down: [g2]
    key_switch:
      name: munge
      hosts: [g1]
