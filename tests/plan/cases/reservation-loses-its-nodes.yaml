# Slurm deletes one that has no node left, and shrinks another.
after: {nodes: {gpu: {hosts: g1}}}
observed:
  jobs: [{id: 1, reservation: course}]
  reservations:
    - {name: course, nodes: g2}
    - {name: maintenance, nodes: "g[1-2]"}
plan:
  steps:
    - drain | retire g2
    - 'reconfigure | partition main: loses g2'
    - drain | Slurm deletes reservation course, as all its nodes go
    - reconfigure | reservation maintenance loses g2
    - 'write | g2: stop Slurm and munge, and remove the cluster''s keys and passwords'
  actions:
    slurm_config: {reconfigure: g1, write: head}
    slurmctld: {reconfigure: head}
    slurmd: {retire: g2}
  controller: reconfigure
  drains: g2
  jobs_at_risk: ['1']
  refused: [jobs-at-risk, reservation-at-risk]
