---
argument_specs:
  main:
    short_description: Tests the idle GPU nodes on a timer
    description: It runs the tests of `clustergen validate --deep` from a controller that has the role slurm_base.
    options:
      deep_validation_schedule:
        type: str
        description: When to run them, as systemd's `OnCalendar` takes it.
      deep_validation_plan:
        type: dict
        description: 'Under `targets`, each group of identical nodes: its `group`, `nodes`, `partition`, number of `gpus`,
          `tests` and, if wanted, `floors`.'
