before: {controllers: [head, head2], slurm: {state_dir: /srv/state}}
observed: {unreachable: [head, g2]}
in_detail: true
plan:
  refused: [controller-unreachable]
  says:
    - head | no answer | start the controller again, or set a new one up with `clustergen restore`; with slurm.full_failover, `apply` goes through the backup
    - 'g2 | no answer | check the host and the ssh settings; if it is out for repair, give it `down: true` under exceptions'
    - head | the primary controller does not answer, so nothing can be planned; the backup on head2 runs, and takes over if slurmctld is away too | start the controller again, or set a new one up with `clustergen restore`; with slurm.full_failover, `apply` goes through the backup
  orders:
    controller: {exists: false, answers: false, keeps_state: false, can_revert: false}
