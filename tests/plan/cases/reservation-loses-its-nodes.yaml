# Slurm deletes one that has no node left, and shrinks another.
after: {nodes: {gpu: {hosts: g1}}}
observed:
  jobs: [{id: 1, reservation: course}]
  reservations:
    - {name: course, nodes: g2}
    - {name: maintenance, nodes: "g[1-2]"}
in_detail: true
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
  steps_name:
    - nodes: [g2]
    - {}
    - jobs: ['1']
      reservations: [course]
    - {}
    - nodes: [g2]
  risks: [running on g2, asking for node g2, in reservation course]
  says:
    - ' | this change would kill jobs 1 (user1, pending) | wait for them with --drain, or pass --accept-job-loss'
    - ' | Slurm would delete reservation course | move or delete it with scontrol, or pass --accept-access-loss'
  orders:
    retired:
      - [g2, g2]
    former_hosts:
      - [g2, g2]
