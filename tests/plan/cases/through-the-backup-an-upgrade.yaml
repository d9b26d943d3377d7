before: {controllers: [head, head2], slurm: {state_dir: /srv/state, full_failover: true, conf: {UnkillableStepProgram: null}}}
after: {slurm: {version: "25.05"}}
observed: {unreachable: [head], in_charge: head2}
in_detail: true
plan:
  steps:
    - 'drain | head2,g[1-2]: Slurm 24.11 -> 25.05'
    - 'restart | head2,head: back up, and stop slurmctld for the upgrade'
  actions:
    node_login: {write: 'g[1-2]'}
    slurm_base: {upgrade: 'g[1-2],head2'}
    slurm_config: {write: head2}
    slurmctld: {stop-and-start: head2}
    slurmd: {restart: 'g[1-2]'}
  controller: restart
  drains: g[1-2]
  resumes: g[1-2]
  preflight: g[1-2],head2
  warnings: [not-judged, backup-in-control]
  refused: [controller-unreachable]
  steps_name:
    - nodes: [g1, g2]
    - nodes: [head2, head]
  risks: ['running on g1,g2']
  says:
    - 'head | no answer | check the host and the ssh settings; if it is out for repair, give it `down: true` under exceptions'
    - ' | slurmdbd is away with the primary, so the accounts stay as they are | apply again once it is back'
    - head2 | head does not answer, so this goes through the backup controller | apply again once head is back, as it will start on the files that it had
    - head | when head comes back, it would run the older Slurm | bring head back first, or take it out of controllers
  orders:
    backed_up: [head2, head]
