# The node is resumed only once it validates.
before: {exceptions: {g2: {reason: fan, down: true}}}
after: {exceptions: DROP}
observed:
  hosts: {g2: {as_for: {exceptions: DROP}}}
in_detail: true
plan:
  steps:
    - 'reconfigure | g2: State DRAIN -> unset'
    - 'reconfigure | g2: Reason clustergen: fan -> unset'
    - 'drain | g2: lift the drain of an earlier apply or exception, if the node validates'
  actions:
    slurm_config: {reconfigure: g1, write: head}
    slurmctld: {reconfigure: head}
  controller: reconfigure
  resumes: g2
  steps_name:
    - nodes: [g2]
    - nodes: [g2]
    - nodes: [g2]
