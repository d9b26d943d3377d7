observed:
  jobs: [{id: 1, "on": g1, gpus: 4}, {id: 2, "on": g2}]
  unreachable: [g2]
options: {reboot: [g1, g2], drain: true}
in_detail: true
plan:
  steps:
    - 'reboot | g[1-2]: reboot between jobs'
  drains: g[1-2]
  steps_name:
    - nodes: [g1, g2]
  risks: ['running on g1,g2']
  says:
    - 'g2 | no answer | check the host and the ssh settings; if it is out for repair, give it `down: true` under exceptions'
  orders:
    controller: {exists: false, answers: false, keeps_state: false, can_revert: false}
