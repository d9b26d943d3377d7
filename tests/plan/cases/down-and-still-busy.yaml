# The warning stays for as long as the job runs.
before: {exceptions: {g2: {reason: fan, down: true}}}
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}, {id: 2, "on": g2}]
in_detail: true
plan:
  warnings: [node-busy]
  says:
    - 'g2 | the node is marked down, and still runs jobs: 2 (user1, no time limit) | do not power it off yet; `clustergen apply --drain` waits until they have ended'
  orders:
    busy_down: [g2]
