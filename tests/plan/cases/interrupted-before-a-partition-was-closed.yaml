# An admin's closed partition is closed again.
observed:
  controller: {partitions_to_close: true}
in_detail: true
plan:
  steps:
    - 'write | head: close the partitions that an interrupted apply has left open'
  actions:
    slurmctld: {write: head}
  steps_name:
    - nodes: [head]
