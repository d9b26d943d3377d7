# One job is at risk, once, and no price moves.
before:
  nodes: {hopper: {hosts: h1, sockets: 2, cores_per_socket: 28, memory: 1T, gpus: {h100: 4}}}
  partitions: {main: {nodes: [gpu, hopper]}}
after: {exceptions: {h1: {reason: RMA, dead_gpus: "0000:1a:00.0"}}}
observed:
  jobs: [{id: 1, "on": h1, gpus: 1}]
in_detail: true
plan:
  steps:
    - 'drain | h1: Gres gpu:h100:4 -> gpu:h100:3'
    - 'drain | h1: its devices in gres.conf change'
    - 'drain | h1: its dead GPUs change'
    - 'restart | h1: stop slurmd, and start it once slurmctld runs on the new files'
  actions:
    slurm_config: {reconfigure: 'g[1-2]', write: 'h1,head'}
    slurmctld: {reconfigure: head}
    slurmd: {stop-and-start: h1}
  controller: reconfigure
  drains: h1
  resumes: h1
  preflight: h1
  jobs_at_risk: ['1']
  refused: [jobs-at-risk]
  steps_name:
    - nodes: [h1]
      jobs: ['1']
    - nodes: [h1]
      jobs: ['1']
    - nodes: [h1]
      jobs: ['1']
    - nodes: [h1]
  risks: [holding GPUs on h1]
  says:
    - ' | this change would kill jobs 1 (user1, no time limit) | wait for them with --drain, or pass --accept-job-loss'
  orders:
    rehearsed_nodes: [h1]
    redeclared_nodes: [h1]
