options: {rotate_key: slurm}
in_detail: true
plan:
  refused: [key-not-rotated]
  says:
    - ' | clustergen keeps no slurm key for test | name munge'
