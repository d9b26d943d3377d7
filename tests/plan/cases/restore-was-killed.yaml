# `apply` must not start slurmdbd on half a database.
observed: {hosts: {head: {unfinished_restore: true, stopped: [slurmdbd]}}}
in_detail: true
plan:
  refused: [unfinished-restore]
  says:
    - head | a restore was interrupted, so the database holds only some records | run `clustergen restore` again
