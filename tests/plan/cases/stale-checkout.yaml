after: {slurm: {conf: {KillWait: 5}}}
observed:
  history:
    applied:
      - {origin: {who: ann@desk, folder: "desk:/site", commit: a1a1a1a1a1a1}}
      - {origin: {who: bob@laptop, folder: "laptop:/site", commit: b2b2b2b2b2b2}, changes: {exceptions.g2.down: ["", "yes"]}}
options: {checkout: {who: ann@desk, folder: "desk:/site", commit: a1a1a1a1a1a1, commits: [a1a1a1a1a1a1], fields: {}}}
in_detail: true
plan:
  steps:
    - 'write | undo what bob@laptop applied at day 2 from commit b2b2b2b2b2: exceptions.g2.down'
    - 'reconfigure | slurm.conf: KillWait unset -> 5'
  actions:
    slurm_config: {reconfigure: 'g[1-2]', write: head}
    slurmctld: {reconfigure: head}
  controller: reconfigure
  refused: [stale-model]
  steps_name:
    - {loses: another admin's change}
    - {}
  says:
    - ' | your cluster.yaml would undo what bob@laptop applied at day 2 from commit b2b2b2b2b2: exceptions.g2.down | bring that change into your cluster.yaml, as with `git pull`, or pass --accept-undo'
